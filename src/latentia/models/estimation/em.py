"""EM for hidden nodes and missing cells, from several random starts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from latentia.models.estimation.e_step import Expectation
from latentia.models.kernels.base import Family, Parametric
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.linear_gaussian import LEAST_SPREAD, GaussianKernel
from latentia.models.kernels.variable import spelled_out
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

Fit = Mapping[str, Parametric]

GAIN_PER_ROW = 1e-9
# Half the 95% point of chi-square with one degree of freedom: no test tells such fits apart.
TIE = 1.92
# An estimate is on the boundary where it expects less than this share of one case.
_EMPTY_CELL = 0.05


class Climb(NamedTuple):
    """`families` are the expected rows under `kernels`."""

    log_likelihood: float
    kernels: Fit
    families: Mapping[str, Family]
    iterations: int = 0
    converged: bool = False


def flattened(kernels: Fit) -> Floats:
    return np.concatenate([kernel.parameters() for kernel in kernels.values()])


def unflattened(kernels: Fit, vector: Floats) -> Fit:
    ends = np.cumsum([len(kernel.parameters()) for kernel in kernels.values()])
    pieces = zip(kernels.items(), np.split(vector, ends[:-1]), strict=True)
    return {node: kernel.with_parameters(piece) for (node, kernel), piece in pieces}


def refitted(kernels: Fit, families: Mapping[str, Family]) -> Fit:
    return {node: kernel.refitted(families[node]) for node, kernel in kernels.items()}


def without_prior(kernels: Fit) -> Fit:
    """A prior would make one optimum of a ridge, and so hide what the data leave open."""
    return {
        node: replace(kernel, pseudo_count=0.0) if isinstance(kernel, TableKernel) else kernel
        for node, kernel in kernels.items()
    }


def climb(step: Expectation, start: Fit, gain: float, limit: int, task: Task) -> Climb:
    """EM that leaps along every two steps where that gains: SQUAREM (Varadhan, Roland 2008)."""
    iterations, reach = 0, 4.0

    def at(kernels: Fit) -> Climb:
        nonlocal iterations
        iterations += 1
        task.advance()
        log_likelihood, families = step.expect(kernels)
        return Climb(log_likelihood, kernels, families)

    here = at(start)
    while iterations < limit:
        near = at(refitted(here.kernels, here.families))
        ahead = refitted(near.kernels, near.families)
        a, b, c = flattened(here.kernels), flattened(near.kernels), flattened(ahead)
        stride, bend = b - a, c - 2 * b + a
        length = np.clip(np.linalg.norm(stride) / (np.linalg.norm(bend) + 1e-300), 1, reach)
        leap = at(unflattened(ahead, a + 2 * length * stride + length**2 * bend))
        if leap.log_likelihood >= near.log_likelihood:
            ahead = refitted(leap.kernels, leap.families)
            reach *= 4 if length == reach else 1
        else:
            reach = max(4.0, length / 4)
        last, here = here, at(ahead)
        if here.log_likelihood - last.log_likelihood < gain:
            return here._replace(iterations=iterations, converged=True)
    return here._replace(iterations=iterations)


def search(
    step: Expectation, forms: Fit, rows: float, starts: int, limit: int, rng: Generator
) -> list[Climb]:
    """The end of each start, best first. Starts are random: uniform tables would never move."""
    ends = []
    for number in range(starts):
        start = {node: kernel.randomised(rng) for node, kernel in without_prior(forms).items()}
        with Task(f"EM start {number + 1} of {starts}, iterations") as task:
            ends.append(climb(step, start, GAIN_PER_ROW * rows, limit, task))
    sound = [end for end in ends if not _has_collapsed(end.kernels)]
    return sorted(sound or ends, key=lambda end: -end.log_likelihood)


def _has_collapsed(kernels: Fit) -> bool:
    """A hidden state that shrinks onto one value has an endless likelihood, and means nothing."""
    spreads = (k.spreads.min() for k in kernels.values() if isinstance(k, GaussianKernel))
    return min(spreads, default=inf) < 10 * LEAST_SPREAD


def finished(forms: Fit, end: Climb, hidden: frozenset[str]) -> Fit:
    """The kernels with their priors, and each hidden node in its one standard form."""
    families = dict(end.families)
    for node in hidden:
        families = _standardised(families, node)
    # From the fitted kernels, so that a logistic regression starts at its solution.
    return refitted(
        {n: forms[n] if forms[n].has_prior else k for n, k in end.kernels.items()}, families
    )


def _standardised(families: dict[str, Family], node: str) -> dict[str, Family]:
    """Number a hidden node's states from the most common, which aligns the starts."""
    own = families[node]
    if not own.node.discrete:
        return families
    totals = np.bincount(own.values, own.weights, len(own.node.states))
    labels = np.argsort(np.argsort(-totals))
    return {
        name: family._replace(
            values=labels[family.values] if name == node else family.values,
            parent_values=[
                labels[column] if parent.name == node else column
                for parent, column in zip(family.parents, family.parent_values, strict=True)
            ],
        )
        for name, family in families.items()
    }


def on_boundary(kernels: Fit, hidden: frozenset[str]) -> Iterator[str]:
    """The cells of hidden nodes' families that EM emptied."""
    for node, kernel in kernels.items():
        if not isinstance(kernel, TableKernel) or kernel.counts is None:
            continue
        if hidden.isdisjoint(member.name for member in (kernel.node, *kernel.parents)):
            continue
        counts = kernel.counts.reshape(-1, len(kernel.node.states))
        for row, state in np.argwhere((counts < _EMPTY_CELL) & (counts.sum(1, keepdims=True) >= 1)):
            given = f" | {spelled_out(kernel.parents, row)}" if kernel.parents else ""
            yield f"P({node} = {kernel.node.states[state]}{given})"
