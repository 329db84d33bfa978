"""Fitting the kernels whose families have gaps, and judging what the rows determine."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from latentia.models.estimation import em
from latentia.models.estimation.e_step import exact_expectation
from latentia.models.estimation.identifiability import Rank, rank_test
from latentia.models.estimation.mcem import FINE_STEPS, ROUGH_STEPS, monte_carlo_em
from latentia.models.estimation.training_data import TrainingData
from latentia.models.fit_record import EmRun
from latentia.models.kernels.base import Family, Fitter, Parametric
from latentia.models.kernels.cpt import Tables
from latentia.models.kernels.linear_gaussian import Gaussian
from latentia.models.kernels.logistic import Logistic
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed

STARTS_IF_HIDDEN, STARTS = 10, 4


class Completion(NamedTuple):
    kernels: em.Fit
    log_likelihood: float | None
    search: EmRun
    rank: Rank | None
    rivals: tuple[em.Fit, ...] = ()


def complete(
    fitters: Mapping[str, Fitter],
    rows: TrainingData,
    hidden: frozenset[str],
    starts: int | None,
    limit: int,
    seed: int,
) -> Completion:
    rng = np.random.default_rng(seed)
    filled = rows.filled(rng)
    forms = {n: _parametric(fitters[n], rows.family(n, filled), seed) for n in rows.incomplete}
    step = exact_expectation(forms, rows)
    if step is None:
        start = _from_complete_rows(fitters, rows, hidden, seed)
        search = EmRun(ROUGH_STEPS + FINE_STEPS, converged=None)
        return Completion(monte_carlo_em(start, rows, rng), None, search, Rank(0))
    starts = starts or (STARTS_IF_HIDDEN if hidden else STARTS)
    best, *others = ends = em.search(step, forms, rows.row_weights().sum(), starts, limit, rng)
    kernels = em.finished(forms, best, hidden)
    heights = tuple(end.log_likelihood for end in ends)
    search = EmRun(best.iterations, best.converged, heights, tuple(em.on_boundary(kernels, hidden)))
    rivals = tuple(
        em.finished(forms, end, hidden)
        for end in others
        if end.log_likelihood > heights[0] - em.TIE
    )
    log_likelihood = float(step.row_logs(kernels) @ rows.row_weights())
    return Completion(kernels, log_likelihood, search, rank_test(forms, rows, rng), rivals)


def complete_again(
    kernels: em.Fit, rows: TrainingData, hidden: frozenset[str], limit: int, rng: Generator
) -> em.Fit:
    """The kernels for other weights on the same rows, starting from these."""
    step = exact_expectation(kernels, rows)
    if step is None:
        return monte_carlo_em(kernels, rows, rng)
    with Task("EM, iterations") as task:
        end = em.climb(step, em.without_prior(kernels), rows.row_weights().sum(), limit, task)
    return em.finished(kernels, end, hidden)


def _parametric(fitter: Fitter, family: Family, seed: int) -> Parametric:
    if not isinstance(fitter, Tables | Gaussian | Logistic):
        members = listed(repr(member.name) for member in (*family.parents, family.node))
        raise InputError(
            f"The kernel of {family.node.name!r} needs complete rows, but there are gaps or "
            f"hidden nodes among {members}. Fill or drop those rows, or use a built-in kernel."
        )
    kernel = fitter.fit(family, seed)
    assert isinstance(kernel, Parametric)
    return kernel


def _from_complete_rows(
    fitters: Mapping[str, Fitter], rows: TrainingData, hidden: frozenset[str], seed: int
) -> em.Fit:
    if hidden:
        kinds = [
            (n, "states" if rows.variables[n].discrete else "a number") for n in rows.open_nodes
        ]
        raise InputError(
            "With hidden nodes, the unknown values must be all discrete, or all numbers whose "
            f"children are numbers. Here they are {listed(f'{n!r} ({k})' for n, k in kinds)}. "
            "Give the hidden nodes `states`, and drop the rows with gaps in numbers."
        )
    for node in rows.incomplete:
        if not rows.complete(node).any():
            raise InputError(
                f"No row records {listed(map(repr, rows.members(node)))} together, so the kernel "
                f"of {node!r} cannot be fitted. Remove an edge, or add such rows."
            )
    return {
        node: _parametric(fitters[node], rows.family(node, at=rows.complete(node)), seed)
        for node in rows.incomplete
    }
