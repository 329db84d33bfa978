"""The jump of a regression at zero, with the bias correction and the bandwidths of Calonico,
Cattaneo and Titiunik (2014). The kernel is triangular."""

from dataclasses import dataclass

import numpy as np

from latentia.runtime.arrays import Floats

# A side needs so many values for the quartic that starts the choice of bandwidth.
LEAST_VALUES = 6
# No bandwidth holds fewer rows on a side.
LEAST_ROWS = 20
# The triangular kernel's constant in Silverman's rule.
_RULE_OF_THUMB = 2.576


@dataclass(frozen=True, eq=False)
class Side:
    """The rows on one side, at a `distance` from zero, with their sampling `weights`."""

    distance: Floats
    weights: Floats

    def solver(self, order: int, bandwidth: float) -> Floats:
        """Each row's weight in the coefficient of each power of the distance."""
        near = np.flatnonzero(self.distance < bandwidth)
        scaled = self.distance[near] / bandwidth
        terms = np.vander(scaled, order + 1, increasing=True)
        weighted = terms.T * (self.weights[near] * (1 - scaled))
        solver = np.zeros((order + 1, len(self.distance)))
        solver[:, near] = np.linalg.pinv(weighted @ terms, 1e-13, hermitian=True) @ weighted
        return solver / bandwidth ** np.arange(order + 1)[:, None]

    def residuals(self, values: Floats, solver: Floats) -> Floats:
        """Those of the `solver`'s fit, enlarged by their leverage as in HC2."""
        terms = np.vander(self.distance, len(solver), increasing=True)
        leverage = np.clip(np.einsum("ij,ji->i", terms, solver), 0, 0.9)
        return (values - terms @ (solver @ values)) / np.sqrt(1 - leverage)

    def limit_weights(self, bandwidth: float, pilot: float) -> Floats:
        """Those of the local line's value at zero, less its bias by the `pilot`'s curvature."""
        line = self.solver(1, bandwidth)[0]
        return line - (line @ self.distance**2) * self.solver(2, pilot)[2]

    @property
    def narrowest(self) -> float:
        by_rows = np.sort(self.distance)[:LEAST_ROWS][-1]
        return 1.01 * float(max(by_rows, np.unique(self.distance)[:LEAST_VALUES][-1]))


def bandwidths(sides: tuple[Side, Side], values: tuple[Floats, Floats]) -> tuple[float, float]:
    """That of least squared error for the jump, and that for its curvature."""
    running = np.concatenate([-sides[0].distance, sides[1].distance])
    quartiles = np.ptp(np.quantile(running, [0.25, 0.75])) / 1.349
    spread = min(running.std(), quartiles or np.inf)
    least, most = max(side.narrowest for side in sides), 1.01 * float(np.abs(running).max())
    start = float(np.clip(_RULE_OF_THUMB * spread * len(running) ** -0.2, least, most))

    def best(order: int, power: int, pilot: float, caution: float) -> float:
        """For the coefficient of this power. `caution` keeps a bias near zero from counting so."""
        variance = doubt = bias = 0.0
        for sign, side, own in zip((-1, 1), sides, values, strict=True):
            fit, higher = side.solver(order, start), side.solver(order + 1, pilot)
            variance += np.square(fit[power] * side.residuals(own, fit)).sum()
            leaning = (fit[power] @ side.distance ** (order + 1)) * higher[-1]
            bias += sign ** (power + 1) * (leaning @ own)
            doubt += np.square(leaning * side.residuals(own, higher)).sum()
        cost = 2 * (order + 1 - power) * (bias**2 + caution * doubt) + 1e-300
        ratio = (2 * power + 1) * variance / cost
        return float(np.clip(start * ratio ** (1 / (2 * order + 3)), least, most))

    pilot = best(2, 2, best(3, 3, most, 0), 3)
    bandwidth = best(1, 0, pilot, 3)
    return bandwidth, max(pilot, bandwidth)
