"""How often each edge and mark comes back when the search is run on halves of the rows."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

from latentia.discovery.options import Budget, Options
from latentia.discovery.results.record import Stability
from latentia.discovery.run import Run
from latentia.evidence.resampling import on_halves
from latentia.evidence.sample import Sample
from latentia.graph.edges import GLYPHS, MARKS, Edge, edges_of
from latentia.graph.graph import Graph
from latentia.runtime.executor import Executor


def stability(
    sample: Sample, options: Options, budget: Budget, graph: Graph, count: int, executor: Executor
) -> tuple[Stability, ...]:
    """Shares for each pair that `graph` or any resample joins, spelled in `graph`'s direction."""
    if options.targets:
        sample = sample.select(graph.nodes)
        knowledge = options.knowledge and options.knowledge.restricted_to(graph.nodes)
        method = "pc" if options.algorithm.needs_targets else options.method
        options = replace(options, targets=(), prefilter=0, method=method, knowledge=knowledge)
    drawn = {(a, b) for a, _, b in graph.edges}
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(
        Counter, {p: Counter() for p in drawn}
    )
    for edges in on_halves(sample, partial(_edges, options, budget), count, options.seed, executor):
        for a, glyph, b in edges:
            if (b, a) in drawn or ((a, b) not in drawn and b < a):
                at_a, at_b = MARKS[glyph]
                a, glyph, b = b, GLYPHS[at_b, at_a], a
            counts[a, b][glyph] += 1
    for seen in counts.values():
        seen["none"] = count - seen.total()
    return tuple(
        Stability(a, b, {glyph: times / count for glyph, times in sorted(seen.items()) if times})
        for (a, b), seen in sorted(counts.items())
    )


def _edges(options: Options, budget: Budget, sample: Sample) -> list[Edge]:
    run, serial = Run(sample, options), Executor()
    run.advance(budget, serial)
    if run.stopped == "interrupt":
        raise KeyboardInterrupt
    marks = run.orient(serial).marks
    if chances := run.weigh(marks, run.order_graph()):
        marks = chances.asserted(marks)
    return edges_of(run.search.names, marks.links())
