"""Whether each kernel fits a table's rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from scipy.special import chdtrc, kolmogorov, ndtr

from latentia.graph.graph import Graph
from latentia.models.additive.screening import misfit
from latentia.models.additive.selection import thinned, without_grouping
from latentia.models.attribution.residuals import standing
from latentia.models.kernels import design_matrix
from latentia.models.kernels.base import Family, Kernel, state_logs
from latentia.models.kernels.cpt import aligned
from latentia.models.network import BayesianNetwork
from latentia.models.queries.cases import read_cases
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import check_count, check_share
from latentia.runtime.progress import Task
from latentia.runtime.results import Result
from latentia.runtime.wording import counted, listed, paragraphs, wrapped

if TYPE_CHECKING:
    import pandas as pd

LEAST_ROWS = 20
# A long table rejects every kernel, so a fault must also be this large: the share of the noise's
# variance that the mean misses, the same for the noise's size, and the largest error in a share of
# cases below some value.
_MATTERS = {"mean": 0.01, "spread": 0.02, "shape": 0.04}
_FAULTS = {
    "mean": "its mean is off",
    "spread": "its spread changes in a way that it misses",
    "shape": "its noise has another shape or size",
}
_NINETY = 1.6449


@dataclass(frozen=True)
class KernelFit:
    """How one kernel fares in `rows` rows.

    `explained` is the share of the node's variance that it predicts, and `coverage` that of the
    rows within its central 90% range. `p_values` and `sizes` are by aspect: "mean", "spread" and
    "shape". `faults` are the aspects that are both significant and large.
    """

    kind: str
    rows: int
    explained: float
    coverage: float | None
    p_values: Mapping[str, float]
    sizes: Mapping[str, float]
    faults: tuple[str, ...]

    @property
    def verdict(self) -> str:
        return listed(_FAULTS[fault] for fault in self.faults) if self.faults else "fits"


@dataclass(frozen=True, repr=False, eq=False)
class KernelCheck(Result, Mapping[str, KernelFit]):
    """`{node: KernelFit}`. It is true if no kernel has a fault. `skipped` gives the reason for each
    node that could not be checked."""

    fits: Mapping[str, KernelFit]
    skipped: Mapping[str, str]
    alpha: float
    notes: tuple[str, ...]
    graph: Graph = field(repr=False)

    def __getitem__(self, node: str) -> KernelFit:
        return self.fits[node]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __bool__(self) -> bool:
        return bool(self.fits) and not self.faulty

    @property
    def faulty(self) -> tuple[str, ...]:
        return tuple(node for node, fit in self.fits.items() if fit.faults)

    @property
    def headline(self) -> str:
        if not self.fits:
            return "No kernel could be checked."
        if not self.faulty:
            return f"The rows show no fault in the {counted(len(self), 'kernel')} checked."
        verb = "kernels of {} do" if self.faulty[1:] else "kernel of {} does"
        return f"The {verb.format(listed(self.faulty))} not fit these rows."

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        columns = ["kind", "rows", "explained", "coverage", "verdict"]
        rows = [[getattr(fit, name) for name in columns] for fit in self.values()]
        return pd.DataFrame(rows, index=list(self), columns=columns)

    def __str__(self) -> str:
        lines = [["", "kernel", "rows", "explains", "within its 90%"]]
        for node, fit in self.items():
            within = "" if fit.coverage is None else f"{fit.coverage:.0%}"
            lines.append(
                [
                    f"  {node}",
                    fit.kind,
                    f"{fit.rows:,}",
                    f"{round(fit.explained, 2) + 0:.0%}",
                    within,
                ]
            )
        remarks = [f"For {node}, {self[node].verdict}." for node in self.faulty]
        remarks += [f"{node} was not checked: {reason}." for node, reason in self.skipped.items()]
        parts = (
            wrapped(self.headline),
            aligned(lines) if self.fits else "",
            paragraphs(*remarks, *self.notes),
        )
        return "\n".join(filter(None, parts))


def check_kernels(model: BayesianNetwork, data: Any, alpha: float, seed: int) -> KernelCheck:
    check_share("alpha", alpha)
    check_count("seed", seed)
    cases, rng = read_cases(model.measured, data), np.random.default_rng(seed)
    families, skipped = {}, {}
    for node in model.order:
        kernel = model.kernels[node]
        members = [member.name for member in (*kernel.parents, kernel.node)]
        at = np.flatnonzero(cases.complete(members))
        if lacking := [name for name in members if name not in cases.columns]:
            skipped[node] = f"the table has no values of {listed(lacking)}"
        elif len(at) < LEAST_ROWS:
            skipped[node] = f"only {counted(len(at), 'row')} can show it, of {LEAST_ROWS} needed"
        else:
            *parents, values = (cases.columns[name][at] for name in members)
            families[node] = Family(kernel.node, kernel.parents, values, parents)
    fits = {}
    with Task("Checking kernels", len(families)) as task:
        for node, family in families.items():
            fits[node] = _fit_of(model.kernels[node], thinned(family), alpha / len(families), rng)
            task.advance()
    notes = ["This checks the kernels, given the graph. lt.check tests the graph."]
    if any(len(family.values) < cases.rows for family in families.values()):
        notes.append(
            "Rows with a blank in a node or its parents are left out of its check, which can "
            "itself look like a fault if the blanks depend on the node."
        )
    return KernelCheck(fits, skipped, alpha, tuple(notes), model.graph)


def _fit_of(kernel: Kernel, family: Family, alpha: float, rng: Generator) -> KernelFit:
    rows, plain = len(family.values), without_grouping(family)
    terms = design_matrix.terms(plain.parents, plain.parent_values, rows).T
    numeric, coverage = design_matrix.numeric_terms(plain.parents), None
    if kernel.node.discrete:
        chances = np.exp(state_logs(kernel, family.parent_values, rows))
        seen = np.eye(len(kernel.node.states))[family.values]
        explained = 1 - ((seen - chances) ** 2).sum() / max(
            ((seen - seen.mean(0)) ** 2).sum(), 1e-12
        )
        tests = []
        for state in range(chances.shape[1] == 2, chances.shape[1]):
            information = (chances[:, state] * (1 - chances[:, state])).clip(1e-4)
            working = (seen[:, state] - chances[:, state]) / information
            tests += _of_mean(terms, numeric, working, information / information.mean())
        found = {"mean": _worst(tests)}
    else:
        scores, misses = standing(kernel, family, rng)
        explained = 1 - np.mean(misses**2) / max(kernel.node.standard(family.values).var(), 1e-12)
        coverage, bends = float(np.mean(abs(scores) < _NINETY)), misfit(terms, numeric, scores)
        distance = abs(ndtr(np.sort(scores)) - (np.arange(rows) + 0.5) / rows).max() + 0.5 / rows
        found = {
            "mean": _worst(_of_mean(terms, numeric, scores, np.ones(rows))),
            "spread": (bends.spread, bends.spread_share),
            "shape": (float(kolmogorov(distance * np.sqrt(rows))), distance),
        }
    faults = (k for k, (p, size) in found.items() if p < alpha / len(found) and size > _MATTERS[k])
    p_values, sizes = ({aspect: float(pair[k]) for aspect, pair in found.items()} for k in (0, 1))
    return KernelFit(kernel.kind, rows, float(explained), coverage, p_values, sizes, tuple(faults))


def _of_mean(
    terms: Floats, numeric: list[int], residuals: Floats, weights: Floats
) -> list[tuple[float, float]]:
    """The p-value and size of a fault along the parents' lines, and of one beyond them."""
    pulls = terms * (weights * residuals)
    totals = pulls.sum(axis=1)
    inverse = np.linalg.pinv(pulls @ pulls.T, 1e-10, hermitian=True)
    along = totals @ inverse @ totals
    bends = misfit(terms, numeric, residuals, weights)
    size = (along - len(terms)) / len(residuals)
    return [(float(chdtrc(len(terms), along)), size), (bends.mean, bends.mean_share)]


def _worst(tests: list[tuple[float, float]]) -> tuple[float, float]:
    p, size = min(tests)
    return min(1.0, p * len(tests)), max(size, 0.0)
