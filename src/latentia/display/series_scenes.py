"""Pictures of a search with lags: its window, and the summary of that by series."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from latentia.display.scene import Line, Node, Scene
from latentia.graph.lags import series_of, split
from latentia.graph.meanings import meanings
from latentia.runtime.errors import InputError

if TYPE_CHECKING:
    from latentia.discovery.results.discovery import Discovery

VIEWS = ("window", "summary")
# Edges are routed round the pinned nodes, which is slow and unreadable past this size.
WINDOW_NODES, WINDOW_LINES = 60, 150


def series_scene(result: Any, view: str | None) -> Scene:
    """Without a `view`, the window if it can be read."""
    found = getattr(result, "search", result)
    if not (hasattr(found, "confidences") and found.lags):
        raise InputError(f'show="{view}" draws a search of series. Run discover with `lags`.')
    fits = len(found.graph.nodes) <= WINDOW_NODES and len(found.graph.edges) <= WINDOW_LINES
    if view == "window" and not fits:
        raise InputError(
            f"A window is drawn up to {WINDOW_NODES} nodes and {WINDOW_LINES} edges. Use "
            'show="summary", or search fewer series or lags.'
        )
    return _window(found) if fits and view != "summary" else _summary(found)


def _judged(found: "Discovery") -> Scene:
    from latentia.display.search_scene import judged

    graph = found.graph
    lines = [Line(*edge, hint=" ".join(edge)) for edge in graph.edges]
    return judged(Scene({n: Node(n) for n in graph.nodes}, lines, meanings(graph.kind)), found)


def _window(found: "Discovery") -> Scene:
    scene, series = _judged(found), series_of(found.graph.nodes)
    grid = {n: (found.lags - split(n)[1], series.index(split(n)[0])) for n in scene.nodes}
    caption = "Time runs from left to right. A heavier line is a surer link."
    # Among so many crossing lines a label cannot be told to its own.
    lines = [replace(line, label="") for line in scene.lines]
    return replace(scene, lines=lines, grid=grid, captions=(caption, *_warnings(found)))


def _summary(found: "Discovery") -> Scene:
    scene = _judged(found)
    own: dict[str, list[int]] = defaultdict(list)
    alike: dict[tuple[str, str, str], dict[int, Line]] = defaultdict(dict)
    for line in scene.lines:
        if found.stands_for_itself(line.a, line.b):
            # Only <-> can have its later end first, and that reads the same both ways.
            (a, lag), (b, _) = sorted((split(line.a), split(line.b)), key=lambda end: -end[1])
            if a == b:
                own[a].append(lag)
            else:
                alike[a, line.glyph, b][lag] = line
    lines = [
        Line(
            *edge,
            label=_lags(list(by_lag)) + f" from {edge[0]}" * (edge[1] == "<->" and any(by_lag)),
            strength=max(
                (each.strength for each in by_lag.values() if each.strength), default=None
            ),
            standing="firm"
            if any(each.standing == "firm" for each in by_lag.values())
            else "doubted",
            hint="; ".join(each.hint for each in by_lag.values()),
        )
        for edge, by_lag in alike.items()
    ]
    nodes = {
        name: Node(name, detail=f"own {_lags(own[name])}" if name in own else "")
        for name in series_of(found.graph.nodes)
    }
    caption = (
        "Each line speaks of its two series so many steps apart, and lag 0 is within one step. "
        "It leaves open what happens at other lags."
    )
    return replace(scene, nodes=nodes, lines=lines, captions=(caption, *_warnings(found)))


def _lags(lags: list[int]) -> str:
    return f"lag{'s' * (len(lags) > 1)} {', '.join(map(str, sorted(lags)))}"


def _warnings(found: "Discovery") -> tuple[str, ...]:
    return () if found.complete else ("The search was cut short, so some edges may be spare.",)
