"""What marks and shapes mean, in words for a newcomer, and how they look."""

import re
from dataclasses import dataclass

from latentia.display.scene import Line, Role, Scene

INK, MUTED, RUST, PAPER = "#1f2933", "#5f6b76", "#b4532a", "#ffffff"
LINE, RED = "#46525e", "#c62828"


@dataclass(frozen=True)
class Look:
    meaning: str
    fill: str
    border: str
    text: str = INK
    shape: str = "box"
    dashed: bool = False


LOOKS: dict[Role, Look] = {
    "plain": Look("", "#f5f7f9", "#9aa5b1"),
    "treatment": Look("the treatment", "#1f5f99", "#1f5f99", PAPER),
    "outcome": Look("the outcome", "#fbdf9d", "#b07d10"),
    "target": Look("a target of the search", "#1f5f99", "#1f5f99", PAPER),
    "adjusted": Look("adjusted for", "#d9efe3", "#2f7d57"),
    "blamed": Look("a root cause", RUST, RUST, PAPER),
    "misfit": Look("its kernel does not fit the rows", "#f7ddd1", RUST),
    "hidden": Look("hidden: not measured", "#f1ebf8", "#6b4c9a", shape="ellipse", dashed=True),
    "selected": Look("the rows were selected on it", "#e4e7eb", LINE, shape="hexagon"),
    "formula": Look("a formula over atoms", PAPER, "#2f7d57", shape="note"),
}

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_MISSING = "dependent in the data, though the graph says not"


@dataclass(frozen=True)
class Legend:
    """The entries that one scene needs. Each sample line is labelled with its meaning."""

    lines: list[Line]
    looks: list[Look]


def printable(text: str) -> str:
    """Without the control characters that SVG cannot hold."""
    return _UNPRINTABLE.sub(" ", text)


def line_colour(line: Line) -> str:
    return RED if line.standing == "missing" else RUST if line.glyph == "<->" else LINE


def legend_of(scene: Scene) -> Legend:
    glyphs = {line.glyph for line in scene.lines if line.standing != "missing"}
    standings = {line.standing for line in scene.lines}
    roles = {node.role for node in scene.nodes.values()} - {"plain"}
    samples = [
        Line("A", glyph, "B", meaning.format(a="A", b="B"))
        for glyph, meaning in scene.meanings.items()
        if glyph in glyphs
    ]
    special = [
        Line("A", "---", "B", scene.doubt, standing="doubted"),
        Line("A", "---", "B", _MISSING, standing="missing"),
    ]
    samples += [line for line in special if line.standing in standings]
    return Legend(samples, [look for role, look in LOOKS.items() if role in roles])
