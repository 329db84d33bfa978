"""What a fitted model says of itself: its assumptions, and where it is weak."""

from collections.abc import Iterator, Sequence

import numpy as np

from latentia.models.estimation.training_data import TrainingData
from latentia.models.fit_record import Record
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.linear_gaussian import GaussianKernel
from latentia.runtime.wording import counted, listed

_PARTS = 30


def assumptions(
    rows: TrainingData, hidden: frozenset[str], helpers: Sequence[str]
) -> Iterator[str]:
    yield "The graph is right, and it holds every common cause of its nodes."
    sizes = {node: len(rows.variables[node].states) for node in sorted(hidden)}
    kinds = [f"{n} has {k} states" if k else f"{n} is a number" for n, k in sizes.items()]
    if kinds:
        yield f"Of the hidden nodes, {listed(kinds)}."
        if lines := [
            n for n in rows.incomplete if rows.variables[n].continuous and n not in hidden
        ]:
            yield f"The kernels of {listed(lines)} are straight lines with normal noise."
    gapped = [node for node, gaps in rows.gaps.items() if node not in hidden and gaps.any()]
    if gapped:
        cells = counted(sum(int(rows.gaps[node].sum()) for node in gapped), "empty cell")
        outside = f" That includes {listed(helpers)}, from outside the graph." if helpers else ""
        yield (
            f"Whether a cell is empty depends only on filled ones ({cells} in {listed(gapped)})."
            + outside
        )


def histograms(rows: TrainingData, hidden: frozenset[str]) -> dict[str, tuple[int, ...]]:
    """Each node's rows by state, or by equal parts of its range."""
    found = {}
    for node, variable in rows.variables.items():
        if variable.shape or node in hidden:
            continue
        filled = ~rows.gaps[node] if rows.gaps[node].any() else slice(None)
        values = rows.columns[node][filled]
        if variable.continuous:
            low, high = variable.seen
            values = ((values - low) * (_PARTS / (high - low))).astype(np.intp)
        weights = None if rows.weights is None else rows.weights[filled]
        counts = np.bincount(values, weights, len(variable.states) or _PARTS)
        found[node] = tuple(np.rint(counts).astype(int).tolist())
    return found


def notes(record: Record, kernels: Kernels) -> Iterator[str]:
    if unseen := [node for node, kernel in kernels.items() if kernel.has_unseen]:
        yield f"Some values of the parents of {listed(unseen)} never occur in the data."
    shifted = [
        node
        for node, kernel in kernels.items()
        if isinstance(kernel, GaussianKernel)
        and not kernel.separate
        and any(p.discrete for p in kernel.parents)
    ]
    if shifted:
        yield f"Discrete parents shift {listed(shifted)}, and change neither slopes nor spread."
    if not (search := record.em):
        return
    if not search.log_likelihoods:
        method = "multiple imputation" if record.auxiliaries else "Monte Carlo EM"
        yield f"The gaps needed {method}, so the last digits depend on the seed."
        return
    ending = "converged" if search.converged else "was still improving at the limit"
    yield (
        f"The best start of EM {ending}, after {search.iterations:,} iterations; "
        f"{len(record.rivals) + 1} of {len(search.log_likelihoods)} starts fit about as well."
    )
    if record.parameters and record.rank is None:
        yield "There are too many parameters to test identification; only the starts are compared."
    elif record.rank != record.parameters:
        yield (
            f"Such data determine only {record.rank} of the {record.parameters} parameters, so "
            "some numbers above are arbitrary. Each query says whether it depends on them."
        )
    if search.boundary:
        yield (
            f"The fit lies on the boundary, with {listed(search.boundary, most=4)} at 0. That is "
            "a sign that these rows say little about the hidden nodes."
        )
