"""What marks and shapes mean, in words for a newcomer, and how they look."""

from dataclasses import dataclass

from latentia.display.scene import Role, Scene

INK, MUTED, RUST, PAPER = "#1f2933", "#5f6b76", "#b4532a", "#ffffff"
LINE = "#46525e"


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
    "treatment": Look("The treatment", "#1f5f99", "#1f5f99", PAPER),
    "outcome": Look("The outcome", "#fbdf9d", "#b07d10"),
    "target": Look("A target of the search", "#1f5f99", "#1f5f99", PAPER),
    "adjusted": Look("Adjusted for", "#d9efe3", "#2f7d57"),
    "hidden": Look("Hidden: not measured", "#f1ebf8", "#6b4c9a", shape="ellipse", dashed=True),
    "selected": Look("The rows were selected on it", "#e4e7eb", LINE, shape="hexagon"),
    "formula": Look("A formula over atoms", PAPER, "#2f7d57", shape="note"),
}

_KNOWN = {
    "-->": "A is a direct cause of B",
    "<->": "Something hidden causes both A and B",
    "---": "One causes the other; the direction is not known",
}
_ANCESTRAL = {
    "-->": "A causes B, directly or through something not shown",
    "o->": "A causes B, or something hidden causes both; B does not cause A",
    "o-o": "A causes B, B causes A, or something hidden causes both",
    "<->": "Something hidden causes both; neither causes the other",
    "--o": "A causes B, or A affects which rows were sampled",
    "---": "Both affect which rows were sampled",
}


@dataclass(frozen=True)
class Legend:
    """The entries that one scene needs: (glyph, meaning, doubted) for lines, then looks."""

    lines: list[tuple[str, str, bool]]
    looks: list[Look]


def meanings_of(kind: str) -> dict[str, str]:
    return _ANCESTRAL if kind in ("mag", "pag") else _KNOWN


def line_colour(glyph: str) -> str:
    return RUST if glyph == "<->" else LINE


def legend_of(scene: Scene) -> Legend:
    glyphs = {line.glyph for line in scene.lines}
    roles = {node.role for node in scene.nodes.values()} - {"plain"}
    lines = [
        (glyph, meaning, False) for glyph, meaning in scene.meanings.items() if glyph in glyphs
    ]
    if any(line.doubted for line in scene.lines):
        lines.append(("---", scene.doubt, True))
    return Legend(lines, [look for role, look in LOOKS.items() if role in roles])
