"""The verdict where the directions must come from the data.

It rests on marks that reach the bar, and its confidence is that of the weakest one needed.
"""

import heapq
from dataclasses import replace

from latentia.discovery.confidence.model import bar
from latentia.effects.estimators.regression import related_by_a_curve
from latentia.effects.identification.finding import (
    NO_CANCELLING,
    Finding,
    GraphDoubt,
    Option,
    an_instrument,
    confounded_by,
    options_of,
    supported_by,
)
from latentia.effects.identification.search import Searched
from latentia.effects.identification.witnesses import CONFIRMS, Witness, best_witness, threshold
from latentia.effects.strategy import Backdoor
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import Adjustment, visibility_witnesses
from latentia.graph.paths.reachability import possible_descendants
from latentia.runtime.wording import listed

# Two columns count as unrelated if their partial correlation is shown, by two one-sided tests at
# 5%, to be below this: Cohen's bound for a small one.
SMALL = 0.1
# An edge too weak to be found lies evenly within 3 standard errors of zero; this is its spread.
_UNSEEN_EDGE = 3**0.5

_ASSUMPTIONS = (
    NO_CANCELLING,
    "There is no feedback loop, and no selection of rows by the outcome.",
)


def by_graph(searched: Searched, x: str, y: str) -> Finding:
    blocked = _confidence_in_no_path(searched, x, y)
    if blocked < bar(searched.assessment.trust):
        asserted = searched.assessment.asserted
        found = _identified(searched, asserted, x, y) or _despite_leanings(searched, x, y)
    elif searched.graph.edge(x, y) or y in searched.assessment.asserted.ancestors(x):
        found = _confounded(searched, x, y) or _not_a_cause(searched, x, y, blocked)
    else:
        found = _unrelated(searched, x, y, blocked)
    return replace(found, assumptions=_ASSUMPTIONS) if found else _ambiguous(searched, x, y)


def _confidence_in_no_path(searched: Searched, x: str, y: str) -> float:
    """That of the least shut path. A path is shut by its surest arrowhead that points back."""
    graph, assessment = searched.graph.favoured(), searched.assessment
    queue, seen = [(0.0, x)], set()
    while queue:
        shut, node = heapq.heappop(queue)
        if node == y:
            return shut
        for other in graph.neighbours(node) if node not in seen else ():
            back = str(graph.edge(other, node)).endswith(">") and assessment.is_shown(other, node)
            heapq.heappush(queue, (max(shut, back * assessment.mark(other, node)), other))
        seen.add(node)
    return 1.0


def _beside(graph: Graph, x: str, y: str) -> list[str]:
    """The columns that the treatment cannot cause."""
    below = possible_descendants(graph.links, [graph.index(x)])
    return [n for n in graph.named(set(range(len(graph.nodes))) - below) if n != y]


def _despite_leanings(searched: Searched, x: str, y: str) -> Finding | None:
    """Where the marks at the treatment hold, a witness can vouch for the rest of the adjustment."""
    asserted = searched.assessment.asserted
    if not asserted.leanings:
        return None
    found = _identified(searched, asserted.favoured(), x, y, direct=True)
    holds = found and found.doubt and found.doubt.confidence >= bar(searched.assessment.trust)
    return found if holds else None


def _identified(
    searched: Searched, graph: Graph, x: str, y: str, direct: bool = False
) -> Finding | None:
    """A `direct` witness is one for the outcome itself."""
    assessment = searched.assessment
    question = Adjustment(graph, x, y)
    if not question.may_cause or (adjustment := question.efficient) is None:
        return None
    screened = set(graph.separated_from(y, [x, *adjustment]))
    others = [name for name in _beside(graph, x, y) if name in screened]
    with_y = searched.probe.strengths((name, y, [x, *adjustment]) for name in others).tolist()
    with_x = searched.probe.strengths((name, x, adjustment) for name in others).tolist()
    # Of a wide table, the graph holds those columns that seemed most related, if only by chance.
    tries = len(searched.sample.names if searched.sample.wide else others)
    if others and max(with_y) > threshold(searched.plan.alpha, tries):
        return None
    witnesses = [Witness(*each) for each in zip(others, with_y, with_x, strict=True)]
    name, end = best_witness(witnesses, assessment.trust, CONFIRMS)[0], y
    steps = graph.named(question.first_steps)
    if name is None and not direct and all(assessment.witness(x, step, "chain") for step in steps):
        # A witness that also acts on the outcome can still vouch for the first step towards it.
        name, end = assessment.witness(x, steps[0], "chain"), steps[0]
    if name is None:
        return None
    into = [n for n in graph.neighbours(x) if str(graph.edge(n, x)).endswith(">")]
    needed = [assessment.mark(n, x) for n in into if n in adjustment]
    for step in question.first_steps:
        shown_by = set(graph.named(visibility_witnesses(graph.links, question.x, step)))
        visible = max(assessment.mark(n, x) for n in shown_by.intersection(into) or into)
        needed += [visible, assessment.mark(graph.nodes[step], x)]
    left = with_y[others.index(name)] if end == y and name in others else 1.0
    doubt = searched.doubt_of_witness(min(needed), name, left, x, adjustment)
    return supported_by(name, adjustment, x, end, doubt)


def _confounded(searched: Searched, x: str, y: str) -> Finding | None:
    assessment = searched.assessment
    if assessment.asserted.edge(x, y) != "<->" or not assessment.is_shown(x, y):
        return None
    witness, confidence = (
        assessment.witness(y, x, "collider"),
        min(assessment.mark(x, y), assessment.mark(y, x)),
    )
    return confounded_by(witness, x, y, confidence) if witness else None


def _not_a_cause(searched: Searched, x: str, y: str, confidence: float) -> Finding:
    definite = y in searched.assessment.asserted.ancestors(x)
    source = y if definite else f"{y}, or a hidden cause of both,"
    return Finding(
        "not_a_cause",
        f"The pattern of independences shows that {source} acts on {x}, not {x} on {y}.",
        doubt=GraphDoubt(confidence, _common_causes(searched.member(searched.graph), x, y)),
    )


def _unrelated(searched: Searched, x: str, y: str, confidence: float) -> Finding | None:
    """A missing edge is no proof of no effect, so the effect is estimated as if it were there."""
    member = searched.member(searched.graph)
    causes = {*member.parents(x), *member.parents(y)}
    adjustment = [n for n in _beside(searched.assessment.asserted, x, y) if n in causes]
    strength = searched.probe.strength(x, y, adjustment)
    small = strength + threshold(0.1, 1) < SMALL * searched.sample.rows**0.5
    if not (small and strength < threshold(searched.plan.alpha, 1)):
        return None
    if related_by_a_curve(searched.sample.source, x, y, adjustment):
        return None
    held = f"{listed(adjustment)} {'are' if adjustment[1:] else 'is'} held fixed"
    return Finding(
        "supported",
        f"{x} and {y} are unrelated{f' once {held}' if adjustment else ''}, and the graph has no "
        f"path by which {x} could act on {y}. That cannot prove a zero, so the interval shows how "
        "large an effect could remain.",
        (Backdoor(tuple(adjustment)),),
        doubt=GraphDoubt(confidence, (), _UNSEEN_EDGE * (1 - searched.assessment.trust) ** 0.5),
    )


def _ambiguous(searched: Searched, x: str, y: str) -> Finding:
    graph = searched.rival or searched.graph
    options, notes = options_of(graph, x, y)
    linked = _common_causes(searched.member(graph), x, y)
    if not graph.edge(x, y) and y not in graph.ancestors(x):
        if any(option.adjustment is None for option in options):
            options += (Option(f"{x} has an effect too weak to show", linked),)
    elif all(option.adjustment is None for option in options):
        options += (Option(f"{x} causes {y} after all", linked),)
    question = Adjustment(searched.graph.favoured(), x, y)
    adjustment = question.efficient if question.may_cause else None
    if adjustment is not None and adjustment not in {option.adjustment for option in options}:
        options += (Option("the graph that allows hidden causes is right", adjustment),)
    reason, settle = _why_open(searched, question, x, y)
    order = f"Say which columns were settled before {x}, with `before` (--before)."
    return Finding("ambiguous", reason, options=options, would_settle=(order, *settle), notes=notes)


def _common_causes(member: Graph, x: str, y: str) -> tuple[str, ...]:
    """What to adjust for if a missing edge is there after all, or a direction is wrong."""
    causes = {*member.parents(x), *member.parents(y)} - set(member.descendants([x, y]))
    return tuple(name for name in member.nodes if name in causes)


def _why_open(searched: Searched, question: Adjustment, x: str, y: str) -> tuple[str, list[str]]:
    """Why no answer stands, and what would settle it."""
    graph = question.graph
    if not question.may_cause or question.efficient is not None:
        said = "the effect can be estimated" if question.may_cause else f"{x} cannot affect {y}"
        reason = f"The learned graph suggests that {said}, but the evidence is too thin to rely on."
        more = ["More rows would sharpen the tests."] * (searched.assessment.trust >= 0.5)
        return reason, [*more, an_instrument(x, y)]
    steps = question.obstacles
    unknown = [n for n in steps if str(graph.edge(x, n)).startswith("o-o")]
    if unknown:
        reason = f"The data cannot show whether {x} is a cause or an effect of {listed(unknown)}."
        settle = [
            f"Say whether {n} comes before or after {x}, in `knowledge`." for n in unknown if n != y
        ]
        return reason, [*settle, an_instrument(x, y)]
    others = listed(steps or [y], last="or")
    reason = f"The data cannot exclude a hidden common cause of {x} and {others}."
    return reason, [an_instrument(x, y)]
