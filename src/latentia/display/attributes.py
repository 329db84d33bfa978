"""Nodes, lines and text as Graphviz attributes."""

import html
import textwrap
from typing import Any

from latentia.display.legend import Look, line_colour, printable
from latentia.display.scene import Line
from latentia.graph.edges import ARROW, CIRCLE, MARKS, TAIL

_ARROWS = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}


def node_style(look: Look) -> dict[str, Any]:
    style = "filled" + ",rounded" * (look.shape == "box") + ",dashed" * look.dashed
    margin = "0.13,0.06" if look.shape in ("box", "note") else "0.05,0.06"
    colours = {"fillcolor": look.fill, "color": look.border, "fontcolor": look.text}
    return {"shape": look.shape, "style": style, "margin": margin, **colours}


def line_style(line: Line) -> dict[str, str]:
    tail, head = (_ARROWS[mark] for mark in MARKS[line.glyph])
    style = {
        "dir": "both",
        "arrowtail": tail,
        "arrowhead": head,
        "color": line_colour(line),
        "penwidth": f"{1.2 if line.strength is None else 0.6 + 1.1 * line.strength:.2f}",
        "style": "solid" if line.standing == "firm" else "dashed",
    }
    return style | ({"label": f" {label_text(line.label, 30)} "} if line.label else {})


def label_text(text: str, width: int, most: int | None = None, end: str = "\\n") -> str:
    """Wrapped text in which Graphviz finds no markup, entity or escape."""
    lines = textwrap.wrap(
        printable(text), width, max_lines=most, placeholder="…", break_on_hyphens=False
    )
    return end.join(html.escape(line).replace("\\", "\\\\") for line in lines) or " "
