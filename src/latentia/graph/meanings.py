"""What each edge says, in words for someone who has never seen such a graph."""

_ANCESTRAL = {
    "-->": "{a} causes {b}, directly or through other things",
    "o->": "{b} does not cause {a}; either {a} causes {b}, or they share a hidden cause",
    "<->": "neither causes the other; they share a hidden cause",
    "o-o": "they are linked, but the data cannot say how",
    "--o": "{a} causes {b}, or acts on which rows were selected",
    "---": "they are linked by the way that rows were selected",
}
_DIRECT = {
    "-->": "{a} is a direct cause of {b}",
    "<->": "{a} and {b} share a hidden cause",
    "---": "one is a direct cause of the other, but the data cannot say which",
}


def meanings(kind: str) -> dict[str, str]:
    """For each glyph, a sentence with {a} and {b} for the edge's two ends."""
    return _ANCESTRAL if kind in ("mag", "pag") else _DIRECT
