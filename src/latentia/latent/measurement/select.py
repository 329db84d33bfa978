"""Which columns measure which latent: by the strict model, by factor analysis, or as given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from latentia.latent.constraints.base import Conditions
from latentia.latent.constraints.sample import SampledConditions
from latentia.latent.draft import Draft
from latentia.latent.measurement.efa import factor_clusters, parallel_analysis
from latentia.latent.measurement.pure_clusters import (
    Cluster,
    related_columns,
    strict_clusters,
    without_lone_pairs,
)
from latentia.latent.measurement.surrogates import add_cluster
from latentia.latent.sem.fit import LinearModel, fit_linear
from latentia.latent.sem.fit_indices import CLOSE_RMSEA, POOR_RMSEA
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.names import Names, as_names
from latentia.runtime.wording import counted

GivenClusters = Mapping[str, Names] | Iterable[Names]

# The strict model must place this share of the correlated columns to beat factors that fit.
WIDE_COVERAGE = 0.8
# Factors that fit worse than this are no account of the data at all.
HOPELESS_RMSEA = 0.2
# Two columns make a factor only from this correlation. Weaker pairs are found in any survey.
LEAST_PAIR_CORRELATION = 0.4

_COARSE = "is not made for answers on a few levels"
_NOTHING_FITS = (
    "factor analysis finds nothing that fits. If the columns cause each other, try "
    'method="polytree" or lt.discover.'
)


@dataclass(frozen=True, eq=False)
class Measurement:
    """Clusters, and where they came from: "strict", "factors" or "given"."""

    conditions: Conditions
    clusters: Sequence[Cluster]
    source: str

    @property
    def members(self) -> list[int]:
        return [member for cluster in self.clusters for member in cluster.members]

    @cached_property
    def model(self) -> LinearModel:
        """The confirmatory factor model, in which latents correlate freely."""
        conditions = self.conditions
        assert isinstance(conditions, SampledConditions)
        draft = Draft(len(conditions.names))
        for cluster in self.clusters:
            add_cluster(conditions, draft, cluster)
        draft.join_all(draft.hidden)
        rows = conditions.indicators.rows
        return fit_linear(conditions.correlation, rows, draft.edges, draft.markers)

    def misfit_exceeds(self, rmsea: float) -> bool:
        return not self.clusters or self.model.fit.exceeds(rmsea, self.conditions.alpha)


def choose_measurement(
    conditions: SampledConditions, max_latents: int, seed: int, notes: list[str]
) -> Measurement:
    """The strict model where it fits, and otherwise factor analysis, unless that fits worse."""
    related = related_columns(conditions)
    strict_notes: list[str] = []
    clusters = strict_clusters(conditions, max_latents, strict_notes)
    strict = Measurement(conditions, clusters, "strict")
    if len(related) >= 3 and (doubt := _doubt(conditions, strict, related)):
        factors = factor_measurement(conditions, None, seed)
        if not _beats(strict, factors, related, doubt):
            if factors.misfit_exceeds(HOPELESS_RMSEA):
                notes.append(f"The strict model {doubt}, and {_NOTHING_FITS}")
                return Measurement(conditions, [], "strict")
            notes.append(f"Factor analysis was used, as the strict model {doubt}.")
            return factors
    notes += strict_notes
    return strict


def _doubt(conditions: SampledConditions, strict: Measurement, related: list[int]) -> str | None:
    if 2 * sum(map(conditions.is_discrete, related)) > len(related):
        return _COARSE
    if len(strict.members) < len(related):
        return f"places only {len(strict.members)} of the {len(related)} correlated columns"
    if strict.misfit_exceeds(0):
        return "does not fit"
    if any(cluster.latents > 1 for cluster in strict.clusters):
        return "needs several latents behind one cluster"
    return None


def _beats(strict: Measurement, factors: Measurement, related: list[int], doubt: str) -> bool:
    """Whether a doubted strict model is still the better one."""
    coverage = len(strict.members) / len(related)
    if coverage < 0.5 or strict.misfit_exceeds(POOR_RMSEA):
        return False
    # Leaving columns out is an easy way to fit, so a narrow model needs a worse rival.
    if factors.misfit_exceeds(POOR_RMSEA if coverage >= WIDE_COVERAGE else 1.5 * POOR_RMSEA):
        return True
    fits = strict.model.fit.p_value >= strict.conditions.alpha / 10
    if doubt == _COARSE or coverage < WIDE_COVERAGE or not fits:
        return False
    placed = set(strict.members)
    groups = {tuple(m for m in cluster.members if m in placed) for cluster in factors.clusters}
    # Parallel analysis merges latents that are highly correlated, which tests can tell apart.
    finer = sum(cluster.latents for cluster in strict.clusters) > len(factors.clusters)
    agree = groups == {cluster.members for cluster in strict.clusters}
    return agree or (finer and factors.misfit_exceeds(0))


def factor_measurement(conditions: SampledConditions, count: int | None, seed: int) -> Measurement:
    """`count` factors, or as many as parallel analysis finds and a fit demands."""
    related = related_columns(conditions)

    def extract(count: int) -> Measurement:
        clusters = factor_clusters(conditions.correlation, related, count) if count else []
        conditions.trace.append(
            f"Rotating {counted(count, 'factor')} gives {counted(len(clusters), 'cluster')}."
        )
        return Measurement(conditions, without_lone_pairs(conditions, clusters), "factors")

    if count is not None:
        if 2 * count > len(related):
            raise InputError(
                f"factors={count} needs at least {2 * count} correlated columns, but there are "
                f"{len(related)}. Ask for fewer factors."
            )
        return extract(count)
    if len(related) < 3:
        return extract(0)
    among = conditions.correlation[related][:, related]
    count = parallel_analysis(among, conditions.indicators.rows, seed)
    chosen = extract(count)
    while sum(_is_solid(conditions, cluster) for cluster in chosen.clusters) < count:
        chosen = extract(count := count - 1)
    # Parallel analysis finds too few where factors are highly correlated.
    for more in range(count + 1, len(related) // 3 + 1):
        if not count or not chosen.misfit_exceeds(CLOSE_RMSEA):
            break
        wider = extract(more)
        if sum(len(cluster.members) >= 3 for cluster in wider.clusters) < more:
            break
        if wider.model.fit.rmsea < chosen.model.fit.rmsea / 2:
            chosen = wider
    return chosen


def _is_solid(conditions: Conditions, cluster: Cluster) -> bool:
    a, b, *more = cluster.members
    return bool(more) or abs(conditions.correlation[a, b]) >= LEAST_PAIR_CORRELATION


def given_measurement(
    conditions: Conditions, given: GivenClusters, left_out: Mapping[str, str]
) -> Measurement:
    if not isinstance(given, Iterable) or not (groups := _named_groups(given)):
        raise InputError(f"clusters must name groups of columns, as in {_EXAMPLE}.")
    names, seen, clusters = conditions.names, set(), []
    for name, members in groups:
        if name in names or name in left_out:
            raise InputError(f"The cluster {name!r} has the name of a column. Give it another.")
        for member in members:
            if member in left_out:
                raise InputError(
                    f"Column {member!r} is in a cluster, but was left out: {left_out[member]}."
                )
            if member not in names:
                raise unknown_name("column", member, sorted(names))
            if member in seen:
                raise InputError(f"Column {member!r} is named twice in clusters. Name it once.")
            seen.add(member)
        if len(members) < 2:
            raise InputError(
                f"The cluster {name or list(members)!r} has fewer than two columns, so its latent "
                f"cannot be told from noise. Give each two or more, as in {_EXAMPLE}."
            )
        clusters.append(Cluster(tuple(sorted(map(names.index, members))), name=name))
    return Measurement(conditions, sorted(clusters, key=lambda c: c.members), "given")


_EXAMPLE = 'clusters={"speed": ["x7", "x8", "x9"], ...}'


def _named_groups(given: GivenClusters) -> list[tuple[str | None, tuple[str, ...]]]:
    if isinstance(given, Mapping):
        return [(str(name), as_names(members)) for name, members in given.items()]
    return [(None, as_names(members)) for members in given]
