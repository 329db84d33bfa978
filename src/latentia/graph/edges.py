"""Marks, and the three-character glyphs that spell an edge's two marks."""

from collections.abc import Sequence

TAIL, ARROW, CIRCLE = 1, 2, 3

Edge = tuple[str, str, str]
# For each node, its edges as (other node, mark at this node, mark at the other).
Links = Sequence[Sequence[tuple[int, int, int]]]

_LEFT = {TAIL: "-", ARROW: "<", CIRCLE: "o"}
_RIGHT = {TAIL: "-", ARROW: ">", CIRCLE: "o"}

GLYPHS = {(left, right): f"{_LEFT[left]}-{_RIGHT[right]}" for left in _LEFT for right in _RIGHT}
MARKS = {glyph: marks for marks, glyph in GLYPHS.items()}
MARK_NAMES = {TAIL: "tail", ARROW: "arrow", CIRCLE: "circle"}

_MIRRORED = {"<--": "-->", "<-o": "o->", "o--": "--o"}


def spelled(a: str, at_a: int, at_b: int, b: str) -> Edge:
    """The one spelling of an edge: pointing right, or in name order where it is symmetric."""
    glyph = GLYPHS[at_a, at_b]
    if glyph in _MIRRORED:
        return b, _MIRRORED[glyph], a
    return (b, glyph, a) if at_a == at_b and b < a else (a, glyph, b)


def edges_of(names: Sequence[str], links: Links) -> list[Edge]:
    return [
        (names[a], GLYPHS[near, far], names[b])
        for a, row in enumerate(links)
        for b, near, far in row
        if a < b
    ]
