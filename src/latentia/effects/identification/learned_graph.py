"""The verdict where the directions must come from the data.

Two graphs that allow hidden causes propose an answer: the order search's, read as a PAG, and the
PAG that tests make of it. A proposal stands only if other evidence holds it up. The thresholds were
chosen on the tuning seeds of benchmarks/effects.py.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Literal

from latentia.effects.estimators.regression import related_by_a_curve
from latentia.effects.identification.arrowheads import Arrowheads
from latentia.effects.identification.finding import (
    NO_CANCELLING,
    Finding,
    Option,
    an_instrument,
    confounded_by,
    options_of,
    supported_by,
)
from latentia.effects.identification.search import Searched
from latentia.effects.identification.witnesses import QUIET, SILENT, best_witness, threshold
from latentia.effects.strategy import Backdoor
from latentia.graph.graph import Graph
from latentia.graph.identification.adjustment import Adjustment
from latentia.graph.paths.reachability import possible_ancestors, possible_descendants
from latentia.runtime.wording import listed

Claim = Literal["identified", "no path", "open"]

# With fewer rows, a partial correlation of 0.1 could pass for independence.
MIN_ROWS_TO_TRUST_SILENCE = 800
CONFOUNDED_COINCIDENCE = 0.12

_ASSUMPTIONS = (
    NO_CANCELLING,
    "There is no feedback loop, and no selection of rows by the outcome.",
)


def claim_of(graph: Graph, x: str, y: str) -> Claim:
    question = Adjustment(graph, x, y)
    if not question.may_cause:
        return "no path"
    return "open" if question.efficient is None else "identified"


def by_graph(searched: Searched, x: str, y: str) -> Finding:
    tested = _Proposal(searched, searched.graph, x, y)
    scored = _Proposal(searched, searched.scored, x, y) if searched.scored else None
    found = scored.identified() or scored.no_path() if scored else tested.no_path()
    if confounded := tested.confounded():
        found = None if found and found.verdict == "supported" else confounded
    elif not found and (not scored or scored.claim != "identified"):
        found = tested.identified()
    return replace(found, assumptions=_ASSUMPTIONS) if found else _ambiguous(searched, x, y)


class _Proposal:
    """What one PAG says of the pair. Each method gives its finding only if that holds up."""

    def __init__(self, searched: Searched, graph: Graph, x: str, y: str) -> None:
        self.searched, self.graph, self.x, self.y = searched, graph, x, y
        self.probe, self.arrowheads = searched.probe, Arrowheads(searched, graph)
        self.claim = claim_of(graph, x, y)

    @cached_property
    def _votes(self) -> int:
        """How many of three kinds of evidence back the claim, counting no further than two."""
        votes = self._tests_agree + self._searches_agree
        return votes + (votes == 1 and self._halves_agree)

    @cached_property
    def _tests_agree(self) -> bool:
        """Whether each arrowhead that shuts a path from the treatment to the outcome holds."""
        graph = self.graph
        above = graph.named(possible_ancestors(graph.links, [graph.index(self.y)]))
        return all(
            self.arrowheads.holds(n, self.x) for n in self.arrowheads.into(self.x) if n in above
        )

    @property
    def _searches_agree(self) -> bool:
        other = self.searched.graph
        return self.graph is not other and claim_of(other, self.x, self.y) == self.claim

    @property
    def _halves_agree(self) -> bool:
        halves = self.searched.halves
        return bool(halves) and all(claim_of(h, self.x, self.y) == self.claim for h in halves)

    def _beside(self) -> list[str]:
        """The columns that the treatment cannot cause."""
        graph = self.graph
        below = possible_descendants(graph.links, [graph.index(self.x)])
        return [n for n in graph.named(set(range(len(graph.nodes))) - below) if n != self.y]

    def identified(self) -> Finding | None:
        x, y = self.x, self.y
        if self.claim != "identified":
            return None
        adjustment = Adjustment(self.graph, x, y).efficient or ()
        others = [name for name in self._beside() if name not in adjustment]
        witnesses = self.probe.witnesses(others, y, [x, *adjustment], adjustment)
        if any(each.quiet > threshold(0.01, len(others)) for each in witnesses):
            return None
        best = best_witness(witnesses, QUIET, math.inf)
        if best is None or not (self._tests_agree or self._votes >= 2):
            return None
        return supported_by(best.name, adjustment, x, y)

    def no_path(self) -> Finding | None:
        x, y, graph = self.x, self.y, self.graph
        if self.claim != "no path" or not self._no_path_holds():
            return None
        if graph.edge(x, y) or y in graph.ancestors(x):
            # The one claim without an interval must also come back on halves of the rows.
            if self.searched.scored and self.searched.halves and not self._halves_agree:
                return None
            source = y if y in graph.ancestors(x) else f"{y}, or a hidden cause of both,"
            reason = (
                f"The pattern of independences shows that {source} acts on {x}, not {x} on {y}."
            )
            return Finding("not_a_cause", reason)
        # A missing edge is no proof of no effect, so the effect is estimated as if it were there.
        member, beside = self.arrowheads.member, self._beside()
        causes = {*member.parents(x), *member.parents(y)}
        adjustment = [name for name in beside if name in causes]
        if self.searched.sample.rows < MIN_ROWS_TO_TRUST_SILENCE:
            return None
        if not self.probe.strength(x, y, adjustment) < SILENT:
            return None
        if related_by_a_curve(self.searched.sample.source, x, y, adjustment):
            return None
        once = (
            f" once {listed(adjustment)} {'are' if adjustment[1:] else 'is'} held fixed"
            if adjustment
            else ""
        )
        return Finding(
            "supported",
            f"{x} and {y} are unrelated{once}, and the graph has no path by which {x} could act on "
            f"{y}. That cannot prove a zero, so the interval shows how large an effect could "
            "remain.",
            (Backdoor(tuple(adjustment)),),
        )

    def _no_path_holds(self) -> bool:
        if self.graph is not self.searched.graph:
            return self._votes >= 2
        # Alone, a search by tests takes paths that nearly cancel for a hidden cause.
        spouses = [n for n in self.graph.neighbours(self.x) if self.graph.edge(self.x, n) == "<->"]
        return self._tests_agree and all(self._surely_no_cause(self.x, n) for n in spouses)

    def _surely_no_cause(self, node: str, other: str) -> str | None:
        witnesses = self.arrowheads.witnesses(other, node)
        tries = len(self.graph.neighbours(node)) - 1
        passing = [
            w
            for w in witnesses
            if w.quiet < QUIET and w.coincidence(tries) < CONFOUNDED_COINCIDENCE
        ]
        return min(passing, key=lambda w: w.coincidence()).name if passing else None

    def confounded(self) -> Finding | None:
        x, y = self.x, self.y
        if self.graph.edge(x, y) != "<->" or not (witness := self._surely_no_cause(x, y)):
            return None
        if not (self.searched.knowledge.precedes(x, y) or self._surely_no_cause(y, x)):
            return None
        return confounded_by(witness, x, y)


def _ambiguous(searched: Searched, x: str, y: str) -> Finding:
    graph = searched.rival or searched.graph
    options, notes = options_of(graph, x, y)
    if not graph.edge(x, y) and y not in graph.ancestors(x):
        if any(option.adjustment is None for option in options):
            options += (
                _as_if_linked(searched.member(graph), x, y, f"{x} has an effect too weak to show"),
            )
    elif all(option.adjustment is None for option in options):
        options += (_as_if_linked(searched.member(graph), x, y, f"{x} causes {y} after all"),)
    if searched.scored and claim_of(searched.graph, x, y) == "identified":
        adjustment = Adjustment(searched.graph, x, y).efficient
        if adjustment not in {option.adjustment for option in options}:
            options += (Option("the graph that allows hidden causes is right", adjustment),)
    reason, settle = _doubt(searched, x, y)
    order = f"Say which columns were settled before {x}, with `before` (--before)."
    return Finding("ambiguous", reason, options=options, would_settle=(order, *settle), notes=notes)


def _as_if_linked(member: Graph, x: str, y: str, condition: str) -> Option:
    """The estimate that joins a zero which rests on a missing edge or a doubted direction."""
    causes = {*member.parents(x), *member.parents(y)} - {
        *member.descendants(x),
        *member.descendants(y),
    }
    return Option(condition, tuple(name for name in member.nodes if name in causes))


def _doubt(searched: Searched, x: str, y: str) -> tuple[str, list[str]]:
    """Why no answer stands, and what would settle it."""
    graph = searched.graph
    claims = {claim_of(each, x, y) for each in (graph, searched.scored) if each}
    if len(claims) > 1:
        return "Two different searches disagree about the directions that matter.", [
            an_instrument(x, y)
        ]
    if claims != {"open"}:
        said = "the effect can be estimated" if "identified" in claims else f"{x} cannot affect {y}"
        reason = f"The learned graph suggests that {said}, but the evidence is too thin to rely on."
        return reason, ["More rows would sharpen the tests.", an_instrument(x, y)]
    steps = Adjustment(graph, x, y).obstacles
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
