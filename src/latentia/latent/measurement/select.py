"""Which columns measure which latent: by the strict model, or by factor analysis."""

from collections.abc import Iterator

from scipy.special import chdtri

from latentia.latent.constraints.base import Conditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.measurement.efa import dimensions, factor_clusters, parallel_analysis
from latentia.latent.measurement.model import Measurement, price
from latentia.latent.measurement.pure_clusters import (
    Cluster,
    related_columns,
    strict_clusters,
    without_lone_pairs,
)
from latentia.latent.measurement.refine import rebuilt, refined
from latentia.runtime.errors import InputError
from latentia.runtime.progress import Task
from latentia.runtime.wording import counted

# Factors that fit worse than this are no account of the data at all.
HOPELESS_RMSEA = 0.2
# Two columns make a factor only from this correlation. Weaker pairs are found in any survey.
LEAST_PAIR_CORRELATION = 0.4

# Of larger numbers of factors, so many are refined before the search gives up.
_MOST_TRIES = 2

_BLOCKS = "needs several latents behind one cluster"
_PAIRS = "rests on pairs of columns"
_NOTHING_FITS = (
    "analysis finds nothing that fits. If the columns cause each other, try "
    'method="polytree" or lt.discover.'
)


def choose_measurement(
    conditions: SampledConditions, max_latents: int, seed: int, notes: list[str], place: bool
) -> Measurement:
    """The strict model where it fits, and otherwise the best of it and of factor analysis, once
    both allow for impure items. Unless `place`, what the strict model leaves out stays out."""
    related = related_columns(conditions)
    if 2 * sum(map(conditions.is_discrete, related)) > len(related):
        # The strict model's tests are exact ones, which ordinal answers never quite pass.
        return _unless_hopeless(factor_measurement(conditions, None, seed), notes, "")
    strict_notes: list[str] = []
    clusters = strict_clusters(conditions, max_latents, strict_notes)
    strict = Measurement(conditions, sorted(clusters, key=lambda each: each.members), "strict")
    if len(related) < 3 or not (doubt := _doubt(strict, related)):
        notes += strict_notes
        return refined(strict)
    factors = factor_measurement(conditions, None, seed)
    origins = {refined(variant): variant for variant in _strict_variants(strict, related)}
    rivals = [*origins, factors]
    if doubt in (_BLOCKS, _PAIRS):
        # Enough impurities can mimic anything, so against a model that fits only a tidy one counts.
        rivals = rivals[:1] + [rival for rival in rivals[1:] if _is_tidy(rival, strict)]
    best = max(rivals, key=lambda rival: (round(rival.merit, 2), rival is factors))
    holds = not place and not strict.misfit_exceeds(0) and len(strict.nodes) >= len(best.nodes)
    if holds or best.clusters == strict.clusters:
        best = next(iter(origins), best)
    if best is factors:
        if (factors := _unless_hopeless(factors, notes, f"The strict model {doubt}")).clusters:
            notes.append(f"Factor analysis was used, as the strict model {doubt}.")
        return factors
    notes += strict_notes
    best = best if place else refined(origins[best], place=False)
    return _unless_hopeless(best, notes, f"The strict model {doubt}")


def _is_tidy(measurement: Measurement, strict: Measurement) -> bool:
    """Whether it fits as well with no shared noise, and with two pure items for each latent."""
    crossers = {column for _, column in measurement.impurities()}
    return (
        bool(measurement.clusters)
        and not measurement.shared_noise
        and all(len(set(cluster.members) - crossers) >= 2 for cluster in measurement.clusters)
        and measurement.model.chi_square - strict.model.chi_square
        < chdtri(max(measurement.model.df - strict.model.df, 1), 0.05)
    )


def _unless_hopeless(measurement: Measurement, notes: list[str], doubt: str) -> Measurement:
    if not measurement.clusters or not measurement.misfit_exceeds(HOPELESS_RMSEA):
        return measurement
    notes.append(f"{doubt}, and factor {_NOTHING_FITS}" if doubt else f"Factor {_NOTHING_FITS}")
    return Measurement(measurement.conditions, [], measurement.source)


def _doubt(strict: Measurement, related: list[int]) -> str | None:
    if len(strict.members) < len(related):
        return f"places only {len(strict.members)} of the {len(related)} correlated columns"
    if strict.misfit_exceeds(0):
        return "does not fit"
    if any(cluster.latents > 1 for cluster in strict.clusters):
        return _BLOCKS
    if len(strict.clusters) > 2 and any(len(cluster.members) == 2 for cluster in strict.clusters):
        return _PAIRS
    return None


def _strict_variants(strict: Measurement, related: list[int]) -> Iterator[Measurement]:
    """Those that are worth refining. Cross-loadings can pass for a block."""
    variants = [strict]
    if any(cluster.latents > 1 for cluster in strict.clusters):
        singles = strict_clusters(strict.conditions, 1, [])
        variants.append(Measurement(strict.conditions, singles, "strict"))
    for variant in variants:
        # Where every item is a little impure, the tests leave a litter of chance pairs.
        in_pairs = sum(2 for cluster in variant.clusters if len(cluster.members) == 2)
        is_litter = len(related) > 20 and 2 * (len(variant.members) - in_pairs) < len(related)
        if variant.clusters and not (is_litter and variant.misfit_exceeds(0)):
            yield variant


def factor_measurement(conditions: SampledConditions, count: int | None, seed: int) -> Measurement:
    """`count` factors, or as many as parallel analysis finds and a fit demands."""
    related = related_columns(conditions)

    def extract(count: int) -> Measurement:
        clusters = factor_clusters(conditions.correlation, related, count) if count else []
        conditions.trace.append(
            f"Rotating {counted(count, 'factor')} gives {counted(len(clusters), 'cluster')}."
        )
        task.advance()
        return rebuilt(
            Measurement(conditions, [], "factors"), without_lone_pairs(conditions, clusters)
        )

    def solid(measurement: Measurement) -> int:
        return sum(_is_solid(conditions, cluster) for cluster in measurement.clusters)

    if count is not None and 2 * count > len(related):
        raise InputError(
            f"factors={count} needs at least {2 * count} correlated columns, but there are "
            f"{len(related)}. Ask for fewer factors."
        )
    with Task("Factor analysis") as task:
        if count is not None:
            return refined(extract(count), regroup=False)
        if len(related) < 3:
            return extract(0)
        among = conditions.correlation[related][:, related]
        count = parallel_analysis(among, conditions.indicators.rows, seed)
        while solid(chosen := extract(count)) < count:
            count = max(solid(chosen), count - 1 - count // 10)
        chosen = refined(chosen)
        # Parallel analysis finds too few where factors are highly correlated.
        if not chosen.clusters or _misfit(chosen) < max(
            price(chosen.model), 3 * chosen.model.df**0.5
        ):
            return chosen
        more = min(len(related) // 3, max(count + 1, dimensions(among, conditions.indicators.rows)))
        tries = 0
        while more > count and tries < _MOST_TRIES:
            wider = extract(more)
            full = sum(len(cluster.members) >= 3 for cluster in wider.clusters)
            if full == more:
                tries += 1
                if _is_worth(wider := refined(wider), chosen):
                    return wider
            more = min(more - 1, (more + full + 1) // 2)
        return chosen


def _misfit(measurement: Measurement) -> float:
    """The chi-square beyond chance, with what its impurities cost."""
    model = measurement.model
    return measurement.chi_square - model.df + price(model) * len([*measurement.impurities()])


def _is_worth(wider: Measurement, chosen: Measurement) -> bool:
    """On real items a further factor always fits better. It has to remove twice its share of the
    misfit, or half of it all."""
    share = min(0.5, 2 * (len(wider.clusters) / max(len(chosen.clusters), 1) - 1))
    return (
        share > 0 and wider.merit > chosen.merit and _misfit(wider) < (1 - share) * _misfit(chosen)
    )


def _is_solid(conditions: Conditions, cluster: Cluster) -> bool:
    a, b, *more = cluster.members
    return bool(more) or abs(conditions.correlation[a, b]) >= LEAST_PAIR_CORRELATION
