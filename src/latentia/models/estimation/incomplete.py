"""Fitting the kernels whose families have gaps, and judging what the rows determine."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from latentia.models.additive.selection import Additive, line_holds
from latentia.models.estimation import em
from latentia.models.estimation.e_step import exact_expectation
from latentia.models.estimation.identifiability import Rank, rank_test
from latentia.models.estimation.mcem import (
    FINE_ROWS,
    FINE_STEPS,
    ROUGH_STEPS,
    Completions,
    Refits,
    monte_carlo_em,
    posterior_draws,
)
from latentia.models.estimation.training_data import TrainingData
from latentia.models.fit_record import EmRun
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.base import Family, Fitter, Parametric, Refittable
from latentia.models.kernels.cpt import Tables
from latentia.models.kernels.linear_gaussian import Gaussian
from latentia.models.kernels.logistic import Logistic
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task
from latentia.runtime.wording import listed

STARTS_IF_HIDDEN, STARTS = 10, 4
_MOST_CHOICES = 4
# In nats. A standard error is half of one.
_GAIN_OF_A_RESAMPLE = 0.003


class Completion(NamedTuple):
    kernels: Refits
    log_likelihood: float | None
    search: EmRun
    rank: Rank | None
    rivals: tuple[em.Fit, ...] = ()
    # After Monte Carlo EM, where its chain stands.
    chain: Completions | None = None


def complete(
    fitters: Mapping[str, Fitter],
    rows: TrainingData,
    hidden: frozenset[str],
    starts: int | None,
    limit: int,
    seed: int,
) -> Completion:
    """Lines first. Where the rows that they complete show that a line is wrong, other forms."""
    rng = np.random.default_rng(seed)
    free = {n: f for n in rows.incomplete if isinstance(f := fitters[n], Additive)}
    for node in free:
        if hidden and free[node].kind != "auto":
            raise InputError(
                f"With hidden nodes, {node!r} can have only a table, a line or a logistic kernel, "
                "since what the data identify is tested for those alone. Leave its kernel out."
            )
    lines = {n: Logistic() if rows.variables[n].discrete else Gaussian() for n in free}
    found = _with_lines({**fitters, **lines}, rows, hidden, starts, limit, rng)
    if hidden or not free or not all(rows.complete(node).any() for node in rows.incomplete):
        return found
    chain = found.chain or Completions.drawn(found.kernels, rows, rng)
    if all(
        f.kind == "auto" and line_holds(found.kernels[n], chain.family(n)) for n, f in free.items()
    ):
        return found
    return _with_free_forms(found.kernels, free, chain) or found


def _with_lines(
    fitters: Mapping[str, Fitter],
    rows: TrainingData,
    hidden: frozenset[str],
    starts: int | None,
    limit: int,
    rng: Generator,
) -> Completion:
    filled = rows.filled(rng)
    forms = {n: _parametric(fitters[n], rows.family(n, filled)) for n in rows.incomplete}
    step = exact_expectation(forms, rows)
    if step is None:
        start = _from_complete_rows(fitters, rows, hidden)
        search = EmRun(ROUGH_STEPS + FINE_STEPS, converged=None)
        refits, chain = monte_carlo_em(start, rows, rng)
        return Completion(refits, None, search, Rank(0), chain=chain)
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


def _with_free_forms(
    lines: Refits, free: Mapping[str, Additive], chain: Completions
) -> Completion | None:
    """Monte Carlo EM in which the forms are chosen anew a few times, as the gaps come to follow
    them. None if they all stay lines."""
    steps, kernels = chain.steps_to_forget(0.2, most=10), lines
    chain.snap()
    with Task("Monte Carlo EM, iterations") as task:
        for _ in range(min(1 + steps, _MOST_CHOICES)):
            chosen = {node: fitter.fit(chain.family(node), 0) for node, fitter in free.items()}
            kernels = {**kernels, **{n: k for n, k in chosen.items() if isinstance(k, Refittable)}}
            chain.move(kernels, 4)
            kernels = chain.climb(kernels, steps, task, sweeps=2)
        if all(isinstance(kernel, Parametric) for kernel in kernels.values()):
            return None
        chain.multiply(FINE_ROWS // 4)
        chain.move(kernels, 4)
        kernels = chain.climb(kernels, steps + 1, task, sweeps=2)
    return Completion(kernels, None, EmRun(task.done, converged=None), Rank(0))


def completed_again(
    kernels: Kernels, rows: TrainingData, hidden: frozenset[str], limit: int, rng: Generator
) -> Iterator[tuple[TrainingData, Kernels]]:
    """Bootstrap samples, each with other kernels that the rows allow, starting from these."""
    start = {node: kernel for node, kernel in kernels.items() if isinstance(kernel, Refittable)}
    forms = {node: kernel for node, kernel in start.items() if isinstance(kernel, Parametric)}
    if len(forms) < len(start) or exact_expectation(forms, rows) is None:
        for drawn in posterior_draws(start, rows, rng):
            yield rows.reweighted(rng), drawn
    # With hidden nodes the likelihood can have long ridges, along which each step gains little.
    gain = _GAIN_OF_A_RESAMPLE / (100 if hidden else 1)
    while True:
        sample = rows.reweighted(rng)
        step = exact_expectation(forms, sample)
        assert step
        with Task("EM, iterations") as task:
            end = em.climb(step, em.without_prior(forms), gain, limit, task)
        yield sample, em.finished(forms, end, hidden)


def _parametric(fitter: Fitter, family: Family) -> Parametric:
    if not isinstance(fitter, Tables | Gaussian | Logistic):
        members = listed(repr(member.name) for member in (*family.parents, family.node))
        raise InputError(
            f"The kernel of {family.node.name!r} needs complete rows, but there are gaps or "
            f"hidden nodes among {members}. Fill or drop those rows, or use a built-in kernel."
        )
    kernel = fitter.fit(family, 0)
    assert isinstance(kernel, Parametric)
    return kernel


def _from_complete_rows(
    fitters: Mapping[str, Fitter], rows: TrainingData, hidden: frozenset[str]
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
        node: _parametric(fitters[node], rows.family(node, at=rows.complete(node)))
        for node in rows.incomplete
    }
