"""The doubt that the fitted rows leave about an answer.

The question is solved again for other kernels: draws from their posterior, and the record's
resamples for those that have none. A sampled question is solved each time with the same random
numbers, so that the answers differ by the kernels alone.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from math import sqrt
from typing import NamedTuple

import numpy as np

from latentia.models.fit_record import Record
from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.likelihood_weighting import DRAWS
from latentia.models.inference.problem import Kernels, Solution
from latentia.models.network import BayesianNetwork
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, check_share
from latentia.runtime.progress import Task, progress
from latentia.runtime.wording import listed

Solve = Callable[[Kernels, SolverOptions], Solution]

LEVEL = 0.95
POSTERIOR_DRAWS = 1000
POSTERIOR_DRAWS_IF_SAMPLED = 200
# A state that flips in a few draws adds a variance of about a change over the number of draws, and
# changes shrink as the root of the rows. This many draws for each such root keep that near 5%.
DRAWS_PER_ROOT_ROW = 40
# The quantiles of fewer draws than this are too unsteady to stand alone.
_MANY_DRAWS = 200
# Past this many values, each interval comes from a mean square, which needs no memory.
_MOST_KEPT_VALUES = 20_000


class Ends(NamedTuple):
    """The lower and upper ends, if there are any, and what the user should know of them."""

    values: Floats | None = None
    notes: tuple[str, ...] = ()


def read_level(model: BayesianNetwork, interval: float | bool | None) -> float | None:
    """The level that `interval=` asks for. A fitted model has one unless it is False."""
    if interval is None or interval is False:
        return LEVEL if model.record and interval is None else None
    if interval is not True:
        check_share("interval", interval)
    if model.record is None:
        raise InputError(
            "This model was stated, not fitted, so no data leave doubt about it. Drop `interval`."
        )
    return LEVEL if interval is True else float(interval)


def obstacle(model: BayesianNetwork, used: Iterable[str]) -> str | None:
    """Why no interval can be had for an answer that rests on these nodes."""
    record = model.record
    if record is None:
        return None
    resampled = record.resamples[0] if record.resamples else {}
    lacking = [
        node
        for node in used
        if node in record.fitted and node not in resampled and not model.kernels[node].has_posterior
    ]
    if not lacking and (record.resamples or not record.em):
        return None
    subject = f"the kernel of {listed(lacking)}" if lacking else "this model"
    return (
        f"An interval for {subject} needs refits to resampled rows. Fit it again with "
        "resamples=200 (--resamples 200)."
    )


def paired_options(
    model: BayesianNetwork, solution: Solution, settings: SolverOptions
) -> SolverOptions:
    """Options for the many solutions of an interval, with no more draws than a comparison needs."""
    if solution.effective_draws is None or not model.record:
        return settings._replace(paired=True)
    most = settings.draws or DRAWS
    wanted = DRAWS_PER_ROOT_ROW * sqrt(max(model.record.rows, 400))
    # Evidence wastes draws, but few that count are enough where those are all there are.
    wasteful = min(wanted, 400) * most / solution.effective_draws
    return settings._replace(draws=int(min(most, max(wanted, wasteful))), paired=True)


def interval(
    model: BayesianNetwork,
    solve: Solve,
    used: Collection[str],
    solution: Solution,
    level: float,
    settings: SolverOptions,
    count: int | None = None,
) -> Ends:
    """The central `level` of the values over `count` draws, widened by any simulation error."""
    if reason := obstacle(model, used):
        return Ends(None, (reason,))
    record, light = model.record, paired_options(model, solution, settings)
    assert record
    sampled = solution.method != "exact"
    # A question on many nodes is dearer to solve, and gets fewer draws.
    exact = min(POSTERIOR_DRAWS, max(400, 6 * POSTERIOR_DRAWS // max(len(used), 1)))
    count = count or (POSTERIOR_DRAWS_IF_SAMPLED if sampled else exact)
    refitted = record.resamples and not record.resamples[0].keys().isdisjoint(used)
    rounds = [_posterior(model, used, count, settings.seed)]
    rounds += [_resampled(model, record, used, settings.seed)] if refitted else []
    try:
        with Task("Computing the interval") as task:
            centre = solve(model.kernels, light).values if sampled else solution.values
            reaches = [
                _reach(_moves(model, solve, light, centre, others, task), level)
                for others in rounds
            ]
    except InputError:
        return Ends(None, ("The evidence is too rare in the data for an interval.",))
    # Resamples cannot show that a state which no row has might occur, and the posterior can.
    return with_simulation_error(np.max(reaches, axis=0), solution, level)


def _posterior(
    model: BayesianNetwork, used: Iterable[str], count: int, seed: int
) -> Iterator[Kernels]:
    assert model.record
    rng, fitted = np.random.default_rng([seed, 1]), set(model.record.fitted)
    kernels = [model.kernels[node] for node in used if node in fitted]
    for _ in range(count):
        yield {kernel.node.name: kernel.redrawn(rng) for kernel in kernels}


def _resampled(
    model: BayesianNetwork, record: Record, used: Collection[str], seed: int
) -> Iterator[Kernels]:
    rest = [node for node in used if node not in record.resamples[0]]
    fitted = set(record.fitted)
    for resample, drawn in zip(
        record.resamples, _posterior(model, rest, len(record.resamples), seed + 1), strict=True
    ):
        yield {**drawn, **{node: kernel for node, kernel in resample.items() if node in fitted}}


def _moves(
    model: BayesianNetwork,
    solve: Solve,
    settings: SolverOptions,
    centre: Floats,
    others: Iterable[Kernels],
    task: Task,
) -> Iterator[Floats | None]:
    """How far each set of kernels moves the values; None where it rules the evidence out."""
    for other in others:
        move = None
        with suppress(InputError), progress(None):
            move = solve({**model.kernels, **other}, settings).values - centre
        task.advance()
        yield move


def _reach(moves: Iterable[Floats | None], level: float) -> Floats:
    """How far the interval reaches below and above the values."""
    from scipy.special import stdtrit

    kept, count, tried = [], 0, 0
    squares: Floats | float = 0.0
    for move in moves:
        tried += 1
        if move is not None:
            count, squares = count + 1, squares + move**2
            kept += [move] * (move.size <= _MOST_KEPT_VALUES)
    if count < max(tried / 2, 1):
        raise InputError("Most fits rule the evidence out.")
    even = np.tile(stdtrit(count, (1 + level) / 2) * np.sqrt(squares / count), (2, 1))
    if not kept:
        return even
    few = tried < _MANY_DRAWS
    shares = [(1 - level) / 2, (1 + level) / 2]
    low, high = np.quantile(kept, shares, axis=0, method="linear" if few else "weibull")
    # An estimate of 0 or 1 lies outside every posterior's central part.
    reach = np.array([-low, high]).clip(0)
    return np.maximum(reach, even) if few else reach


def with_simulation_error(reach: Floats, solution: Solution, level: float) -> Ends:
    from scipy.special import ndtri

    notes: tuple[str, ...] = ()
    if solution.error is not None:
        margin = ndtri((1 + level) / 2) * solution.error
        if margin.sum() > reach.mean(axis=0).sum() / 2 > 0:
            notes = ("Simulation error widens the interval. Raise `draws` to narrow it.",)
        reach = np.hypot(reach, margin)
    return Ends(solution.values + reach * [[-1], [1]], notes)
