"""The rank and GIN conditions, tested on a sample."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from latentia.evidence.independence.kernel import hsic
from latentia.latent.constraints.base import Conditions, bartlett_p, whitened
from latentia.latent.constraints.residual_hsic import ResidualTest, Target
from latentia.latent.constraints.shared_cause import SlopeGap, slope_gap
from latentia.latent.indicators import Indicators
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.linalg import standardised

MIN_ROWS_FOR_DIRECTIONS = 200
# Keeps one extreme p-value from deciding Fisher's sum alone, as in Tetrad.
_LEAST_P = 1e-5
_TARGETS_KEPT = 3


def _kci(x: Floats, y: Floats) -> float:
    from latentia.evidence.independence.kernel.kci import marginal_kci

    return marginal_kci(x, y)


_GRAM_TESTS: dict[str, Callable[[Floats, Floats], float]] = {
    "exact_hsic": hsic.exact_hsic,
    "kci": _kci,
}
TESTS = ("hsic", *_GRAM_TESTS)
COMBINATIONS = ("bonferroni", "fisher")


class SampledConditions(Conditions):
    """Ranks come from all rows; independence is tested on the rows that have no gap in `used`."""

    def __init__(self, indicators: Indicators, alpha: float, test: str, combine: str) -> None:
        super().__init__(indicators.names, indicators.correlation, alpha)
        self.indicators, self._test, self._combine = indicators, test, combine
        self.used = list(range(len(self.names)))
        self._veto: str | None = None
        self._targets: dict[bytes, Target] = {}

    def on(self, used: Iterable[int], veto: str | None = None) -> "SampledConditions":
        """For questions about these columns only. A `veto` is a known obstacle to directions."""
        narrowed = copy(self)
        narrowed.used, narrowed._veto, narrowed._targets = sorted(used), veto, {}
        for cached in ("obstacle", "_values", "_row_covariance"):
            vars(narrowed).pop(cached, None)
        return narrowed

    def among(self, columns: Sequence[int]) -> "SampledConditions":
        """With the other columns related to none, so that they join no cluster."""
        narrowed, inside = copy(self), np.isin(range(len(self.names)), columns)
        narrowed.correlated = self.correlated & np.outer(inside, inside)
        return narrowed

    def is_discrete(self, column: int) -> bool:
        return column in self.indicators.ordinal or column in self.indicators.ranked

    @cached_property
    def _values(self) -> Floats:
        values = self.indicators.values
        assert values is not None
        if not self.indicators.sample.has_gaps:
            return values
        complete = np.nan_to_num(values[~np.isnan(values[:, self.used]).any(axis=1)])
        return complete - complete.mean(axis=0) if len(complete) else complete

    @cached_property
    def _row_covariance(self) -> Floats:
        return self._values.T @ self._values / len(self._values)

    @property
    def complete_rows(self) -> int:
        return len(self._values)

    @cached_property
    def obstacle(self) -> str | None:  # type: ignore[override]
        if self.indicators.values is None:
            return "a covariance matrix holds nothing that tells a cause from its effect"
        if bent := sorted(self.names[c] for c in self.used if c in self.indicators.ranked):
            return f"the scales of {listed(bent, most=3)} bend, and that would pass for a direction"
        if discrete := sorted(self.names[c] for c in self.used if self.is_discrete(c)):
            return (
                f"the values of {listed(discrete, most=3)} are a few levels, whose coarseness "
                "would be mistaken for a direction"
            )
        if self._veto:
            return self._veto
        if self.complete_rows < MIN_ROWS_FOR_DIRECTIONS:
            return (
                f"telling directions needs {MIN_ROWS_FOR_DIRECTIONS} complete rows, and there "
                f"are {self.complete_rows}"
            )
        # A latent that is not Gaussian shows in two columns at least.
        first, second = np.sort([_normality_p(self._values[:, c]) for c in self.used] + [1.0])[:2]
        if max(first, second / 10) * len(self.used) >= self.alpha:
            return "the columns look Gaussian, and Gaussian data fit every order equally well"
        return None

    def _rank_p(self, squares: Floats, a: int, b: int, rank: int) -> Floats:
        return bartlett_p(squares, a, b, rank, self.indicators.rows)

    def _pair_p(self) -> Floats:
        """Whether two columns are related at all needs no model of their responses."""
        squares = np.square(self.indicators.pearson)[..., None]
        return bartlett_p(squares, 1, 1, 0, self.indicators.sample.moments.rows)

    def combined(self, p_values: Iterable[float], count: int) -> float:
        if self._combine == "bonferroni":
            return super().combined(p_values, count)
        return fisher_p(list(p_values))

    def gin_p(self, y: Floats, z: Floats, against: Floats | None = None) -> float:
        """Where directions cannot be told, this is only the rank condition that GIN implies."""
        rank_p = self.rank_p(y, z, y.shape[1] - 1)
        if self.obstacle or 2 * rank_p < self.alpha:
            return rank_p
        noise_p = self.noise_p(y, z, z if against is None else against)
        return noise_p if z.shape[1] < y.shape[1] else 2 * min(rank_p, noise_p)

    def noise_p(self, y: Floats, z: Floats, against: Floats) -> float:
        """Whether the blend of `y` least correlated with `z` is independent of `against`."""
        values, covariance = self._values, self._row_covariance
        y, z = whitened(y, covariance), whitened(z, covariance)
        # The full decomposition: a thin one lacks the last vector when z is shorter than y.
        left, strengths, right = np.linalg.svd(z.T @ covariance @ y)
        noise = values @ (y @ right[-1])
        if self._test == "hsic":
            rank = min(len(right) - 1, len(strengths))
            leaks = y @ right[:rank].T / strengths[:rank]
            corrected = ResidualTest(noise, leaks, z @ left[:, :rank])
            p_values = (corrected.p_value(self._target(blend)) for blend in against.T)
        else:
            p_values = (_GRAM_TESTS[self._test](noise, values @ blend) for blend in against.T)
        return self.combined(p_values, against.shape[1])

    def slope_gap(self, views: Sequence[Floats]) -> SlopeGap:
        return slope_gap([self._values @ blends for blends in views])

    def _target(self, blend: Floats) -> Target:
        """A root is tested against one rival after another, so the last few are kept."""
        key = blend.tobytes()
        if key not in self._targets:
            if len(self._targets) >= _TARGETS_KEPT:
                del self._targets[next(iter(self._targets))]
            self._targets[key] = Target.of(self._values, blend)
        return self._targets[key]


def fisher_p(p_values: Sequence[float]) -> float:
    """Fisher's combination, which takes the tests to be independent."""
    return float(chdtrc(2 * len(p_values), -2 * np.log(np.maximum(p_values, _LEAST_P)).sum()))


def _normality_p(column: Floats) -> float:
    """The Jarque-Bera test."""
    z = standardised(column)
    squares = z * z
    skewness, excess = z @ squares / len(z), squares @ squares / len(z) - 3
    return float(chdtrc(2, len(z) * (skewness**2 / 6 + excess**2 / 24)))
