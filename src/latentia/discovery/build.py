"""From a run in integers to a result in names, with what it assumes and what it overruled."""

from collections.abc import Iterator
from math import floor

from latentia.discovery.confidence.model import Chances
from latentia.discovery.live_provenance import LiveProvenance
from latentia.discovery.orientation.orient import Oriented
from latentia.discovery.results.discovery import Discovery
from latentia.discovery.results.record import Confidence, Dispute, Mark, TimeOrder
from latentia.discovery.results.time_order import best_questions
from latentia.discovery.run import Run
from latentia.evidence.independence.registry import TESTS
from latentia.graph.edges import MARK_NAMES, MARKS, Edge, edges_of
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.graph.text import leaning_glyphs
from latentia.latent.structural.item_blocks import item_blocks
from latentia.runtime.executor import Executor
from latentia.runtime.wording import counted, listed

_STOPPED_BY = {
    "max_order": "The search stopped at max_order",
    "max_tests": "The search reached its limit on tests (raise max_tests to go on)",
    "time_limit": "The search reached its time limit",
    "interrupt": "The search was interrupted",
    None: "The search has further rounds to run",
}


def result_of(run: Run, executor: Executor, call: str) -> Discovery:
    oriented = run.orient(executor)
    search, options, sample = run.search, run.options, run.sample
    names, test = search.names, run.scheduler.test
    order_graph = run.order_graph() if options.algorithm.stages else None
    chances = run.weigh(oriented.marks, order_graph)
    graph = _named(run, oriented, chances)
    pruned = run.not_examined | {names[node]: why for node, why in search.pruned.items()}
    untested = ((a, b) for a, b in search.untested if b in oriented.marks.adjacent[a])
    disputes = (
        Dispute(min(named := tuple(names[node] for node in nodes), named[::-1]), reason)
        for nodes, reason in oriented.disputed.items()
    )
    # The notice on scales leads to `latents`, which goes with neither lags nor experiments.
    may_be_items = options.weighs_marks and not (options.lags or options.experiments)
    return Discovery(
        graph=graph,
        method=options.method,
        test=test.name if options.algorithm.stages or run.scheduler.tests_run else None,
        alpha=options.alpha,
        rows=sample.rows if sample else None,
        tests_run=run.scheduler.tests_run,
        order=search.skeleton.order,
        complete=run.finished,
        stopped=run.stopped,
        guarantee=_guarantee(run),
        targets=options.targets,
        knowledge=options.knowledge,
        order_graph=_named(run, order_graph) if order_graph else None,
        disputed=tuple(sorted(disputes, key=lambda dispute: dispute.nodes)),
        overruled=tuple(sorted(_overruled(run, graph))),
        untested=tuple(
            sorted((min(names[a], names[b]), max(names[a], names[b])) for a, b in untested)
        ),
        not_examined={name: pruned[name] for name in run.columns if name in pruned},
        types=_types(run),
        left_out=dict(sample.left_out) if sample else {},
        assumptions=tuple(_assumptions(run)),
        notes=(
            *(sample.notes if sample else ()),
            *(() if options.algorithm.directs else test.notes),
            *_notes(run, graph),
        ),
        call=call,
        factors=options.factors,
        item_blocks=item_blocks(sample, graph) if sample and may_be_items else (),
        _provenance=LiveProvenance(search, oriented.marks, graph, sample),
        trust=chances.trust if chances else None,
        would_settle=_question(run, graph, chances),
        confidences=_confidences(graph, names, chances) if chances else (),
        lags=options.lags,
        conditions=run.shown.conditions if run.shown else (),
    )


def _types(run: Run) -> dict[str, str]:
    factors = {factor.name for factor in run.options.factors}
    return {n: t for n, t in run.sample.types.items() if n not in factors} if run.sample else {}


def _named(run: Run, oriented: Oriented, chances: Chances | None = None) -> Graph:
    names = run.search.names
    kept = {name for name, active in zip(names, run.search.active.tolist(), strict=True) if active}
    favoured = edges_of(names, oriented.marks.links())
    asserted = edges_of(names, chances.asserted(oriented.marks).links()) if chances else favoured
    return Graph(
        asserted,
        nodes=[name for name in run.columns if name in kept],
        kind=oriented.kind,
        partial=oriented.partial,
        leanings=set(favoured) - set(asserted),
    )


def _question(run: Run, graph: Graph, chances: Chances | None) -> TimeOrder | None:
    """Not where the user has already given tiers, with which these would have to be merged."""
    if chances is None or run.search.constraints.tiered:
        return None
    return best_questions(
        graph, dict(zip(run.search.names, chances.lateness.tolist(), strict=True))
    )


def _confidences(graph: Graph, names: tuple[str, ...], chances: Chances) -> tuple[Confidence, ...]:
    place = {name: node for node, name in enumerate(names)}
    leanings = leaning_glyphs(graph.edges, graph.leanings)

    def of(edge: Edge) -> Confidence:
        i, j = place[edge[0]], place[edge[2]]
        marks = MARKS[leanings.get(edge, edge[1])]
        left, right = (
            Mark(MARK_NAMES[mark], rounded(chances.marks[end])) if end in chances.marks else None
            for mark, end in zip(marks, ((j, i), (i, j)), strict=True)
        )
        return Confidence(
            edge[0], edge[2], rounded(chances.edges[min(i, j), max(i, j)]), left, right
        )

    def rounded(chance: float) -> float:
        """Down, so that no leaning shows as having reached the bar."""
        return floor(chance * 1000) / 1000

    return tuple(map(of, graph.edges))


def _guarantee(run: Run) -> str:
    order, method = run.search.skeleton.order, run.options.algorithm
    if run.finished:
        if method.partial:
            return "If the tests are right, so is every mark, but extra edges may remain."
        return "If the data show the independences that hold, so does the graph, and no others."
    stop = _STOPPED_BY[run.stopped]
    if order < 0:
        return f"{stop} before its first round, so the graph claims nothing."
    if not method.anytime:
        return f"{stop}. Extra edges may remain, and marks may change."
    return (
        f"{stop}. If the tests are right, two columns lack an edge exactly when at most "
        f"{counted(order, 'other')} can separate them, and every arrowhead and tail is true. "
        "Extra edges may remain, and circles may yet be settled."
    )


def _overruled(run: Run, graph: Graph) -> Iterator[str]:
    search, names = run.search, run.search.names
    yield from _unmarked_prohibitions(run.options.knowledge, graph)
    yield from run.shown.clashes if run.shown else ()
    for (a, b), given in search.contradicted.items():
        cause, effect = (a, b) if (a, b) in search.constraints.required else (b, a)
        yield (
            f"{names[cause]} --> {names[effect]} is required and was kept, but the two look "
            f"independent given {listed(sorted(names[z] for z in given))}."
        )
    for pair in search.impossible:
        both = listed(sorted(names[node] for node in pair))
        yield f"{both} may have no edge and got none, but nothing separates them in the data."


def _unmarked_prohibitions(knowledge: Knowledge | None, graph: Graph) -> Iterator[str]:
    nodes = set(graph.nodes)
    for a, b in knowledge.forbidden if knowledge else ():
        if {a, b} <= nodes and (graph.edge(a, b) or "<")[0] != "<":
            yield (
                f"{a} is no direct cause of {b}, yet their edge has no arrowhead at {a}: it may "
                f"still cause {b} through other columns."
            )


def _assumptions(run: Run) -> Iterator[str]:
    options = run.options
    if not options.allows_hidden:
        yield "Every common cause of two columns is itself a column."
    if not options.selection_bias:
        yield "Rows were not selected by anything that the columns affect."
    loops = "feedback loops within one step" if options.lags else "feedback loops"
    yield f"There are no {loops}, and effects do not cancel exactly or hide in the noise."
    if options.experiments:
        yield (
            "Rows got their conditions at random, and independently. A condition that acts on a "
            "hidden cause, or differs by its batch, can mislead."
        )
    if options.lags:
        yield (
            "The series follow the same laws throughout. A cause from before the window, or a "
            "season, counts as hidden."
        )
    if options.algorithm.assumption:
        yield options.algorithm.assumption
    elif (test := TESTS.get(run.scheduler.test.name)) and test.assumption:
        yield test.assumption
    if options.factors:
        yield "Items bear on other columns only through their factors, whose relations are linear."
    if options.context:
        yield f"Nothing in the table causes, or shares a cause with, {listed(options.context)}."


def _notes(run: Run, graph: Graph) -> Iterator[str]:
    deepest = run.scheduler.test.max_order
    if run.sample and deepest is not None and run.sample.rows < len(graph.nodes) + 2:
        yield (
            f"With only {counted(run.sample.rows, 'row')}, a test can be given at most "
            f"{counted(deepest, 'column')}, and only very strong links can show."
        )
    if run.search.out_of_rows:
        yield (
            f"There are too few rows for tests with more than "
            f"{counted(run.search.skeleton.order, 'column')} given, so extra edges may remain."
        )
    if run.options.targets and graph.kind == "pag":
        yield "Columns that were not examined could settle some of the circles."
