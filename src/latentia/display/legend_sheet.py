"""The legend inside a picture file. A report sets its legend as text instead."""

from dataclasses import replace
from typing import Any

from latentia.display.attributes import label_text, line_style, node_style
from latentia.display.legend import INK, MUTED, legend_of
from latentia.display.scene import Scene

# In points: the width of an average letter, of the samples left of the text, and of the whole.
_LETTER, _INDENT, _WIDEST = 6, 100, 540


def add_legend(canvas: Any, scene: Scene, graph_width: float) -> None:
    """Pin the legend and the captions under the laid-out graph."""
    legend = legend_of(scene)
    entries = [line.label for line in legend.lines] + [look.meaning for look in legend.looks]
    needs = [_INDENT + _LETTER * len(entry) for entry in entries]
    needs += [_LETTER * len(caption) for caption in scene.captions]
    sheet = _Sheet(canvas, min(max(needs, default=0), _WIDEST), graph_width)
    for line in legend.lines:
        y = sheet.write(line.label, indent=_INDENT)
        ends = [sheet.pin(x, y, label=end, width=0.24) for x, end in ((8, "A"), (84, "B"))]
        style = line_style(replace(line, label=""))
        style |= {"arrowsize": f"{0.9 * sheet.scale}", "penwidth": f"{1.2 * sheet.scale}"}
        canvas.add_edge(*ends, **style)
    for look in legend.looks:
        y = sheet.write(look.meaning, indent=_INDENT)
        sheet.pin(46, y, label=" ", width=0.5, **node_style(look))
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

    def pin(self, x: float, y: float, *, width: float, height: float = 0.2, **style: Any) -> str:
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
        label = label_text(text, int(room / _LETTER), end="\\l") + "\\l"
        height = 13.5 * label.count("\\l")
        x, y = indent + room / 2, self.top - height / 2
        self.pin(x, y, label=label, width=room / 72, height=height / 72, fontcolor=colour)
        first = self.top - 6.75
        self.top -= height + 7
        return first
