"""How the columns respond to each condition, in a table or in a known graph."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from math import atanh, sqrt, tanh

import numpy as np

from latentia.data.table import Table
from latentia.discovery.confidence.witnesses import deviates
from latentia.discovery.experiments.conditions import BASELINE, Trials
from latentia.discovery.experiments.within import OnSomeRows, WithinConditions
from latentia.discovery.results.record import Condition
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.independence.oracle import Oracle
from latentia.evidence.sample import Sample, arranged
from latentia.runtime.errors import InputError

# The deviate of a dependence that is certain.
_CERTAIN = 37.0


class Responses(ABC):
    """Each test is over the search's columns. `contrasts[k]` has one more, last: whether a row is
    of condition k or of the baseline (Mooij, Magliacane and Claassen 2020). `within[k]` is for the
    rows of that condition alone."""

    conditions: tuple[Condition, ...]
    contrasts: list[IndependenceTest]
    within: list[IndependenceTest]

    @abstractmethod
    def expected(self, k: int, target: int, other: int) -> tuple[float, float]:
        """The deviates that the other's shift, and its tie to the value that was set, would have
        if all that the two share were an effect of the target."""

    def guarded(self, test: IndependenceTest) -> IndependenceTest:
        """What a search should ask in the place of a test that pools all rows."""
        return test


class TableResponses(Responses):
    """`sample` has the numbers centred within each condition, for the order search's score."""

    def __init__(self, trials: Trials, audited: Sample, test: str, seed: int) -> None:
        assert audited.coded is not None
        centred = _centred(audited.coded, trials).select(audited.source.names)
        self.sample = arranged(centred, centred, audited.ranked, audited.aside, audit=False)
        self.conditions, codes = trials.conditions, trials.codes
        self._table, self._codes = trials.table.select(self.sample.names), codes
        self._baseline = OnSomeRows(self._table.take(codes == BASELINE), test, seed)
        self._parts = [
            OnSomeRows(self._table.take(codes == k), test, seed)
            for k in range(len(self.conditions))
        ]
        self.within, self.contrasts = list(self._parts), []
        for k in range(len(self.conditions)):
            marked = self._table.with_column(_unused(self._table.names), (codes == k) * 1.0, (0, 1))
            self.contrasts.append(
                OnSomeRows(marked.take(np.isin(codes, (k, BASELINE))), test, seed)
            )

    def guarded(self, test: IndependenceTest) -> IndependenceTest:
        names = self.sample.names
        cut = (
            [names.index(name) for name in each.targets or () if each.sets and name in names]
            for each in self.conditions
        )
        parts = [(self._baseline, []), *zip(self._parts, cut, strict=True)]
        return WithinConditions(self.sample, parts, test)

    def expected(self, k: int, target: int, other: int) -> tuple[float, float]:
        column = self._table.values[:, target]
        before, during = (
            column[(self._codes == code) & ~np.isnan(column)] for code in (BASELINE, k)
        )
        if not (len(before) and len(during) and before.std()):
            return 0.0, 0.0

        def correlation(test: IndependenceTest, a: int, b: int, rows: int) -> float:
            return tanh(float(np.nan_to_num(deviates(test, [(a, b, ())])[0])) / sqrt(rows))

        both = len(before) + len(during)
        shared = correlation(self._baseline, target, other, len(before))
        moved = correlation(self.contrasts[k], len(self._table.names), target, both)
        varied = min(during.std() / before.std(), 1)
        return sqrt(both) * atanh(shared * moved), sqrt(len(during)) * atanh(shared * varied)


class OracleResponses(Responses):
    def __init__(self, oracle: Oracle, conditions: Sequence[Condition]) -> None:
        self.conditions, self.contrasts, self.within = tuple(conditions), [], []
        graph, switch = oracle.graph, _unused(oracle.graph.nodes)
        if graph.kind not in ("dag", "admg"):
            raise InputError("For experiments, an Oracle needs the true DAG or ADMG.")
        for each in conditions:
            if each.targets is None:
                raise InputError(
                    f"An Oracle must be told the targets of {each.label!r}, in `soft`."
                )
            pushed = [(switch, "-->", target) for target in each.targets]
            self.contrasts.append(Oracle(graph.replace(edges=[*graph.edges, *pushed])))
            left = [
                (a, glyph, b)
                for a, glyph, b in graph.edges
                if b not in each.targets and (glyph == "-->" or a not in each.targets)
            ]
            self.within.append(Oracle(graph.replace(edges=left)))

    def expected(self, k: int, target: int, other: int) -> tuple[float, float]:
        return _CERTAIN, _CERTAIN


def _unused(names: Sequence[str]) -> str:
    """A name that sorts after all these."""
    return max(names) + " condition"


def _centred(table: Table, trials: Trials) -> Table:
    values, numbers = table.values.copy(), np.array([not levels for levels in table.levels])
    for code in np.unique(trials.codes):
        part = values[np.ix_(trials.codes == code, numbers)]
        means = np.nansum(part, axis=0) / np.maximum((~np.isnan(part)).sum(axis=0), 1)
        values[np.ix_(trials.codes == code, numbers)] = part - means
    return replace(table, values=values)
