"""Fitted scikit-learn estimators as plain arrays, which can be saved and run without pickle."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import expit, softmax

from latentia.runtime.arrays import Floats

Activation = Literal["identity", "relu", "tanh", "logistic", "exp", "softmax", "powers"]

# A leaf of fewer rows all but holds their values.
LEAST_LEAF = 3


@dataclass(frozen=True, eq=False)
class Layer:
    """activation(inputs @ matrix + bias); or for "powers", products of powers of the inputs."""

    matrix: Floats
    bias: Floats
    activation: Activation = "identity"

    def __call__(self, inputs: Floats) -> Floats:
        if self.activation == "powers":
            return np.column_stack([(inputs**powers).prod(axis=1) for powers in self.matrix.T])
        return _activated(inputs @ self.matrix + self.bias, self.activation)


@dataclass(frozen=True, eq=False)
class DecisionTree:
    """`splits` has a node's feature, threshold and two children, which are 0 for a leaf."""

    splits: Floats
    values: Floats
    single_precision: bool = True

    def __post_init__(self) -> None:
        inner = np.flatnonzero(self.splits[:, 2])
        if (self.splits[inner, 2:] <= inner[:, None]).any() or self.splits[:, 2:].max() >= len(
            self.values
        ):
            raise ValueError("a tree's nodes do not lead to leaves")

    def __call__(self, inputs: Floats) -> Floats:
        cells = inputs.astype(np.float32) if self.single_precision else inputs
        feature, left, right = self.splits[:, [0, 2, 3]].astype(np.intp).T
        nodes, going = np.zeros(len(cells), np.intp), np.arange(len(cells))
        while len(going := going[left[nodes[going]] > 0]):
            at = nodes[going]
            nodes[going] = np.where(
                cells[going, feature[at]] <= self.splits[at, 1], left[at], right[at]
            )
        return self.values[nodes]


@dataclass(frozen=True, eq=False)
class Portable:
    """Layers, then the sum of any trees, then `offset` and the last `activation`."""

    layers: tuple[Layer, ...]
    trees: tuple[DecisionTree, ...]
    offset: Floats
    activation: Activation = "identity"

    def scores(self, inputs: Floats) -> Floats:
        for layer in self.layers:
            inputs = layer(inputs)
        return np.asarray(sum(tree(inputs) for tree in self.trees) if self.trees else inputs)

    def __call__(self, inputs: Floats) -> Floats:
        """A column of predictions, or one of probabilities for each class."""
        outputs = _activated(self.scores(inputs) + self.offset, self.activation)
        two = self.activation == "logistic" and outputs.shape[1] == 1
        return np.hstack([1 - outputs, outputs]) if two else outputs


def _activated(signal: Floats, activation: Activation) -> Floats:
    if activation == "identity":
        return signal
    if activation == "relu":
        return np.maximum(signal, 0)
    if activation == "softmax":
        return np.asarray(softmax(signal, axis=1))
    return np.asarray({"tanh": np.tanh, "logistic": expit, "exp": np.exp}[activation](signal))


class HoldsRows(Exception):
    """An estimator's leaves are so small that it is a copy of its rows."""


def export(estimator: Any, trials: Floats, expected: Floats) -> Portable | None:
    """The estimator's portable twin, if there is one that gives the `expected` outputs."""
    with suppress(AttributeError, LookupError, TypeError, ValueError), np.errstate(all="ignore"):
        layers, trees = _parts(estimator)
        bare = Portable(tuple(layers), tuple(trees), np.zeros(1))
        scores = bare.scores(trials)
        # Estimators keep their link and their starting value in many ways, so both are inferred.
        logs = np.log(expected)
        links: dict[Activation, Floats] = {
            "identity": expected,
            "exp": logs,
            "logistic": logs[:, -1:] - logs[:, :1],
            "softmax": logs,
        }
        for activation, linked in links.items():
            gaps = linked - scores
            gaps = gaps - gaps[:, :1] if activation == "softmax" else gaps
            offset = np.median(np.nan_to_num(gaps, posinf=0, neginf=0), axis=0)
            twin = replace(bare, offset=offset, activation=activation)
            found = twin(trials)
            if found.shape == expected.shape and np.allclose(
                found, expected, 1e-7, 1e-7 * expected.std()
            ):
                return twin
    return None


def _parts(estimator: Any) -> tuple[list[Layer], list[DecisionTree]]:
    if hasattr(estimator, "best_estimator_"):
        return _parts(estimator.best_estimator_)
    if hasattr(estimator, "steps"):
        layers, trees = _parts(estimator.steps[-1][1])
        return [*(_transformer(step) for _, step in estimator.steps[:-1]), *layers], trees
    if hasattr(estimator, "coefs_"):
        pairs = zip(estimator.coefs_, estimator.intercepts_, strict=True)
        *hidden, last = (Layer(a * 1.0, b * 1.0, estimator.activation) for a, b in pairs)
        return [*hidden, replace(last, activation="identity")], []
    if hasattr(estimator, "coef_"):
        matrix = np.atleast_2d(np.asarray(estimator.coef_, np.float64)).T
        return [Layer(matrix, np.zeros(matrix.shape[1]) + estimator.intercept_)], []
    if hasattr(estimator, "_predictors"):
        rounds = estimator._predictors
        return [], [_binned_tree(t.nodes, k, len(r)) for r in rounds for k, t in enumerate(r)]
    if hasattr(estimator, "learning_rate"):
        rounds, rate = estimator.estimators_, estimator.learning_rate
        return [], [_tree(t, rate * np.eye(len(r))[k]) for r in rounds for k, t in enumerate(r)]
    members = getattr(estimator, "estimators_", [estimator])
    if min(t.tree_.n_node_samples.min() for t in members) < LEAST_LEAF:
        raise HoldsRows
    return [], [_tree(member, 1 / len(members)) for member in members]


def _transformer(step: Any) -> Layer:
    if hasattr(step, "powers_"):
        return Layer(step.powers_.T.astype(np.float64), np.zeros(1), "powers")
    # Any other is taken for a linear map, which the trials then confirm or refute.
    moved = np.asarray(step.transform(np.eye(step.n_features_in_ + 1, step.n_features_in_, -1)))
    return Layer(moved[1:] - moved[0], moved[0])


def _tree(estimator: Any, factors: Floats | float) -> DecisionTree:
    tree = estimator.tree_
    columns = tree.feature, tree.threshold, tree.children_left, tree.children_right
    splits = np.column_stack(columns) * (tree.children_left > 0)[:, None]
    return DecisionTree(splits, tree.value[:, 0] * factors)


def _binned_tree(nodes: Any, output: int, outputs: int) -> DecisionTree:
    columns = [nodes[name] for name in ("feature_idx", "num_threshold", "left", "right")]
    splits = np.column_stack(columns) * (nodes["is_leaf"] == 0)[:, None]
    return DecisionTree(
        splits, np.outer(nodes["value"], np.eye(outputs)[output]), single_precision=False
    )
