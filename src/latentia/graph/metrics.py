"""How close a graph is to the truth."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Any

from latentia.graph.edges import ARROW, MARKS, TAIL
from latentia.graph.graph import Graph, GraphLike
from latentia.runtime.errors import InputError
from latentia.runtime.results import Result
from latentia.runtime.wording import counted, listed

# For each joined pair (a, b) with a < b, the marks at a and at b of the edges between them.
_Pairs = dict[tuple[str, str], set[tuple[int, int]]]


@dataclass(frozen=True)
class Score:
    """Counts of one feature, such as arrowheads. A share of nothing counts as 1."""

    right: int
    false: int
    missed: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    """`shd`, the structural Hamming distance, counts the pairs whose edges differ in any way."""

    shd: int
    adjacencies: Score
    arrowheads: Score
    tails: Score

    def __str__(self) -> str:
        scores = {
            "adjacencies": self.adjacencies,
            "arrowheads": self.arrowheads,
            "tails": self.tails,
        }
        return "\n".join(
            [
                f"The graphs differ at {counted(self.shd, 'pair')} of nodes (SHD).",
                f"{'':11}  precision  recall     F1   right   false  missed",
                *(
                    f"{name:11}{s.precision:11.3f}{s.recall:8.3f}{s.f1:7.3f}"
                    f"{s.right:8,}{s.false:8,}{s.missed:8,}"
                    for name, s in scores.items()
                ),
            ]
        )


def compare(found: GraphLike, truth: GraphLike) -> Comparison:
    """Score a learned graph against the truth.

    A true DAG is first turned into the most that `found` could say of it: its PAG, MAG or CPDAG, by
    the kind of `found`, and its PAG where hidden nodes leave it no CPDAG. To score against the
    DAG's own arrows, pass `found.replace(kind="mpdag")`.

    Args:
        found: A graph, its text, or a result that has one.
        truth: The same.

    Returns:
        Precision and recall of the adjacencies and of each kind of mark. A mark on a false edge is
        false, and one on a missed edge is missed.

    Examples:
        >>> lt.compare("A o-> C; B o-> C", "A --> C <-- B").arrowheads.recall
        1.0
    """
    found = Graph.of(found)
    truth = _in_the_terms_of(found, Graph.of(truth))
    if odd := set(found.measured) ^ set(truth.measured):
        raise InputError(
            f"Only one of the graphs has {listed(sorted(odd))}. Compare graphs over the same "
            "nodes; subgraph() keeps some of them."
        )
    ours, true = _pairs(found), _pairs(truth)
    return Comparison(
        shd=sum(ours.get(pair) != true.get(pair) for pair in ours.keys() | true.keys()),
        adjacencies=_score(ours.keys(), true.keys()),
        arrowheads=_score(_ends(ours, ARROW), _ends(true, ARROW)),
        tails=_score(_ends(ours, TAIL), _ends(true, TAIL)),
    )


def _in_the_terms_of(found: Graph, truth: Graph) -> Graph:
    if truth.kind == found.kind or truth.kind not in ("dag", "admg", "mag"):
        return truth
    confounded = truth.kind != "dag" or len(truth.measured) < len(truth.nodes)
    if found.kind == "pag" or (found.kind == "cpdag" and confounded):
        return truth.to_pag()
    if found.kind == "mag":
        return truth.to_mag()
    return truth.to_cpdag() if found.kind == "cpdag" else truth


def _pairs(graph: Graph) -> _Pairs:
    pairs: _Pairs = {}
    measured = set(graph.measured)
    for a, glyph, b in graph.edges:
        if a in measured and b in measured:
            at_a, at_b = MARKS[glyph]
            pair, marks = ((a, b), (at_a, at_b)) if a < b else ((b, a), (at_b, at_a))
            pairs.setdefault(pair, set()).add(marks)
    return pairs


def _ends(pairs: _Pairs, mark: int) -> set[tuple[tuple[str, str], int]]:
    return {
        (pair, end)
        for pair, edges in pairs.items()
        for marks in edges
        for end in (0, 1)
        if marks[end] == mark
    }


def _score(found: Set[Any], true: Set[Any]) -> Score:
    right = len(found & true)
    return Score(
        right=right,
        false=len(found) - right,
        missed=len(true) - right,
        precision=right / len(found) if found else 1.0,
        recall=right / len(true) if true else 1.0,
        f1=2 * right / (len(found) + len(true)) if found or true else 1.0,
    )
