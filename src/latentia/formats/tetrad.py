"""Tetrad's graph text."""

import re
from typing import cast

from latentia.formats.diagram import Diagram, graph_of, require_names
from latentia.graph.edges import MARKS
from latentia.graph.graph import Kind
from latentia.graph.text import Drawing
from latentia.runtime.errors import InputError, unknown_name

HEADING = re.compile(r"^[ \t]*graph\s+nodes\s*:", re.IGNORECASE | re.MULTILINE)

_SECTION = re.compile(r"(graph\s+[a-z ]+|[^:]*triples[^:]*):(.*)", re.IGNORECASE)
_EDGE = re.compile(r"(?:\d+\.\s+)?(\S+)\s+(\S{3})\s+(\S+)(.*)")
_LEANING = re.compile(r"Leaning\d+: (\S+) (\S{3}) (\S+)")
# Tetrad puts these tags on the edges of a PAG only.
_PAG_TAGS = {"dd", "pd", "nl", "pl"}

_Lines = list[tuple[int, str]]


def read(text: str, kind: Kind | None = None) -> Diagram:
    sections = _sections(text)
    if not {"graph nodes", "graph edges"} <= sections.keys():
        raise InputError('Tetrad\'s graph text needs the lines "Graph Nodes:" and "Graph Edges:".')
    drawing = _nodes(sections["graph nodes"])
    tags: set[str] = set()
    for number, line in sections["graph edges"]:
        match = _EDGE.fullmatch(line)
        if not match or match[2] not in MARKS:
            raise InputError(f'Line {number}: {line!r} is not an edge. Write it as "1. A --> B".')
        a, glyph, b, rest = match.groups()
        for name in (a, b):
            if name not in drawing.nodes:
                raise InputError(f"Line {number}: {unknown_name('node', name, drawing.nodes)}")
        drawing.edges.append((a, glyph, b))
        tags.update(rest.partition("[")[0].split())
    attributes = sections.get("graph attributes", [])
    stated = _stated_kind(attributes)
    leanings = (_LEANING.fullmatch(line) for _, line in attributes)
    drawing.leanings = [(match[1], match[2], match[3]) for match in leanings if match]
    kind = kind or stated or ("pag" if tags & _PAG_TAGS else None)
    return Diagram(graph_of(drawing, kind, ancestral=True))


def write(diagram: Diagram) -> str:
    graph = diagram.graph
    rule = "its names have no spaces, commas or semicolons, and start with no bracket"
    require_names(graph.nodes, r"[^\s,;(\[][^\s,;]*", "Tetrad's graph text", rule)
    nodes = (
        f"({node})" if node in graph.hidden else f"[{node}]" if node in graph.selected else node
        for node in graph.nodes
    )
    edges = (f"{number}. {' '.join(edge)}" for number, edge in enumerate(graph.edges, 1))
    lines = ["Graph Nodes:", ";".join(nodes), "", "Graph Edges:", *edges, ""]
    implied = graph_of(
        Drawing(edges=list(graph.edges), hidden=set(graph.hidden)), None, ancestral=True
    )
    if graph.leanings or (implied.kind, implied.kind_in_doubt) != (graph.kind, graph.kind_in_doubt):
        leanings = (f"Leaning{n}: {' '.join(edge)}" for n, edge in enumerate(graph.leanings, 1))
        lines += ["Graph Attributes:", f"Kind: {graph.kind}", *leanings, ""]
    return "\n".join(lines)


def _sections(text: str) -> dict[str, _Lines]:
    """The numbered, non-empty lines under each heading."""
    sections: dict[str, _Lines] = {}
    current: _Lines = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not _EDGE.fullmatch(line) and (heading := _SECTION.fullmatch(line)):
            current = sections.setdefault(" ".join(heading[1].lower().split()), [])
            line = heading[2].strip()
        if line:
            current.append((number, line))
    return sections


def _nodes(lines: _Lines) -> Drawing:
    drawing = Drawing()
    for word in (word for _, line in lines for word in re.findall(r"[^\s,;]+", line)):
        role = {"()": drawing.hidden, "[]": drawing.selected}.get(word[0] + word[-1])
        name = word if role is None else word[1:-1]
        drawing.nodes[name] = None
        if role is not None:
            role.add(name)
    return drawing


def _stated_kind(attributes: _Lines) -> Kind | None:
    matches = (re.fullmatch(r"kind:\s*(\w+)", line.lower()) for _, line in attributes)
    return next((cast(Kind, match[1]) for match in matches if match), None)
