"""Exact answers where the unknown nodes are linear-Gaussian."""

import numpy as np

from latentia.models.kernel import Floats
from latentia.models.question import Gap, Kernels, Known, Part, Solution, impossible, unseen_case
from latentia.runtime.errors import LimitError

MAX_NODES = 5000
# How far, in standard units, evidence may miss a relation that holds without noise.
_ROUNDING = 1e-6


def is_gaussian(kernels: Kernels, part: Part) -> bool:
    return all(kernels[node].is_affine for node in part.nodes)


def condition(kernels: Kernels, known: Known, part: Part) -> Solution:
    """Write each node as a mean plus loadings on independent noises, then condition the noises.

    Working with loadings instead of covariances keeps nodes without noise exact.
    """
    if len(part.nodes) > MAX_NODES:
        raise LimitError(
            f"The question involves {len(part.nodes):,} nodes, past the limit of {MAX_NODES:,} "
            'for exact Gaussian inference. Use method="sampling".'
        )
    forms, gap = _forms(kernels, known, part)
    observed = [node for node in part.nodes if node in known]
    seen, asked = (
        np.array([forms[node] for node in nodes]).reshape(-1, len(part.nodes) + 1)
        for nodes in (observed, part.targets)
    )
    values = np.array([kernels[node].node.standard(known[node]) for node in observed])
    lengths = np.linalg.norm(seen[:, 1:], axis=1)
    lengths[lengths == 0] = 1
    loadings, surprise = seen[:, 1:] / lengths[:, None], (values - seen[:, 0]) / lengths
    inverse = np.linalg.pinv(loadings, 1e-12)
    noises = inverse @ surprise
    if not np.allclose(loadings @ noises, surprise, rtol=_ROUNDING, atol=_ROUNDING):
        raise impossible(kernels, known, part)
    left = asked[:, 1:] - asked[:, 1:] @ inverse @ loadings
    left[abs(left) < 1e-13 * abs(asked[:, 1:]).max(axis=1, keepdims=True)] = 0
    return Solution("exact", asked[:, 0] + asked[:, 1:] @ noises, left @ left.T, gap=gap)


def _forms(kernels: Kernels, known: Known, part: Part) -> tuple[dict[str, Floats], Gap | None]:
    """Each node's mean and then its loadings, with known parents at their values."""
    forms: dict[str, Floats] = {}
    gap = None
    for i, node in enumerate(part.nodes):
        kernel = kernels[node]
        columns = [p.repeated(known.get(p.name, p.centre), 1) for p in kernel.parents]
        intercept, slopes, spread = kernel.affine(columns, 1)
        forms[node] = form = np.zeros(len(part.nodes) + 1)
        form[0], form[i + 1] = intercept[0], spread[0]
        for parent, slope in zip(
            (p for p in kernel.parents if p.continuous), slopes[0], strict=True
        ):
            if parent.name in known:
                form[0] += slope * parent.standard(known[parent.name])
            else:
                # A kernel taken from another model has its own standard units.
                own = kernels[parent.name].node
                form += slope * own.scale / parent.scale * forms[parent.name]
                form[0] += slope * parent.standard(own.centre)
        if kernel.has_unseen and kernel.unseen(columns, 1)[0]:
            gap = Gap(kernel, unseen_case(kernel, known), 1.0)
    return forms, gap
