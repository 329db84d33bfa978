"""Iterative causal discovery (Rohekar, Nisimov, Gurwicz and Novik 2021)."""

from collections.abc import Iterator

from latentia.discovery.orientation.colliders import by_stored_sets
from latentia.discovery.orientation.orient import arrowheads
from latentia.discovery.skeleton.state import SearchState
from latentia.graph.orientation.marks import Marks


def rounds(search: SearchState) -> Iterator[int]:
    """Round r tries the sets of r nodes that reach no further than r steps from an edge's end.

    A round that removes nothing is no reason to stop; one without candidates is.
    """
    skeleton = search.skeleton
    if skeleton.order < 0:
        search.thin_marginally()
        yield 0
    oriented, graph = None, None
    while True:
        size = skeleton.order + 1
        if size == 1 and not search.exact:
            # Single neighbours need no marks, and the graph is at its densest.
            graph = search.neighbourhoods()
        elif graph is None or oriented != len(skeleton.pairs):
            oriented, graph = len(skeleton.pairs), search.neighbourhoods(current_marks(search))
        if not search.thin(size, graph):
            return
        skeleton.order = size
        yield size


def current_marks(search: SearchState) -> Marks:
    return arrowheads(search, by_stored_sets(search))[0]
