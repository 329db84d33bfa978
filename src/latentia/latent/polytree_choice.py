"""Latent polytrees from tests that can err: try several levels, choose, and check the choice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from latentia.evidence.batch import SKIPPED, Batch, Floats, IndependenceTest
from latentia.graph.graph import Graph
from latentia.latent.draft import Draft
from latentia.latent.indicators import Indicators
from latentia.latent.linear import LinearModel, fit_linear
from latentia.latent.polytree import NoPolytree, recover
from latentia.latent.result import CLOSE_RMSEA
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task
from latentia.runtime.wording import counted, listed

# The tests given one column grow with the cube of this.
MAX_POLYTREE_COLUMNS = 200


class _Evidence:
    """The p-values, each computed once. `strength` breaks ties among those that round to 0."""

    def __init__(self, test: IndependenceTest, strength: Floats | None, task: Task) -> None:
        self.test, self._task = test, task
        size = len(test.names)
        self.marginal = np.ones((size, size))
        for x in range(size):
            self.marginal[x, :x] = self.marginal[:x, x] = self.ask([(y, x, ()) for y in range(x)])
        self._weakness = np.zeros((size, size)) if strength is None else -strength.round(9)
        self._conditional: dict[tuple[int, int], Floats] = {}

    def ask(self, queries: Sequence[tuple[int, int, Sequence[int]]]) -> Floats:
        p_values = self.test.p_values(Batch.of(queries)) if queries else np.empty(0)
        for failed in np.flatnonzero(np.isnan(p_values))[:1]:
            raise InputError(
                f"The {self.test.name} test cannot be computed for "
                f"{self.worded(*queries[failed])}, and a polytree needs every answer. Leave one of "
                "these columns out, add rows, or choose another test."
            )
        self._task.advance(len(queries))
        return p_values

    def worded(self, x: int, y: int, given: Sequence[int]) -> str:
        names = self.test.names
        held = f" given {listed(names[z] for z in given)}" if given else ""
        return f"{names[x]} and {names[y]}{held}"

    def separation_p(self, these: Sequence[int], those: Sequence[int], by: Sequence[int]) -> float:
        """The largest p-value for the most dependent pair, as distance hides dependence."""
        pairs = product(these, those)
        x, y = sorted(min(pairs, key=lambda pair: (self.marginal[pair], self._weakness[pair])))
        known = self._conditional.setdefault((x, y), np.full(len(self.marginal), SKIPPED))
        if new := [z for z in by if known[z] == SKIPPED]:
            known[new] = self.ask([(x, y, (z,)) for z in new])
        return float(known[list(by)].max(initial=0.0))


@dataclass(frozen=True)
class _AtLevels:
    evidence: _Evidence
    marginal: float
    conditional: float

    @property
    def names(self) -> Sequence[str]:
        return self.evidence.test.names

    def dependent(self) -> NDArray[np.bool_]:
        return self.evidence.marginal < self.marginal

    def separated(self, these: Sequence[int], those: Sequence[int], by: Sequence[int]) -> bool:
        return self.evidence.separation_p(these, those, by) >= self.conditional


def find_polytree(
    test: IndependenceTest,
    alpha: float,
    trace: list[str],
    strength: Floats | None = None,
    linear: Indicators | None = None,
) -> tuple[Draft, LinearModel | None]:
    """The best candidate that survives its checks, with its model if the data are `linear`."""
    with Task("Testing independences") as task:
        evidence = _Evidence(test, strength, task)
        faults = []
        for draft, model in _ranked(_candidates(evidence, alpha, trace), linear):
            fault = _broken_independence(evidence, draft, alpha)
            if model and not fault and model.fit.exceeds(CLOSE_RMSEA, alpha / 10):
                fault = (
                    "the polytree that matches the independences misses the correlations "
                    f"(chi-square {model.fit.chi_square:,.1f} on {model.fit.df} df). Hidden "
                    'variables may cause each other, which method="gin" can find'
                )
            if not fault:
                return draft, model
            trace.append(f"Candidate refused: {fault}.")
            faults.append(fault)
    raise NoPolytree(faults[0])


def _candidates(evidence: _Evidence, alpha: float, trace: list[str]) -> list[Draft]:
    """One draft for each pair of levels at which the answers are those of a polytree."""
    strictest = alpha / max(160, len(evidence.marginal) ** 2 / 2)
    levels = [alpha] if evidence.test.exact else [alpha / 10, alpha, strictest, min(5 * alpha, 0.5)]
    drafts, refusals = [], []
    for marginal, conditional in product(levels, repeat=2):
        try:
            drafts.append(recover(_AtLevels(evidence, marginal, conditional)))
            edges, hidden = len(drafts[-1].edges), len(drafts[-1].hidden)
            outcome = f"{counted(edges, 'edge')} and {counted(hidden, 'hidden node')}"
        except NoPolytree as refusal:
            refusals.append(refusal)
            outcome = str(refusal)
        trace.append(f"Marginal level {marginal:.2g}, conditional {conditional:.2g}: {outcome}.")
    if not drafts:
        raise refusals[0]
    return drafts


def _ranked(
    drafts: list[Draft], linear: Indicators | None
) -> list[tuple[Draft, LinearModel | None]]:
    """The distinct drafts by BIC, or without a linear model by the number of levels that agree."""
    distinct = {frozenset(draft.edges): draft for draft in drafts}
    if linear is None:
        votes = Counter(frozenset(draft.edges) for draft in drafts)
        order = sorted(distinct, key=lambda edges: (-votes[edges], len(edges)))
        return [(distinct[edges], None) for edges in order]
    columns = range(len(linear.names))
    fitted = [
        (draft, fit_linear(linear.correlation, linear.rows, draft.edges, also=columns))
        for draft in distinct.values()
    ]
    # Each edge was picked from many pairs. Without this charge, wide noise yields hidden nodes.
    charge = 2 * np.log(len(columns))
    return sorted(fitted, key=lambda pair: round(pair[1].bic + charge * len(pair[0].edges), 4))


def _broken_independence(evidence: _Evidence, draft: Draft, alpha: float) -> str | None:
    queries = list(_implied_independences(draft))
    p_values = np.concatenate([[1.0], *(evidence.ask(part) for part in queries)])
    worst = int(np.argmin(p_values))
    if p_values[worst] * len(p_values) >= alpha / 10:
        return None
    query = [query for part in queries for query in part][worst - 1]
    return (
        f"the best candidate implies the independence of {evidence.worded(*query)}, which fails "
        f"(p = {p_values[worst]:.2g})"
    )


def _implied_independences(draft: Draft) -> Iterator[list[tuple[int, int, Sequence[int]]]]:
    """For each column, those given none, one or all of its measured parents or neighbours."""
    graph = Graph(((a, "-->", b) for a, b in draft.edges), nodes=range(draft.measured), kind="dag")

    def measured(nodes: Sequence[str]) -> tuple[int, ...]:
        return tuple(node for node in map(int, nodes) if node < draft.measured)

    for x in range(draft.measured):
        near = measured(graph.neighbours(x))
        sets = sorted({(), near, measured(graph.parents(x)), *((z,) for z in near)})
        yield [(x, y, given) for given in sets for y in measured(graph.separated_from(x, given))]
