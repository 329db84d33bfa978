"""Graphviz's DOT language. Marks are arrow shapes: normal, odot (a circle) and none (a tail)."""

import html
import re
from collections.abc import Mapping
from typing import Any, cast

from latentia.formats.diagram import Diagram, check_edge_count, graph_of, require_names
from latentia.graph.edges import ARROW, CIRCLE, GLYPHS, MARKS, TAIL
from latentia.graph.graph import Kind
from latentia.graph.text import Drawing, leaning_glyphs
from latentia.runtime.errors import InputError
from latentia.runtime.extras import require

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*+"|[{}]|-[->]|[\w.]+')
_SHAPES = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}
_MARKS = {"none": TAIL, "odot": CIRCLE, "dot": CIRCLE}


def read(text: str, kind: Kind | None = None) -> Diagram:
    graphviz = require("pygraphviz", extra="plot", purpose="Reading DOT")
    check_edge_count(_edges_between_groups(text))
    try:
        source = graphviz.AGraph().from_string(text)
    except graphviz.DotError:
        raise InputError("This is not valid DOT. Write it as in digraph { A -> B }.") from None
    names = _names(source.nodes())
    drawing = Drawing(dict.fromkeys(names.values()))
    for node, name in names.items():
        if node.attr.get("role") == "hidden" or node.attr.get("observed") == "no":
            drawing.hidden.add(name)
        if node.attr.get("role") == "selected":
            drawing.selected.add(name)
    for edge in source.edges():
        if "invis" not in (edge.attr.get("style") or ""):
            glyph = _glyph(edge.attr, source.is_directed())
            drawing.edges.append((names[edge[0]], glyph, names[edge[1]]))
            if leaning := edge.attr.get("leaning"):
                drawing.leanings.append((names[edge[0]], leaning, names[edge[1]]))
    return Diagram(graph_of(drawing, kind or cast(Kind, source.graph_attr.get("kind") or None)))


def write(diagram: Diagram) -> str:
    graph = diagram.graph
    require_names(graph.nodes, ".+", "DOT", "it is empty")
    # An identifier cannot hold every backslash or line break, but a label can.
    numbered = any(re.search(r"[\\\n\r]|^%", node) for node in graph.nodes)
    ids = {node: str(i) if numbered else _string(node) for i, node in enumerate(graph.nodes)}
    lines = ["digraph {", f"  kind={graph.kind};"]
    for node in graph.nodes:
        options = [f"label={_string(_label(node))}"] if numbered or "&" in node else []
        options += ["role=hidden", "style=dashed"] if node in graph.hidden else []
        options += ["role=selected", "shape=box"] if node in graph.selected else []
        lines.append(_statement(ids[node], options))
    leanings = leaning_glyphs(graph.edges, graph.leanings)
    for a, glyph, b in graph.edges:
        tail, head = (_SHAPES[mark] for mark in MARKS[glyph])
        options = [] if glyph == "-->" else ["dir=both", f"arrowtail={tail}", f"arrowhead={head}"]
        options += [f'leaning="{leanings[a, glyph, b]}"'] if (a, glyph, b) in leanings else []
        lines.append(_statement(f"{ids[a]} -> {ids[b]}", options))
    return "\n".join([*lines, "}\n"])


def _edges_between_groups(text: str) -> int:
    """How many edges `{a b} -> {c d}` and its like stand for, before Graphviz makes them."""
    count, sizes, left, joined = 0, [0], 0, [0]
    for token in _TOKEN.findall(text):
        if token == "{":
            sizes.append(0)
            joined.append(0)
        elif token == "}" and len(sizes) > 1:
            left = sizes.pop()
            joined.pop()
            sizes[-1] += left
            count, joined[-1] = count + left * joined[-1], 0
        elif token in ("->", "--"):
            joined[-1] = left
        elif token != "subgraph":
            sizes[-1] += 1
            count, joined[-1], left = count + joined[-1], 0, 1
    return count


def _names(nodes: list[Any]) -> dict[Any, str]:
    """Identifiers name the nodes, unless they only number labelled ones, as causal-learn's do."""
    labels = [node.attr.get("label") for node in nodes]
    labelled = all(label and label != r"\N" for label in labels) and len(set(labels)) == len(nodes)
    if labelled and all(node.isdecimal() for node in nodes):
        return {node: _unescaped(label) for node, label in zip(nodes, labels, strict=True)}
    return {node: str(node) for node in nodes}


def _glyph(attributes: Mapping[str, str], directed: bool) -> str:
    direction = attributes.get("dir") or ("forward" if directed else "none")

    def mark(end: str, drawn_if: str) -> int:
        drawn = direction in (drawn_if, "both")
        return _MARKS.get(attributes.get(end) or "normal", ARROW) if drawn else TAIL

    return GLYPHS[mark("arrowtail", "back"), mark("arrowhead", "forward")]


def _label(name: str) -> str:
    """Graphviz reads entities and backslash escapes in a label."""
    escaped = name.replace("&", "&amp;").replace("\\", "\\\\")
    return escaped.replace("\n", "\\n").replace("\r", "\\r")


def _unescaped(label: str) -> str:
    breaks = {"n": "\n", "r": "\r"}
    return html.unescape(re.sub(r"\\(.)", lambda match: breaks.get(match[1], match[1]), label))


def _string(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def _statement(subject: str, options: list[str]) -> str:
    return f"  {subject} [{', '.join(options)}];" if options else f"  {subject};"
