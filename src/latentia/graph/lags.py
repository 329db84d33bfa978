"""Nodes that stand for a series some steps back: `x`, `x[-1]`, `x[-2]`."""

import re
from collections.abc import Iterable, Iterator

from latentia.graph.edges import Edge
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError

_LAGGED = re.compile(r"(.+)\[-([1-9]\d{0,5})\]", re.DOTALL)


def lagged(node: str, steps: int) -> str:
    """The same series, so many steps earlier."""
    series, lag = split(node)
    return f"{series}[-{lag + steps}]" if lag + steps else series


def split(node: str) -> tuple[str, int]:
    """A node's series and its lag."""
    match = _LAGGED.fullmatch(node)
    return (match[1], int(match[2])) if match else (node, 0)


def series_of(nodes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(split(node)[0] for node in nodes))


def longest_lag(nodes: Iterable[str]) -> int:
    return max((split(node)[1] for node in nodes), default=0)


def window_nodes(series: Iterable[str], lags: int) -> list[str]:
    return [lagged(name, lag) for name in series for lag in range(lags + 1)]


def copies(a: str, b: str, lags: int) -> Iterator[tuple[str, str]]:
    """The pair at every place of a window where it fits, the newest first."""
    newest, oldest = sorted((split(a)[1], split(b)[1]))
    return ((lagged(a, k), lagged(b, k)) for k in range(-newest, lags - oldest + 1))


def newest_edges(process: Graph) -> list[Edge]:
    """Each edge of a process once, ending in the present."""
    edges: dict[Edge, None] = {}
    for a, glyph, b in process.edges:
        if glyph == "-->" and split(a)[1] < split(b)[1]:
            raise InputError(f"{a} --> {b} points back in time. Turn it round, or move the lag.")
        shift = -min(split(a)[1], split(b)[1])
        edges[lagged(a, shift), glyph, lagged(b, shift)] = None
    return list(edges)


def unrolled(process: Graph, lags: int, measured_lags: int | None = None) -> Graph:
    """A DAG's or ADMG's edges repeated over `lags` steps. Nodes past `measured_lags` are hidden."""
    if process.kind not in ("dag", "admg") or process.selected:
        raise InputError("A process over time must be a DAG or ADMG without selection nodes.")
    edges = [
        (early, glyph, late)
        for a, glyph, b in newest_edges(process)
        for early, late in copies(a, b, lags)
    ]
    nodes, hidden = window_nodes(series_of(process.nodes), lags), series_of(process.hidden)
    last = lags if measured_lags is None else measured_lags
    unseen = [node for node in nodes if split(node)[0] in hidden or split(node)[1] > last]
    return Graph(edges, nodes=nodes, hidden=unseen, kind=process.kind)
