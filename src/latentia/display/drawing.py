"""Scenes laid out and rendered by Graphviz."""

import html
import os
import textwrap
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import isqrt
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from latentia.display.legend import (
    INK,
    LOOKS,
    MUTED,
    PAPER,
    Look,
    legend_of,
    line_colour,
    printable,
)
from latentia.display.scene import Line, Scene
from latentia.graph.edges import ARROW, CIRCLE, MARKS, TAIL
from latentia.runtime.extras import require

# A layout cannot be interrupted, and the layered one slows steeply past this size.
LAYERED_NODES, LAYERED_LINES = 80, 130
MAX_NODES, MAX_LINES = 300, 600
MAX_PIXELS = 5000

_ARROWS = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}
_LAYERED = {"nslimit": "10", "mclimit": "2"}
# Not sfdp, which crashes in the wheel's build, since that lacks its triangulation library.
_FORCED = {"mode": "sgd", "overlap": "vpsc", "sep": "+12", "outputorder": "edgesfirst"}
_FONT = "Helvetica"
# In the legend, in points: the width of an average letter, and of the samples left of the text.
_LETTER, _INDENT = 6, 100
_SVG = "{http://www.w3.org/2000/svg}"
# Graphviz keeps global state.
_GRAPHVIZ = threading.Lock()


@dataclass(frozen=True)
class Layout:
    """A scene with positions, as DOT. Sizes are in points."""

    scene: Scene
    dot: str
    width: float
    height: float

    def render(self, format: str, legend: bool = True) -> bytes:
        with _GRAPHVIZ:
            canvas = graphviz().AGraph().from_string(self.dot)
            if legend:
                _add_legend(canvas, self.scene, self.width)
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


def lay_out(scene: Scene) -> Layout:
    """Causes above or left of their effects, whichever fits a page better; if large, by forces."""
    with _GRAPHVIZ:
        if len(scene.nodes) > LAYERED_NODES or len(scene.lines) > LAYERED_LINES:
            return _placed(scene, "neato", **_FORCED)
        tall = _placed(scene, "dot", rankdir="TB", nodesep="0.3", ranksep="0.45", **_LAYERED)
        if _misfit(tall) <= 1:
            return tall
        wide = _placed(scene, "dot", rankdir="LR", nodesep="0.16", ranksep="0.5", **_LAYERED)
        return min(tall, wide, key=_misfit)


def _misfit(layout: Layout) -> float:
    return max(layout.width / 600, layout.height / 900)


def graphviz() -> Any:
    module = require("pygraphviz", extra="plot", purpose="Drawing")
    _load_fonts(module)
    return module


@cache
def _load_fonts(module: Any) -> None:
    """The wheel's fontconfig complains about newer systems' settings, from C, when first used."""
    with Path(os.devnull).open("w") as nowhere, suppress(OSError):
        standard_error = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            module.AGraph().from_string("graph { a }").layout("dot")
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)


def _placed(scene: Scene, program: str, **options: str) -> Layout:
    canvas = graphviz().AGraph(directed=True, strict=False, pad="0.2", bgcolor=PAPER, **options)
    canvas.node_attr.update(fontname=_FONT, fontsize="12", height="0.38", width="0.55")
    canvas.edge_attr.update(fontname=_FONT, fontsize="10", fontcolor=MUTED, arrowsize="0.9")
    canvas.edge_attr["len"] = f"{1.5 + len(scene.lines) / 200:.1f}"
    # Users' names are never identifiers, so that Graphviz cannot read anything into them.
    ids = {key: f"n{i}" for i, key in enumerate(scene.nodes)}
    for key, node in scene.nodes.items():
        label = "\\n".join(_label(text, 26, most=4) for text in (node.label, node.detail) if text)
        canvas.add_node(ids[key], id=ids[key], label=label, **_node_style(LOOKS[node.role]))
    for i, line in enumerate(scene.flowing_lines()):
        slack = line.standing == "missing" or (line.a in scene.row and line.b in scene.row)
        weight = "0" if slack else "1"
        canvas.add_edge(ids[line.a], ids[line.b], id=f"e{i}", weight=weight, **_line_style(line))
    if scene.row:
        canvas.add_subgraph([ids[key] for key in scene.row], rank="same")
    for column in _lone_columns(scene):
        for a, b in pairwise(column):
            canvas.add_edge(ids[a], ids[b], style="invis")
    canvas.layout(program)
    _, _, width, height = map(float, canvas.graph_attr["bb"].split(","))
    return Layout(scene, canvas.to_string(), width, height)


def _lone_columns(scene: Scene) -> list[list[str]]:
    """The nodes without an edge, as a block: in one row they would shrink the whole picture."""
    linked = {end for line in scene.lines for end in (line.a, line.b)}
    lone = [key for key in scene.nodes if key not in linked]
    height = isqrt(len(lone)) + 1
    return [lone[start : start + height] for start in range(0, len(lone), height)]


def _node_style(look: Look) -> dict[str, str]:
    style = "filled" + ",rounded" * (look.shape == "box") + ",dashed" * look.dashed
    margin = "0.13,0.06" if look.shape in ("box", "note") else "0.05,0.06"
    colours = {"fillcolor": look.fill, "color": look.border, "fontcolor": look.text}
    return {"shape": look.shape, "style": style, "margin": margin, **colours}


def _line_style(line: Line) -> dict[str, str]:
    tail, head = (_ARROWS[mark] for mark in MARKS[line.glyph])
    style = {
        "dir": "both",
        "arrowtail": tail,
        "arrowhead": head,
        "color": line_colour(line),
        "penwidth": f"{1.2 if line.strength is None else 0.6 + 1.1 * line.strength:.2f}",
        "style": "solid" if line.standing == "firm" else "dashed",
    }
    return style | ({"label": f" {_label(line.label, 30)} "} if line.label else {})


def _label(text: str, width: int, most: int | None = None, end: str = "\\n") -> str:
    """Wrapped text in which Graphviz finds no markup, entity or escape."""
    lines = textwrap.wrap(
        printable(text), width, max_lines=most, placeholder="…", break_on_hyphens=False
    )
    return end.join(html.escape(line).replace("\\", "\\\\") for line in lines) or " "


def _add_legend(canvas: Any, scene: Scene, graph_width: float) -> None:
    """Pin the legend and the captions under the laid-out graph."""
    legend = legend_of(scene)
    entries = [line.label for line in legend.lines] + [look.meaning for look in legend.looks]
    needs = [_INDENT + _LETTER * len(entry) for entry in entries]
    needs += [_LETTER * len(caption) for caption in scene.captions]
    sheet = _Sheet(canvas, min(max(needs, default=0), 540), graph_width)
    for line in legend.lines:
        y = sheet.write(line.label, indent=_INDENT)
        ends = [sheet.pin(x, y, label=end, width=0.24) for x, end in ((8, "A"), (84, "B"))]
        style = _line_style(replace(line, label=""))
        style |= {"arrowsize": f"{0.9 * sheet.scale}", "penwidth": f"{1.2 * sheet.scale}"}
        canvas.add_edge(*ends, **style)
    for look in legend.looks:
        y = sheet.write(look.meaning, indent=_INDENT)
        sheet.pin(46, y, label=" ", width=0.5, **_node_style(look))
    for caption in scene.captions:
        sheet.write(caption, indent=0, colour=MUTED)
    canvas.graph_attr.update(bb="", splines="line")


class _Sheet:
    """The space under the graph, filled from the top. Its points grow with a large graph."""

    def __init__(self, canvas: Any, width: float, graph_width: float) -> None:
        self.canvas, self.width = canvas, width
        self.scale = max(1.0, graph_width / 900)
        self.left = (graph_width / self.scale - width) / 2
        self.top = -22.0

    def pin(self, x: float, y: float, *, width: float, height: float = 0.2, **style: str) -> str:
        name = f"legend{self.canvas.number_of_nodes()}"
        self.canvas.add_node(
            name,
            pos=f"{(self.left + x) * self.scale},{y * self.scale}",
            width=width * self.scale,
            height=height * self.scale,
            fontsize=11 * self.scale,
            fixedsize="shape",
            **({"shape": "plaintext", "fontcolor": INK} | style | {"margin": "0"}),
        )
        return name

    def write(self, text: str, indent: float, colour: str = INK) -> float:
        """Add left-aligned text, and return the height of its first line."""
        room = self.width - indent
        label = _label(text, int(room / _LETTER), end="\\l") + "\\l"
        height = 13.5 * label.count("\\l")
        x, y = indent + room / 2, self.top - height / 2
        self.pin(x, y, label=label, width=room / 72, height=height / 72, fontcolor=colour)
        first = self.top - 6.75
        self.top -= height + 7
        return first
