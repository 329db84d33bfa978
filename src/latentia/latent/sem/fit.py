"""Fitting a linear model with hidden nodes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import TypeVar

import numpy as np
from scipy.linalg import lapack

from latentia.latent.sem.model import LEAST_NOISE, LinearModel, Pair, PathDiagram
from latentia.runtime.arrays import Floats
from latentia.runtime.progress import Task

Fitted = TypeVar("Fitted", bound=LinearModel)

MAX_STEPS = 200
# From this many parameters, factorising the curvature costs more than a few further steps do.
_COSTLY = 300


def lay_out(
    edges: Iterable[Pair],
    covaried: Iterable[Pair] = (),
    markers: Mapping[int, int] | None = None,
    also: Iterable[int] = (),
) -> PathDiagram:
    """Over the ends of the pairs, and `also`.

    `markers` names, for each latent of a block, the column that loads on no other of the block.
    """
    markers, covaried = markers or {}, tuple(covaried)
    owner = {column: latent for latent, column in markers.items()}
    free = tuple((a, b) for a, b in edges if a not in markers or owner.get(b, a) == a)
    nodes = {*also, *(end for pair in (*free, *covaried) for end in pair)}
    return PathDiagram(tuple(sorted(nodes)), free, covaried)


def fit_linear(
    correlation: Floats, rows: int, layout: PathDiagram, blur: Floats | None = None
) -> LinearModel:
    """By maximum likelihood. Nodes past the matrix's size are hidden."""
    measured = [node for node in layout.nodes if node < len(correlation)]
    observed = correlation[np.ix_(measured, measured)]
    blur = np.zeros(len(measured)) if blur is None else blur[measured]
    return descend(LinearModel(layout, observed, rows, start(layout, observed, blur), blur))


def start(layout: PathDiagram, observed: Floats, blur: Floats) -> Floats:
    """Parameters under which each hidden node is the first principal component of its children."""
    edges = list(zip(*(side.tolist() for side in layout.ends), strict=True))
    return regressions(layout, _joint(len(layout.nodes), edges, observed), blur)


def regressions(layout: PathDiagram, joint: Floats, blur: Floats) -> Floats:
    """The parameters that a covariance of all nodes gives, with the `blur` still in it."""
    causes, effects = (side.tolist() for side in layout.ends)
    incoming = defaultdict(list)
    for k, effect in enumerate(effects):
        incoming[effect].append(k)
    weights, unexplained = np.zeros(len(causes)), np.eye(len(joint))
    for node, edges in incoming.items():
        parents = [causes[k] for k in edges]
        weights[edges] = np.linalg.solve(joint[np.ix_(parents, parents)], joint[parents, node])
        unexplained[node, parents] = -weights[edges]
    noise = unexplained @ joint @ unexplained.T
    own = noise.diagonal() - np.pad(blur, (0, len(noise) - len(blur)))
    left, right = layout.covaried_ends
    shared = np.where(np.maximum(left, right) < len(blur), 0.0, noise[left, right])
    return np.concatenate([weights, shared, own.clip(noise.diagonal() / 10).clip(LEAST_NOISE)])


def _joint(size: int, edges: Sequence[Pair], observed: Floats) -> Floats:
    children, parents = defaultdict(list), np.bincount([b for _, b in edges], minlength=size)
    for a, b in edges:
        if a >= len(observed):
            children[a].append(b)
    blends = np.eye(len(observed), size)
    for node in TopologicalSorter(children).static_order():
        if node in children:
            # Children that it shares would make it too like the other parent.
            parts = blends[:, [c for c in children[node] if parents[c] == 1] or children[node]]
            values, vectors = np.linalg.eigh(parts.T @ observed @ parts)
            blends[:, node] = parts @ vectors[:, -1] / np.sqrt(values[-1])
    # Shrinking leaves every node some noise of its own.
    blends[:, len(observed) :] *= 0.95
    joint = blends.T @ observed @ blends
    np.fill_diagonal(joint, 1.0)
    return joint


def descend(model: Fitted) -> Fitted:
    """Fisher scoring, damped as by Levenberg and Marquardt."""
    damping, root, free = 1e-3, None, np.ones(len(model.parameters), bool)
    is_noise = np.arange(len(free)) >= model.layout.first_noise
    gain = np.inf
    with Task("Fitting the linear model") as task:
        for _ in range(MAX_STEPS):
            was_free = free
            free = ~(is_noise & (model.parameters <= LEAST_NOISE) & (model.slope > 0))
            root = root if (free == was_free).all() else None
            step, last_gain = np.zeros(len(free)), gain
            while True:
                is_fresh = root is None
                root = _damped_root(model.curvature, free, damping) if root is None else root
                step[free] = lapack.dpotrs(root, -model.slope[free], lower=True)[0]
                trial = model.moved(step)
                if (gain := model.loss - trial.loss) >= 0:
                    break
                damping, root = damping * (10 if is_fresh else 1), None
                if damping > 1e6:
                    return model
            model = trial
            if gain * model.rows < 1e-9 * max(1000, model.size**2):
                break
            if len(free) < _COSTLY or gain > last_gain / 2:
                damping, root = max(damping / 10, 1e-9), None
            task.advance()
    return model


def _damped_root(curvature: Floats, free: np.ndarray, damping: float) -> Floats:
    damped = curvature.copy() if free.all() else curvature[np.ix_(free, free)]
    np.fill_diagonal(damped, damped.diagonal() + damping * damped.diagonal().clip(1e-9))
    return lapack.dpotrf(damped.T, lower=True, overwrite_a=True, clean=False)[0]
