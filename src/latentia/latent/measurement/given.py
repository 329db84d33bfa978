"""The clusters that a user names."""

from collections.abc import Iterable, Mapping

from latentia.latent.constraints.base import Conditions
from latentia.latent.measurement.model import Measurement
from latentia.latent.measurement.pure_clusters import Cluster
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.names import Names, as_names

GivenClusters = Mapping[str, Names] | Iterable[Names]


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
