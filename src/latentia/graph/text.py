"""Our own text for graphs: `A --> C; B o-> C; (Hidden) --> "blood pressure"; [Selected]`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from latentia.graph.edges import Edge
from latentia.runtime.errors import InputError

_GLYPH = r"[-<]-[->]|[-<]-o(?!\w)|(?<!\w)o-[->]|(?<!\w)o-o(?!\w)|->|<-"
_NAME = r'"(?:[^"\\\n]|\\.)*"|\w[\w.]*(?:-(?!o\b)\w[\w.]*)*'
_TOKEN = re.compile(
    rf"(?P<skip>[^\S\n]+|\#[^\n]*)|(?P<end>[;\n])|(?P<glyph>{_GLYPH})|(?P<name>{_NAME})"
    rf"|\((?P<hidden>{_NAME})\)|\[(?P<selected>{_NAME})\]|(?P<stray>.)"
)
_SHORT_GLYPHS = {"->": "-->", "<-": "<--"}
_BARE_NAME = re.compile(r"\w[\w.]*")


@dataclass
class Drawing:
    """What a text states, before it is checked as a graph."""

    nodes: dict[str, None] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)
    selected: set[str] = field(default_factory=set)


def quoted(name: str) -> str:
    """A name as `parse` reads it back."""
    return name if _BARE_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def edge_text(edge: Edge) -> str:
    return f"{quoted(edge[0])} {edge[1]} {quoted(edge[2])}"


def parse(text: str) -> Drawing:
    """Read statements split by ";" or lines. Each is a node, or a chain of nodes and edges."""
    drawing = Drawing()
    previous: str | None = None
    glyph: str | None = None
    for role, word, position in _tokens(text):
        if role == "stray":
            raise _fault(text, position, f"{word!r} is not expected")
        if role in ("glyph", "end") and (glyph or (role == "glyph" and previous is None)):
            raise _fault(text, position, "an edge lacks a node at one end")
        if role == "glyph":
            glyph = _SHORT_GLYPHS.get(word, word)
        elif role == "end":
            previous = None
        elif previous is not None and glyph is None:
            raise _fault(text, position, f"no edge joins {previous!r} to {word!r}")
        else:
            drawing.nodes[word] = None
            if role != "name":
                (drawing.hidden if role == "hidden" else drawing.selected).add(word)
            if previous is not None and glyph:
                drawing.edges.append((previous, glyph, word))
            previous, glyph = word, None
    return drawing


def _tokens(text: str) -> Iterator[tuple[str, str, int]]:
    for match in _TOKEN.finditer(text + "\n"):
        role = str(match.lastgroup)
        word = match[role]
        if role not in ("skip", "stray") and word.startswith('"'):
            try:
                word = json.loads(word, strict=False)
            except ValueError:
                raise _fault(text, match.start(), "a backslash must be doubled") from None
        if role != "skip":
            yield role, word, match.start()


def _fault(text: str, position: int, cause: str) -> InputError:
    line = text.count("\n", 0, position) + 1
    column = position - text.rfind("\n", 0, position)
    return InputError(
        f"Line {line}, column {column} of the graph: {cause}. Write edges as in "
        'A --> B; B <-> C; C o-> "a name with spaces".'
    )
