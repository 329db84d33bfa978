"""A formula of the ID algorithm, with the table's own shares put in for its probabilities."""

from collections.abc import Sequence
from math import prod

import numpy as np

from latentia.data.table import Table
from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.strategy import ByFormula
from latentia.graph.identification.formula import Expression, Probability, Product, Quotient, Sum
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.influence import LinearEstimate

MAX_CELLS = 200_000
# The share given to a combination that no row has, so that every quotient is defined.
_EMPTY = 1e-12
# An estimate is refused if what is put in the empty cells can move it by so many standard errors.
_LEEWAY = 0.5


class Evaluation:
    """The value of each part of a formula, with an axis for each of the `nodes` of the `joint`."""

    def __init__(self, nodes: Sequence[str], joint: Floats) -> None:
        self._nodes, self._joint = list(nodes), joint
        self._values: dict[Expression, Floats] = {}

    def _margin(self, kept: Sequence[str]) -> Floats:
        others = tuple(at for at, node in enumerate(self._nodes) if node not in kept)
        return self._joint.sum(axis=others, keepdims=True)

    def value(self, part: Expression) -> Floats:
        if part not in self._values:
            match part:
                case Probability(node, given):
                    value = self._margin([node, *given]) / self._margin(given)
                case Quotient(top, bottom):
                    value = self.value(top) / self.value(bottom)
                case Sum(over, body):
                    value = self.value(body).sum(tuple(map(self._nodes.index, over)), keepdims=True)
                case Product(factors):
                    value = prod(map(self.value, factors), start=np.ones([1] * len(self._nodes)))
            self._values[part] = value
        return self._values[part]

    def gradient(self, whole: Expression, seed: Floats) -> Floats:
        """That of the sum of `seed` times the value, by each cell of the joint."""
        self.value(whole)
        pulls, gradient = {whole: seed}, np.zeros(self._joint.shape)

        def pull(part: Expression, amount: Floats) -> None:
            own = self._values[part]
            amount = amount * np.ones(own.shape)
            spare = tuple(at for at, size in enumerate(own.shape) if size == 1)
            pulls[part] = pulls.get(part, 0) + amount.sum(spare, keepdims=True)

        for part, value in reversed(self._values.items()):
            match part:
                case Probability(node, given):
                    own, axis = pulls[part] / self._margin(given), self._nodes.index(node)
                    gradient += own - (own * value).sum(axis, keepdims=True)
                case Quotient(top, bottom):
                    pull(top, pulls[part] / self._values[bottom])
                    pull(bottom, -pulls[part] * value / self._values[bottom])
                case Sum(_, body):
                    pull(body, pulls[part])
                case Product(factors):
                    for factor in factors:
                        pull(factor, pulls[part] * value / self._values[factor])
        return gradient


def by_formula(frame: Frame, strategy: ByFormula) -> Fit:
    x = frame.treatment
    _require_levels(frame, strategy)
    codes = [
        frame.arm,
        *(np.unique(frame.column(n), return_inverse=True)[1] for n in strategy.others),
    ]
    shape = [int(each.max()) + 1 for each in codes]
    if 2 * prod(shape) > MAX_CELLS:
        raise UnsupportedError(
            f"Its formula needs every combination of {listed([x, *strategy.others])}, and the "
            f"limit is {MAX_CELLS // 2:,}. Merge levels."
        )
    cells, estimates = np.ravel_multi_index(codes, shape), {}
    for response in range(frame.contrasted):
        for arm in range(len(frame.arms) - 1):
            low, high, middle = (
                _contrast(frame, strategy, cells, shape, arm, response, fill)
                for fill in (0.01, 0.99, 0.5)
            )
            error = frame.structure.covariance(middle.influence, middle.influence) ** 0.5
            if abs(high.value - low.value) > _LEEWAY * error + 1e-6 * abs(middle.value):
                raise UnsupportedError(
                    f"Its formula needs combinations of {listed([x, *strategy.others])} that no "
                    "row has. Merge levels, or add cases."
                )
            estimates[frame.label(arm, response)] = middle
    return Fit("the formula, with the shares in the table as its probabilities", estimates)


def _require_levels(frame: Frame, strategy: ByFormula) -> None:
    if not isinstance(frame.source, Table):
        raise UnsupportedError("Its formula needs rows, which a covariance matrix lacks.")
    if numbers := [n for n in (frame.treatment, *strategy.others) if not frame.levels(n)]:
        raise UnsupportedError(
            f"Its formula can be estimated only over columns with levels, unlike {listed(numbers)}."
        )
    if frame.options.estimand == "att":
        raise UnsupportedError("Its formula is for everyone, and not for the treated alone.")


def _contrast(
    frame: Frame,
    strategy: ByFormula,
    cells: np.ndarray,
    shape: list[int],
    arm: int,
    response: int,
    fill: float,
) -> LinearEstimate:
    """The formula is linear in the outcome, so a row counts partly as its least value and partly as
    its greatest. Empty cells have the share `fill` of the latter."""
    outcome = frame.responses[:, response]
    span = float(np.ptp(outcome)) or 1.0
    parts = np.column_stack([outcome.max() - outcome, outcome - outcome.min()]) / span
    joint = np.column_stack([np.bincount(cells, frame.shares * p, prod(shape)) for p in parts.T])
    joint = (joint + _EMPTY * np.array([1 - fill, fill])).reshape(*shape, 2)
    found = Evaluation([frame.treatment, *strategy.others, frame.outcome], joint)
    value = found.value(strategy.expression)
    seed = np.zeros(value.shape)
    seed[arm + 1, ..., 1], seed[0, ..., 1] = span, -span
    slopes = (found.gradient(strategy.expression, seed).reshape(-1, 2)[cells] * parts).sum(axis=1)
    sizes = np.bincount(cells)[cells]
    influence = (
        frame.shares * frame.structure.centred(slopes) * np.sqrt(sizes / np.maximum(sizes - 1, 1))
    )
    return LinearEstimate(float((seed * value).sum()), influence)
