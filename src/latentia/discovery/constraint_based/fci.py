"""FCI's second stage (Spirtes, Glymour and Scheines 2000): separators beyond the neighbours."""

from collections.abc import Iterator

from latentia.discovery.constraint_based.rfci import check_colliders
from latentia.discovery.orientation.colliders import by_stored_sets
from latentia.discovery.orientation.orient import collider_marks
from latentia.discovery.skeleton.state import SearchState


def stages(search: SearchState) -> Iterator[int]:
    yield from search.levels()
    possible_d_sep(search)


def possible_d_sep(search: SearchState) -> None:
    """Try subsets of each edge's possible-d-sep sets, by rising size.

    D-SEP(a, b) holds only ancestors of a and b, and the paths that lead to its members. So only
    subsets of that shape are tried, which RFCI's check makes sound: it leaves true arrowheads.
    """
    check_colliders(search)
    graph = search.neighbourhoods(collider_marks(search, by_stored_sets(search))[0])
    size = 2
    while search.thin(size, graph):
        size += 1
