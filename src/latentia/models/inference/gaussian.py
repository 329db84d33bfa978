"""Exact answers where the unknown numbers are linear-Gaussian.

Unknown discrete nodes are allowed if their combinations are few and no unknown number bears on
them. The answer is then a mixture, with one Gaussian for each combination. Other noises are
allowed where they pass only through lines, and nothing that they affect is observed.
"""

from collections.abc import Collection
from math import inf, log, pi, prod
from typing import NamedTuple

import numpy as np

from latentia.models.inference.problem import (
    Kernels,
    Known,
    Part,
    Solution,
    impossible,
    weighted_gap,
)
from latentia.models.kernels.base import LOG_OF_POINT_MASS, Affine, Columns, Kernel
from latentia.models.kernels.variable import Values, Variable, combination, grid, sizes
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError

MAX_NODES = 5000
MAX_MIXTURE_CELLS = 2_000_000
# How far, in standard units, evidence may miss a relation that holds without noise.
_ROUNDING = 1e-6


class _Posterior(NamedTuple):
    """For each combination: the evidence's log-density, and the targets' means and loadings."""

    logs: Floats
    means: Floats
    loadings: Floats


def _switches(kernels: Kernels, part: Part) -> list[Variable]:
    return [kernels[node].node for node in part.unknown if kernels[node].node.discrete]


def is_gaussian(kernels: Kernels, part: Part) -> bool:
    numbers = {node for node in part.unknown if not kernels[node].node.discrete}

    def is_countable(kernel: Kernel) -> bool:
        members = (member.name for member in (kernel.node, *kernel.parents))
        return kernel.has_density and numbers.isdisjoint(members)

    cases = prod(sizes(_switches(kernels, part)))
    if cases > 1 and cases * len(part.nodes) ** 2 > MAX_MIXTURE_CELLS:
        return False
    others = [node for node in part.nodes if not kernels[node].is_affine]
    if not (others := [node for node in others if not is_countable(kernels[node])]):
        return True
    # Where no evidence bears on the numbers, means and variances need no normal noise.
    given = set(part.nodes).difference(part.unknown)
    return all(is_countable(kernels[node]) for node in given) and all(
        _has_line(kernels[node], numbers) for node in others
    )


def _has_line(kernel: Kernel, unknown: Collection[str]) -> bool:
    """Whether an unknown number has a mean that is linear, and a variance that is constant, in the
    other unknown numbers."""
    if kernel.node.name not in unknown or not kernel.node.continuous:
        return False
    settled = all(parent.discrete or parent.name not in unknown for parent in kernel.parents)
    return kernel.is_linear or (settled and kernel.has_moments)


def _line(kernel: Kernel, parents: Columns, cases: int) -> Affine:
    if kernel.is_linear:
        return kernel.affine(parents, cases)
    mean, variance = kernel.moments(parents, cases)
    numeric = sum(parent.continuous for parent in kernel.parents)
    return Affine(mean, np.zeros((cases, numeric)), np.sqrt(variance))


def condition(kernels: Kernels, known: Known, part: Part) -> Solution:
    if len(part.nodes) > MAX_NODES:
        raise LimitError(
            f"The question involves {len(part.nodes):,} nodes, past the limit of {MAX_NODES:,} "
            'for exact Gaussian inference. Use method="sampling".'
        )
    switches = _switches(kernels, part)
    cases = prod(sizes(switches))
    columns = dict(zip((v.name for v in switches), grid(switches), strict=True))
    for node in part.nodes:
        for v in (kernels[node].node, *kernels[node].parents):
            if v.name not in columns:
                columns[v.name] = v.repeated(known.get(v.name, v.centre), cases)
    numbers = {node for node in part.unknown if kernels[node].node.continuous}
    linear = dict.fromkeys(n for n in part.nodes if n in numbers or kernels[n].is_affine)
    logs, means, loadings = _posterior(kernels, known, [*linear], part.targets, columns, cases)
    unseen = {}
    for node in part.nodes:
        kernel, parents = kernels[node], [columns[p.name] for p in kernels[node].parents]
        if node not in linear:
            logs += kernel.log_prob(columns[node], parents)
        if kernel.has_unseen:
            unseen[node] = kernel.unseen(parents, cases)
    if logs.max() == -inf:
        raise impossible(kernels, known, part)
    weights = np.exp(logs - logs.max())
    weights /= weights.sum()
    gap = weighted_gap(kernels, unseen, weights, columns)
    targets = [kernels[node].node for node in part.targets]
    if count := prod(sizes(targets)):
        at = combination(targets, [columns[node] for node in part.targets], cases)
        return Solution("exact", np.bincount(at, weights, count), gap=gap)
    off = means - weights @ means
    within = np.tensordot(weights, loadings @ loadings.mT, 1)
    return Solution("exact", weights @ means, within + (off.T * weights) @ off, gap=gap)


def _posterior(
    kernels: Kernels,
    known: Known,
    nodes: list[str],
    targets: tuple[str, ...],
    columns: dict[str, Values],
    cases: int,
) -> _Posterior:
    """Write each node as a mean plus loadings on independent noises, and condition the noises.

    Working with loadings instead of covariances keeps nodes without noise exact.
    """
    forms = _forms(kernels, known, nodes, columns, cases)
    observed = [i for i, node in enumerate(nodes) if node in known]
    seen, asked = forms[:, observed], forms[:, [nodes.index(t) for t in targets if t in nodes]]
    if not observed:
        return _Posterior(np.zeros(cases), asked[..., 0], asked[..., 1:])
    values = np.array([kernels[nodes[i]].node.standard(known[nodes[i]]) for i in observed])
    lengths = np.linalg.norm(seen[..., 1:], axis=2)
    lengths[lengths == 0] = 1
    rows, surprise = seen[..., 1:] / lengths[..., None], (values - seen[..., 0]) / lengths
    left, singular, right = np.linalg.svd(rows, full_matrices=False)
    told = singular > 1e-12
    singular, right = np.where(told, singular, 1), right * told[..., None]
    noises = right.mT @ (left.mT @ surprise[..., None] / singular[..., None])
    agrees = np.isclose((rows @ noises)[..., 0], surprise, _ROUNDING, _ROUNDING).all(axis=1)
    logs = np.where(told, -log(2 * pi) / 2, LOG_OF_POINT_MASS) - np.log(singular * lengths)
    logs = np.where(agrees, logs.sum(axis=1) - (noises**2).sum(axis=(1, 2)) / 2, -inf)
    free = asked[..., 1:] - asked[..., 1:] @ right.mT @ right
    free[abs(free) < 1e-13 * np.linalg.norm(asked[..., 1:], axis=2, keepdims=True)] = 0
    return _Posterior(logs, asked[..., 0] + (asked[..., 1:] @ noises)[..., 0], free)


def _forms(
    kernels: Kernels, known: Known, nodes: list[str], columns: dict[str, Values], cases: int
) -> Floats:
    """By combination and node: the mean, then the loadings. Known parents are at their values."""
    forms = np.zeros((cases, len(nodes), len(nodes) + 1))
    places = {node: i for i, node in enumerate(nodes)}
    for i, node in enumerate(nodes):
        parents, form = kernels[node].parents, forms[:, i]
        form[:, 0], slopes, form[:, i + 1] = _line(
            kernels[node], [columns[p.name] for p in parents], cases
        )
        for parent, slope in zip((p for p in parents if p.continuous), slopes.T, strict=True):
            if parent.name in known:
                form[:, 0] += slope * parent.standard(known[parent.name])
            else:
                # A kernel taken from another model has its own standard units.
                own = kernels[parent.name].node
                form += slope[:, None] * (own.scale / parent.scale) * forms[:, places[parent.name]]
                form[:, 0] += slope * parent.standard(own.centre)
    return forms
