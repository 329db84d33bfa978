"""Proximal inference, for straight lines (Miao, Geng and Tchetgen Tchetgen 2018).

If two columns are noisy measures of one hidden confounder, one is an instrument for the other in a
regression that adjusts for it. Every ordered pair gives an equation, and they are summed.
"""

from itertools import combinations

import numpy as np

from latentia.effects.estimators.by_design import checks
from latentia.effects.estimators.covariates import Covariates
from latentia.effects.fit import Fit, UnsupportedError
from latentia.effects.frame import Frame
from latentia.effects.record import DesignCheck, Point, Profile
from latentia.effects.strategy import Proximal
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed
from latentia.stats.influence import LinearEstimate, Ratio
from latentia.stats.intervals import UnboundedRatio, infer


class Measures:
    """The proxies, the treatment and the responses, less what the covariates explain.

    Positions 0 to `count` - 1 are the proxies, scaled to go together; then `x`, and from `y` on the
    responses.
    """

    def __init__(self, frame: Frame, strategy: Proximal) -> None:
        self.frame, self.count = frame, len(strategy.proxies)
        self.x, self.y = self.count, self.count + 1
        blocks = [*map(frame.numbers, strategy.proxies), frame.treatments, frame.responses]
        controls = Covariates(frame, strategy.given).projection
        self.values, self._freedom = (
            controls.residuals(frame.join(blocks)),
            frame.rows - controls.rank,
        )
        proxies = self.values[:, : self.count]
        sizes = np.linalg.norm(proxies, axis=0)
        for name, size, block in zip(strategy.proxies, sizes, blocks, strict=False):
            if size <= 1e-9 * np.linalg.norm(block):
                raise UnsupportedError(f"The proxy {name!r} does not vary by itself. Leave it out.")
        proxies /= sizes
        self.correlations = proxies.T @ proxies
        proxies *= np.linalg.eigh(self.correlations)[1][:, -1]
        self.products = self.values.T @ self.values

    def minor(self, a: int, b: int, c: int, d: int) -> LinearEstimate:
        """cov(a, c) cov(b, d) - cov(a, d) cov(b, c): zero if one cause links (a, b) to (c, d)."""
        s, v = self.products, self.values.T
        terms = s[b, d] * v[a] * v[c] + s[a, c] * v[b] * v[d]
        terms -= s[b, c] * v[a] * v[d] + s[a, d] * v[b] * v[c]
        value = float(s[a, c] * s[b, d] - s[a, d] * s[b, c])
        influence = (terms - 2 * value * self.frame.shares) * (len(terms) / self._freedom) ** 0.5
        return LinearEstimate(value, influence, self._freedom)

    def effect(self, response: int = 0, measure: int | None = None) -> Ratio:
        """With every proxy as the measure of the hidden cause, or with just that one."""
        proxies = range(self.count)
        pairs = [(i, j) for i in proxies for j in proxies if i != j and measure in (None, j)]
        top, bottom = (
            _sum([self.minor(self.x, i, end, j) for i, j in pairs])
            for end in (self.y + response, self.x)
        )
        return Ratio(top, bottom)

    def one_cause(self) -> float:
        """The p-value for one hidden cause being all that links each proxy to the rest."""
        first, *rest = np.argsort(-np.abs(self.correlations).sum(axis=0), kind="stable").tolist()
        # No minor here follows from the others, or their joint test would be singular.
        minors = [self.minor(first, at, self.x, self.y) for at in rest]
        minors += [self.minor(first, a, b, self.x) for a, b in combinations(rest, 2)]
        minors += [self.minor(first, b, rest[0], self.x) for b in rest[1:]]
        return checks.jointly_zero(minors, self.frame.structure)


def _sum(parts: list[LinearEstimate]) -> LinearEstimate:
    influence: Floats = np.sum([part.influence for part in parts], axis=0)
    return LinearEstimate(sum(part.value for part in parts), influence, parts[0].freedom)


def proximal(frame: Frame, strategy: Proximal) -> Fit:
    x, y, named = frame.treatment, frame.outcome, listed(strategy.proxies)
    checks.require_one_contrast(frame, "Proxies")
    measures = Measures(frame, strategy)
    effects = [measures.effect(response) for response in range(frame.contrasted)]
    power = max(checks.deviate(effects[0].denominator, frame.structure), 0) ** 2
    found: tuple[DesignCheck, ...] = (
        checks.strength(power, "What the proxies share apart from " + x),
        checks.tested(
            "one hidden cause",
            measures.one_cause(),
            "The proxies behave as measures of one hidden cause",
            f"The proxies share more than one cause, or some act on {x} or {y} themselves",
        ),
    )
    return Fit(
        f"proximal regression with the proxies {named}",
        {frame.label(0, response): effect for response, effect in enumerate(effects)},
        checks=found,
        profile=_by_proxy(measures, strategy),
        assumptions=(
            f"{named} are noisy measures of the one hidden cause of {x} and {y}. Their errors are "
            f"unrelated, and act on neither.",
            f"The hidden cause acts along straight lines, and {x} has the same effect in everyone.",
        ),
    )


def _by_proxy(measures: Measures, strategy: Proximal) -> Profile:
    points = []
    for at, name in enumerate(strategy.proxies):
        try:
            found = infer(measures.effect(measure=at), measures.frame.structure)
        except UnboundedRatio:
            continue
        points.append(Point(at, found.value, found.interval, name))
    across = "The proxy that stands for the hidden cause"
    return Profile(
        "The effect by each proxy", across, measures.frame.outcome, tuple(points), null=True
    )
