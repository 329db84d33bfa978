"""Each row's effect, as a sparse sum of lines, curves, steps and their products.

It minimises the loss of Nie and Wager (2021). Each block of terms has a normal prior of its own,
and enters only if it raises the marginal likelihood by enough (Tipping and Faul 2003).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit

from latentia.effects.frame import Frame
from latentia.runtime.arrays import Floats, Positions, Rows
from latentia.runtime.executor import stop_if_abandoned
from latentia.stats.design_matrix import DesignMatrix
from latentia.stats.levels import MAX_DENSE_LEVELS
from latentia.stats.ranks import scores_if_skewed
from latentia.stats.splines import SmoothTerms, products

# The gain in log likelihood that a block must bring. The kinds with many candidates need more: a
# single term passes these at 2.4 and 3.2 standard errors.
SMOOTH_PRICE, SEARCHED_PRICE = 1.5, 3.5
# A block that gains this much beyond its price counts by half.
DOUBT = 1.0
MAX_COLUMNS, MAX_BLOCKS, MAX_CROSSED, MAX_PRODUCT_WIDTH = 12, 25, 3, 12
STEPS = np.linspace(0.05, 0.95, 19)
# Prior variances, as multiples of the sampling variance.
_PRIORS = np.geomspace(0.3, 1e5, 23)
_LARGEST = 3.0


@dataclass(frozen=True, eq=False)
class Block:
    """Terms in some `columns`. A step has its `cut`, in the column's own units."""

    columns: tuple[str, ...]
    at: Callable[[Rows], Floats]
    price: float
    cut: float | None = None


@dataclass(frozen=True, eq=False)
class PartialledOut:
    """What the covariates leave of the treatment and of the outcome, in the frame's `rows`.

    Each is scaled by the root of the row's weight. `redundancy` rows tell as much as one would.
    """

    rows: Positions
    treatment: Floats
    outcome: Floats
    redundancy: float = 1.0


class EffectLearner:
    """`parts` are the blocks that were chosen, each with its coefficients."""

    def __init__(self, frame: Frame, names: Sequence[str], left: PartialledOut) -> None:
        self._frame, self._left = frame, left
        self._constant, self.parts = 0.0, list[tuple[Block, Floats]]()
        names = [name for name in names if len(frame.levels(name)) <= MAX_DENSE_LEVELS]
        own = {name: list(self._main_blocks(name)) for name in names}
        if len(names) > MAX_COLUMNS:
            gains = {name: _Selection(blocks, left).best()[0] for name, blocks in own.items()}
            names = sorted(names, key=lambda name: -gains[name])[:MAX_COLUMNS]
        lines = [own[name][0] for name in names]
        blocks = [*(b for name in names for b in own[name]), *_crossed(combinations(lines, 2))]
        self._fit(blocks)
        if found := [self._component(name) for name in self.ranked(alone=True)[:MAX_CROSSED]]:
            pairs = [*combinations(found, 2), *((a, b) for a in found for b in lines)]
            self._fit([*blocks, *_crossed(p for p in pairs if p[0].columns != p[1].columns)])

    def _main_blocks(self, name: str) -> Iterator[Block]:
        frame, block = self._frame, self._frame.block(name)
        if frame.levels(name):
            yield Block((name,), block.__getitem__, SMOOTH_PRICE)
            return
        scores = scores_if_skewed(block[:, 0])
        tame = np.clip(block if scores is None else scores[:, None], -_LARGEST, _LARGEST)
        yield Block((name,), tame.__getitem__, SMOOTH_PRICE)
        yield Block((name,), block.__getitem__, SMOOTH_PRICE + 1e-6)
        yield Block((name,), lambda rows: np.square(tame[rows]), SMOOTH_PRICE + 1)
        if (smooth := SmoothTerms(block[:, 0])).width:
            yield Block((name,), smooth.of, SMOOTH_PRICE + 1)
        values = frame.column(name)
        for cut in np.unique(np.quantile(values[self._left.rows], STEPS, method="higher")):
            yield Block((name,), _step(values, cut), SEARCHED_PRICE, float(cut))

    def _fit(self, blocks: Sequence[Block]) -> None:
        self._constant, self.parts = _Selection(blocks, self._left).fitted()

    def _component(self, name: str) -> Block:
        values = self._sum([part for part in self.parts if part[0].columns == (name,)])
        return Block((name,), ((values - values.mean()) / values.std())[:, None].__getitem__, 0)

    def _sum(self, parts: Sequence[tuple[Block, Floats]]) -> Floats:
        total = np.zeros(self._frame.rows)
        for block, coefficients in parts:
            total += DesignMatrix(len(total), block.at).times(coefficients)
        return total

    def predicted(self) -> Floats:
        return self._constant + self._sum(self.parts)

    def ranked(self, alone: bool = False) -> list[str]:
        """The columns in the fit, by how much it varies with them, or with them `alone`."""
        parts = [part for part in self.parts if not (alone and part[0].columns[1:])]
        names = dict.fromkeys(name for block, _ in parts for name in block.columns)
        return sorted(
            names, key=lambda n: -self._sum([p for p in parts if n in p[0].columns]).var()
        )

    def cuts(self, name: str) -> list[float] | None:
        """Where the effect steps along a column, if that is all that it does."""
        cuts = [block.cut for block, _ in self.parts if block.columns == (name,)]
        return [cuts[0]] if len(cuts) == 1 and cuts[0] is not None else None


def _step(values: Floats, cut: float) -> Callable[[Rows], Floats]:
    return lambda rows: (values[rows, None] >= cut).astype(np.float64)


def _crossed(pairs: Iterable[tuple[Block, Block]]) -> Iterator[Block]:
    def product(a: Block, b: Block) -> Block:
        return Block(
            a.columns + b.columns, lambda rows: products(a.at(rows), b.at(rows)), SEARCHED_PRICE
        )

    for block in (product(a, b) for a, b in pairs):
        if block.at(slice(1)).shape[1] <= MAX_PRODUCT_WIDTH:
            yield block


class _Selection:
    """Works on the products of all terms with each other and with the outcome, which is last."""

    def __init__(self, blocks: Sequence[Block], left: PartialledOut) -> None:
        self._blocks, self._priors = blocks, dict[int, float]()
        edges = np.cumsum([1, *(block.at(slice(1)).shape[1] for block in blocks)])
        self._spans = [np.arange(edges[at], edges[at + 1]) for at in range(len(blocks))]
        given, outcome = left.treatment, left.outcome
        noise = np.std(outcome - given * (given @ outcome) / (given @ given)) or 1.0
        noise *= left.redundancy**0.5
        self._unit = noise / np.linalg.norm(given)
        given, outcome = given / np.linalg.norm(given), outcome / noise

        def build(rows: Rows) -> Floats:
            at = left.rows[rows]
            terms = np.hstack([np.ones((len(at), 1)), *(block.at(at) for block in blocks)])
            return np.column_stack([terms * given[rows, None], outcome[rows]])

        self._gram = DesignMatrix(len(given), build).gram()

    def _active(self) -> tuple[Positions, Floats]:
        """The terms in the fit, the constant first, and their posterior precision."""
        at = np.concatenate([[0], *(self._spans[block] for block in self._priors)])
        penalties = [np.full(len(self._spans[b]), 1 / prior) for b, prior in self._priors.items()]
        return at, self._gram[np.ix_(at, at)] + np.diag(np.concatenate([[0], *penalties]))

    def best(self, among: Sequence[int] | None = None) -> tuple[float, int, float]:
        """The block that gains most beyond its price, with that gain and its prior variance."""
        at, precision = self._active()
        rows = self._gram[at]
        solved = np.linalg.solve(precision, rows)
        scores = self._gram[-1] - rows[:, -1] @ solved
        among = (
            [b for b in range(len(self._spans)) if b not in self._priors]
            if among is None
            else among
        )
        found = (-np.inf, 0, 0.0)
        for width in {len(self._spans[block]) for block in among} - {0}:
            blocks = [block for block in among if len(self._spans[block]) == width]
            terms = np.array([self._spans[block] for block in blocks])
            own = self._gram[terms[:, :, None], terms[:, None, :]]
            own = own - np.einsum("kbi,kbj->bij", rows[:, terms], solved[:, terms])
            sizes, axes = np.linalg.eigh(own)
            squares = np.square(np.einsum("bij,bi->bj", axes, scores[terms]))
            sizes = np.maximum(sizes, 1e-9)
            priors = _PRIORS[:, None, None] / sizes.mean(axis=1, keepdims=True)
            gains = (squares * priors / (1 + priors * sizes) - np.log1p(priors * sizes)).sum(2) / 2
            gains -= [self._blocks[block].price for block in blocks]
            prior, block = np.unravel_index(gains.argmax(), gains.shape)
            found = max(found, (gains[prior, block], blocks[block], priors[prior, block, 0]))
        return found

    def fitted(self) -> tuple[float, list[tuple[Block, Floats]]]:
        """The constant, and the blocks that earn their place."""
        for _ in range(MAX_BLOCKS):
            stop_if_abandoned()
            gain, block, prior = self.best()
            if gain <= 0:
                break
            self._priors[block] = prior
            # A newcomer may do an earlier block's job.
            for earlier in list(self._priors)[:-1]:
                del self._priors[earlier]
                gain, _, prior = self.best([earlier])
                self._priors |= {earlier: prior} if gain > 0 else {}
        at, precision = self._active()
        coefficients = np.zeros(len(self._gram))
        coefficients[at] = self._unit * np.linalg.solve(precision, self._gram[at, -1])
        # A block that barely earned its place counts by its chance of belonging.
        for block, prior in list(self._priors.items()):
            del self._priors[block]
            coefficients[self._spans[block]] *= expit(self.best([block])[0] - DOUBT)
            self._priors[block] = prior
        coefficients[0] = self._unit * self._gram[0, -1] - self._gram[0, 1:] @ coefficients[1:]
        parts = [(self._blocks[b], coefficients[self._spans[b]]) for b in self._priors]
        return float(coefficients[0]), parts
