"""Latentia's own graph files: the text of `Graph.parse`, and JSON."""

import json
import re
from typing import Any, cast

from latentia.formats.diagram import Diagram, graph_of
from latentia.graph import text as syntax
from latentia.graph.graph import Graph, Kind
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.names import as_names

GRAPH_FORMAT = "latentia-graph"
VERSION = 1

_KIND_LINE = re.compile(r"^[ \t]*#[ \t]*kind:\s*(\w+)", re.IGNORECASE | re.MULTILINE)


def read_text(text: str, kind: Kind | None = None) -> Diagram:
    if kind is None and (stated := _KIND_LINE.search(text)):
        kind = cast(Kind, stated[1].lower())
    return Diagram(graph_of(syntax.parse(text), kind))


def write_text(diagram: Diagram) -> str:
    graph = diagram.graph

    def declared(node: str) -> str:
        frame = "({})" if node in graph.hidden else "[{}]" if node in graph.selected else "{}"
        return frame.format(syntax.quoted(node))

    nodes = "; ".join(map(declared, graph.nodes))
    edges = syntax.edge_texts(graph.edges, graph.leanings)
    return "\n".join([f"# kind: {graph.kind}", nodes, *edges, ""])


def read_json(text: str, kind: Kind | None = None) -> Diagram:
    """A graph's JSON, that of any result or model with a graph, or pgmpy's nodes and arcs."""
    stored = parse_json(text)
    if stored.get("format") == GRAPH_FORMAT:
        check_version(stored)
    holder = stored.get("graph") or stored
    try:
        if "arcs" in holder:
            graph = Graph([(a, "-->", b) for a, b in holder["arcs"]], nodes=holder["nodes"])
        else:
            graph = Graph.from_dict(holder)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        raise InputError(
            'This JSON holds no graph. One looks like {"edges": [["A", "-->", "B"]]}.'
        ) from None
    declared = as_names(holder.get("nodes")) or graph.nodes
    for node in graph.nodes[len(set(declared)) :]:
        raise unknown_name("node", node, declared)
    return Diagram(graph.replace(kind=kind) if kind else graph)


def write_json(diagram: Diagram) -> str:
    return stored_json(GRAPH_FORMAT, diagram.graph.to_dict())


def stored_json(format: str, content: dict[str, Any]) -> str:
    stored = {"format": format, "version": VERSION, **content}
    return json.dumps(stored, indent=2, ensure_ascii=False) + "\n"


def is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def parse_json(text: str) -> dict[str, Any]:
    try:
        stored = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except RecursionError:
        raise LimitError("This JSON is nested too deeply to be one of Latentia's files.") from None
    if not isinstance(stored, dict):
        raise InputError("This JSON must be one object, in { }.")
    return stored


def check_version(stored: dict[str, Any]) -> None:
    if str(stored.get("version", VERSION)) not in map(str, range(1, VERSION + 1)):
        raise InputError(
            f"It is in version {stored['version']!r} of its format, and this release reads up to "
            f"version {VERSION}. Upgrade Latentia."
        )
