"""Other fits of the kernels that have no posterior of their own, for intervals."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
from numpy.random import Generator

from latentia.models.estimation.training_data import TrainingData
from latentia.models.inference.problem import Kernels
from latentia.models.kernels.base import Fitter, Kernel, Refittable
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task

# A standard error from 40 fits is good to 11%, and one from 20 to 16%. Student's t allows for that.
FOR_GROUPS, AFTER_EM, FOR_LEARNERS = 60, 40, 20
_TRIES = 5


def resampled(
    kernels: Kernels,
    fitters: Mapping[str, Fitter],
    rows: TrainingData,
    hidden: frozenset[str],
    count: int | None,
    limit: int,
    seed: int,
) -> Iterator[Kernels]:
    """`count` fits of every kernel; or by default, a few of those that need them.

    Rows are weighted at random, by the Bayesian bootstrap, which loses no rare state.
    """
    nodes = [node for node in kernels if node not in rows.incomplete]
    if count is None:
        # A posterior takes the rows as independent. A network for arrays takes too long to train
        # again unasked.
        sure = [n for n in nodes if kernels[n].has_posterior and rows.groups is None]
        nodes = [n for n in nodes if n not in sure and not kernels[n].node.shape]
        gapped = any(gaps.any() for gaps in rows.gaps.values())
        cheap = all(isinstance(kernels[node], Refittable) for node in nodes)
        count = AFTER_EM if gapped else FOR_GROUPS if cheap else FOR_LEARNERS
    start = {node: kernels[node] for node in rows.incomplete if node in kernels}
    if not count or not (nodes or start):
        return
    from latentia.models.estimation.incomplete import completed_again

    rng, grouped = np.random.default_rng([seed, 1]), rows.grouped()
    completed = completed_again(start, grouped, hidden, limit, rng) if start else None
    with Task("Resampling", count) as task:
        for _ in range(count):
            sample, other = next(completed) if completed else (grouped.reweighted(rng), {})
            found: dict[str, Kernel] = dict(other)
            for node in nodes:
                if isinstance(kernel := kernels[node], Refittable):
                    found[node] = kernel.refitted(sample.family(node))
                else:
                    found[node] = fitted_to_half(kernel, fitters[node], rows, rng, seed)
            yield {node: found[node].without_posterior() for node in kernels if node in found}
            task.advance()


def fitted_to_half(
    kernel: Kernel, fitter: Fitter, rows: TrainingData, rng: Generator, seed: int
) -> Kernel:
    """A fit to half of the rows strays as far as a bootstrap fit, at half the cost, and asks
    nothing of a learner that ignores weights or mistakes a repeated row for a pattern."""
    family = rows.family(node := kernel.node.name)
    for _ in range(_TRIES):
        if rows.groups is not None:
            kept = rng.permutation(rows.groups.max() + 1)[::2]
            half = family.take(np.isin(rows.groups[rows.counts[node]], kept))
        elif family.weights is None:
            half = family.take(np.sort(rng.permutation(len(family.values))[::2]))
        else:
            half = family._replace(weights=rng.gamma(family.weights).clip(1e-100))
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            return kernel.refit(half) if hasattr(kernel, "refit") else fitter.fit(half, seed)
    raise InputError(
        f"The kernel of {family.node.name!r} cannot be fitted to half of the rows, as its interval "
        "needs. Add rows, or do without intervals: resamples=0."
    )
