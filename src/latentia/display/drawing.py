"""Scenes laid out and rendered by Graphviz."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import isqrt
from pathlib import Path
from tempfile import gettempdir
from typing import Any
from xml.etree import ElementTree

from latentia.display.attributes import label_text, line_style, node_style
from latentia.display.legend import LOOKS, MUTED, PAPER, printable
from latentia.display.legend_sheet import add_legend
from latentia.display.scene import Scene
from latentia.runtime.errors import InputError
from latentia.runtime.extras import require

# A layout cannot be interrupted, and the layered one slows steeply past this size.
LAYERED_NODES, LAYERED_LINES = 80, 130
MAX_NODES, MAX_LINES = 300, 600
MAX_PIXELS = 5000

_LAYERED = {"nslimit": "10", "mclimit": "2"}
# Not sfdp, which crashes in the wheel's build, since that lacks its triangulation library.
_FORCED = {"mode": "sgd", "overlap": "vpsc", "sep": "+12", "outputorder": "edgesfirst"}
_FONT = "Helvetica"
_SVG = "{http://www.w3.org/2000/svg}"
# Graphviz keeps global state.
_GRAPHVIZ = threading.Lock()


@contextmanager
def _using_graphviz() -> Iterator[None]:
    """Graphviz passes its own text through temporary files, and calls one cut short invalid."""
    try:
        with _GRAPHVIZ:
            yield
    except (OSError, graphviz().DotError) as error:
        raise InputError(
            f"Cannot draw: Graphviz could not use {gettempdir()}. Make room there."
        ) from error


@dataclass(frozen=True)
class PlacedScene:
    """A scene with positions, as DOT. Sizes are in points."""

    scene: Scene
    dot: str
    width: float
    height: float

    def render(self, format: str, legend: bool = True) -> bytes:
        with _using_graphviz():
            canvas = graphviz().AGraph().from_string(self.dot)
            if legend:
                add_legend(canvas, self.scene, self.width)
            if format == "png":
                dpi = min(160, 72 * MAX_PIXELS / max(self.width, self.height, 1))
                canvas.graph_attr["dpi"] = f"{dpi:.0f}"
            canvas.has_layout = True
            return bytes(canvas.draw(format=format))

    def svg(self, legend: bool = True) -> str:
        """An <svg> element with no ids, so that several can share a page."""
        root = ElementTree.fromstring(self.render("svg", legend))
        hints = {f"n{i}": node.label for i, node in enumerate(self.scene.nodes.values())}
        hints |= {f"e{i}": line.hint for i, line in enumerate(self.scene.lines)}
        for element in list(root.iter()):
            hint = hints.get(element.attrib.pop("id", ""))
            for title in element.findall(f"{_SVG}title"):
                title.text = printable(hint or "")
                if not hint:
                    element.remove(title)
            element.tag = element.tag.removeprefix(_SVG)
        root.set("xmlns", _SVG[1:-1])
        return ElementTree.tostring(root, encoding="unicode")


def lay_out(scene: Scene) -> PlacedScene:
    """Causes above or left of their effects, whichever fits a page better; if large, by forces."""
    with _using_graphviz():
        if scene.grid:
            return _placed(scene, "neato", splines="true", esep="+6", sep="+8")
        if len(scene.nodes) > LAYERED_NODES or len(scene.lines) > LAYERED_LINES:
            return _placed(scene, "neato", **_FORCED)
        tall = _placed(scene, "dot", rankdir="TB", nodesep="0.3", ranksep="0.45", **_LAYERED)
        if _misfit(tall) <= 1:
            return tall
        wide = _placed(scene, "dot", rankdir="LR", nodesep="0.16", ranksep="0.5", **_LAYERED)
        return min(tall, wide, key=_misfit)


def _misfit(layout: PlacedScene) -> float:
    return max(layout.width / 600, layout.height / 900)


def graphviz() -> Any:
    module = require("pygraphviz", extra="plot", purpose="Drawing")
    _load_fonts(module)
    return module


@cache
def _load_fonts(module: Any) -> None:
    """The wheel's fontconfig complains about newer systems' settings, from C, when first used."""
    with Path(os.devnull).open("w") as nowhere, suppress(OSError, module.DotError):
        standard_error = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            module.AGraph().from_string("graph { a }").layout("dot")
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)


def _placed(scene: Scene, program: str, **options: str) -> PlacedScene:
    canvas = graphviz().AGraph(directed=True, strict=False, pad="0.2", bgcolor=PAPER, **options)
    canvas.node_attr.update(fontname=_FONT, fontsize="12", height="0.38", width="0.55")
    canvas.edge_attr.update(fontname=_FONT, fontsize="10", fontcolor=MUTED, arrowsize="0.9")
    canvas.edge_attr["len"] = f"{1.5 + len(scene.lines) / 200:.1f}"
    # Users' names are never identifiers, so that Graphviz cannot read anything into them.
    ids = {key: f"n{i}" for i, key in enumerate(scene.nodes)}
    for key, node in scene.nodes.items():
        label = "\\n".join(
            label_text(text, 26, most=4) for text in (node.label, node.detail) if text
        )
        canvas.add_node(ids[key], id=ids[key], label=label, **node_style(LOOKS[node.role]))
    for key, place in _pinned(scene).items():
        canvas.get_node(ids[key]).attr["pos"] = place
    for i, line in enumerate(scene.flowing_lines()):
        slack = line.standing == "missing" or (line.a in scene.row and line.b in scene.row)
        weight = "0" if slack else "1"
        style = line_style(line) | ({"constraint": "false"} if line.aside else {})
        canvas.add_edge(ids[line.a], ids[line.b], id=f"e{i}", weight=weight, **style)
    if scene.row:
        canvas.add_subgraph([ids[key] for key in scene.row], rank="same")
    for column in () if scene.grid else _lone_columns(scene):
        for a, b in pairwise(column):
            canvas.add_edge(ids[a], ids[b], style="invis")
    canvas.layout(program)
    _, _, width, height = map(float, canvas.graph_attr["bb"].split(","))
    return PlacedScene(scene, canvas.to_string(), width, height)


def _pinned(scene: Scene) -> dict[str, str]:
    """Places in inches, far enough apart for the longest name."""
    across = 1.5 + 0.09 * min(
        max((len(node.label) for node in scene.nodes.values()), default=0), 26
    )
    cells = ((key, *scene.grid[key]) for key in scene.nodes if key in scene.grid)
    return {key: f"{column * across:.2f},{-row * 0.95:.2f}!" for key, column, row in cells}


def _lone_columns(scene: Scene) -> list[list[str]]:
    """The nodes without an edge, as a block: in one row they would shrink the whole picture."""
    linked = {end for line in scene.lines for end in (line.a, line.b)}
    lone = [key for key in scene.nodes if key not in linked]
    height = isqrt(len(lone)) + 1
    return [lone[start : start + height] for start in range(0, len(lone), height)]
