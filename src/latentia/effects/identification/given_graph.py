"""The verdict from a graph that the user vouches for."""

from dataclasses import replace
from itertools import pairwise

from latentia.effects.identification.finding import Finding, an_instrument, options_of
from latentia.effects.strategy import Backdoor, ByFormula, FrontDoor, InstrumentalVariable, Strategy
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import Adjustment
from latentia.graph.identification.complete import Hedge, identify
from latentia.graph.identification.formula import as_text, nodes_of
from latentia.graph.identification.front_door import front_door
from latentia.graph.identification.instruments import instruments
from latentia.runtime.wording import listed

MAX_INSTRUMENTS = 20


def from_stated_graph(graph: Graph, x: str, y: str) -> Finding:
    """`supported` with a front door or an instrument is undone if the rows cannot support it."""
    finding = _decide(Adjustment(graph, x, y), x, y)
    assumptions = ["Your graph is right: it omits no edge and no common cause."]
    if graph.selected:
        assumptions.append(
            f"The effect is wanted among rows selected by {listed(sorted(graph.selected))}."
        )
    return replace(finding, assumptions=(*assumptions, *finding.assumptions))


def _decide(question: Adjustment, x: str, y: str) -> Finding:
    graph = question.graph
    if not question.may_cause:
        return Finding("not_a_cause", f"Your graph has no causal path from {x} to {y}.")
    if (adjustment := question.efficient) is not None:
        reason = (
            f"In your graph, adjusting for {listed(adjustment)} closes every non-causal path"
            if adjustment
            else "In your graph, no open non-causal path leads"
        )
        return Finding("supported", f"{reason} from {x} to {y}.", (Backdoor(adjustment),))
    if question.obstacles:
        return _undecided(question, x, y)
    blocked = f"In your graph, no measured columns close the path {_drawn(question)}."
    strategies, formula = _without_adjustment(graph, x, y), None
    if graph.kind in ("dag", "admg") and not graph.selected:
        found = identify(graph, x, y)
        if not isinstance(found, Hedge):
            formula = as_text(found, (x, y))
            if not any(isinstance(each, FrontDoor) for each in strategies):
                others = tuple(sorted(nodes_of(found) - {x, y}))
                strategies += (ByFormula((), others, formula, found),)
        elif not strategies:
            blocked += (
                f" Nor can any formula give the effect: {listed(found.nodes, most=8)} are linked "
                f"by hidden causes, and {x} acts on {y} through them (a hedge)."
            )
    if strategies:
        reason = f"{blocked} But the graph offers a way round it."
        return Finding("supported", reason, strategies, formula=formula)
    return Finding("confounded", blocked, would_settle=remedies(graph, x, y))


def _undecided(question: Adjustment, x: str, y: str) -> Finding:
    graph = question.graph
    edges = listed(f"{x} {graph.edge(x, w)} {w}" for w in question.obstacles)
    settle = [
        f"Say whether {w} comes before or after {x}."
        for w in question.obstacles
        if graph.edge(x, w) != "-->"
    ]
    doubt = "leaves open the direction of"
    if graph.kind == "mag":
        doubt = "is a MAG, which allows a hidden common cause behind"
        settle.append("If its edges hide nothing, give the graph as an ADMG.")
    options, notes = options_of(graph, x, y)
    reason = f"Your graph {doubt} {edges}."
    return Finding("ambiguous", reason, options=options, would_settle=tuple(settle), notes=notes)


def _without_adjustment(graph: Graph, x: str, y: str) -> tuple[Strategy, ...]:
    if graph.kind not in ("dag", "admg"):
        return ()
    door, found = front_door(graph, x, y), instruments(graph, x, y)
    nearest = sorted(found, key=lambda name: not graph.edge(name, x))[:MAX_INSTRUMENTS]
    return *([FrontDoor(*door)] if door else []), *(
        InstrumentalVariable(found[n], (n,)) for n in nearest
    )


def _drawn(question: Adjustment) -> str:
    graph, path = question.graph, question.open_path()
    cut = Graph.from_links(graph.nodes, question.back_doors, "admg")
    shown = {name: f"({name})" for name in graph.hidden} | {n: f"[{n}]" for n in graph.selected}
    steps = (f" {cut.edge(a, b)} {shown.get(b, b)}" for a, b in pairwise(path))
    return (
        path[0] + "".join(steps) if path else "that selection on an effect of the treatment opens"
    )


def remedies(graph: Graph, x: str, y: str) -> tuple[str, ...]:
    """What would identify an effect that the graph leaves confounded."""
    seen = Adjustment(graph.replace(hidden=()), x, y)
    sets = (
        set(each) & graph.hidden for each, _ in zip(seen.minimal_sets(), range(100), strict=False)
    )
    needed = min(sets, key=len, default=None)
    return (*([f"Measure {listed(sorted(needed))}."] if needed else []), an_instrument(x, y))
