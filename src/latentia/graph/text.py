"""Our own text for graphs: `A --> C; B o-> C; (Hidden) --> "blood pressure"; [Selected]`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from latentia.graph.edges import GLYPHS, MARKS, Edge
from latentia.runtime.errors import InputError

_GLYPH = r"[-<]-[->]|[-<]-o(?!\w)|(?<!\w)o-[->]|(?<!\w)o-o(?!\w)|->|<-"
_NAME = r'"(?:[^"\\\n]|\\.)*"|\w[\w.]*(?:-(?!o\b)\w[\w.]*)*(?:\[-\d+\])?'
_TOKEN = re.compile(
    rf"(?P<skip>[^\S\n]+|\#[^\n]*)|(?P<end>[;\n])|(?P<glyph>{_GLYPH})|(?P<name>{_NAME})"
    rf"|\((?P<hidden>{_NAME})\)|\[(?P<selected>{_NAME})\]"
    rf"|\{{(?P<leaning>[-<o]-[->o])\}}|(?P<stray>.)"
)
_SHORT_GLYPHS = {"->": "-->", "<-": "<--"}
_BARE_NAME = re.compile(r"\w[\w.]*(?:\[-\d+\])?")


@dataclass
class Drawing:
    """What a text states, before it is checked as a graph."""

    nodes: dict[str, None] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)
    selected: set[str] = field(default_factory=set)
    leanings: list[Edge] = field(default_factory=list)


def quoted(name: str) -> str:
    """A name as `parse` reads it back."""
    return name if _BARE_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def edge_text(edge: Edge) -> str:
    return f"{quoted(edge[0])} {edge[1]} {quoted(edge[2])}"


def leaning_glyphs(edges: Iterable[Edge], leanings: Iterable[Edge]) -> dict[Edge, str]:
    """Each edge that has a leaning, with its glyph read in the edge's own direction."""
    glyphs = {(a, b): glyph for a, glyph, b in leanings}
    glyphs |= {(b, a): GLYPHS[MARKS[glyph][::-1]] for (a, b), glyph in glyphs.items()}
    return {edge: glyphs[edge[::2]] for edge in edges if edge[::2] in glyphs}


def edge_texts(edges: Collection[Edge], leanings: Iterable[Edge]) -> list[str]:
    """A leaning follows its edge in braces: `A o-o B {o->}`."""
    glyphs = leaning_glyphs(edges, leanings)
    return [edge_text(e) + (f" {{{glyphs[e]}}}" if e in glyphs else "") for e in edges]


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
        if role == "leaning":
            if glyph or not drawing.edges or drawing.edges[-1][2] != previous:
                raise _fault(text, position, "a leaning must follow its edge")
            drawing.leanings.append((drawing.edges[-1][0], word, drawing.edges[-1][2]))
        elif role == "glyph":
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
