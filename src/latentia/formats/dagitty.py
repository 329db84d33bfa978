"""dagitty's model code."""

import re
from functools import cache
from itertools import pairwise, product

from lark import Lark, Token, Tree, UnexpectedInput

from latentia.formats.diagram import Attributes, Diagram, check_edge_count, graph_of, require_names
from latentia.graph.edges import MARKS, Edge, spelled
from latentia.graph.graph import Kind
from latentia.graph.text import Drawing, leaning_glyphs
from latentia.runtime.errors import InputError, LimitError

MAX_NESTING = 50

_GRAMMAR = r"""
start: KIND _id? "{" _statement* "}"
_statement: setting | chain | ";" | ","
setting: _id "=" _id
chain: _end (ARROW _end)* options?
_end: _id | group
group: "{" _statement* "}"
options: "[" (option | "," | ";")* "]"
option: _id ("=" _id)?
_id: NAME | QUOTED

KIND: /p?dag|mag|pag|(di)?graph/i
ARROW.2: /<->|<-@|@->|@-@|@--|--@|->|<-|--/
NAME: /-?[\w.]+/
QUOTED: /"([\\]["]|[^"])*+"/
%ignore /\s+/
"""
_ARROWS = {"-->": "->", "---": "--", "<->": "<->", "o->": "@->", "o-o": "@-@", "--o": "--@"}
_GLYPHS = {arrow: glyph for glyph, arrow in _ARROWS.items()}
_GLYPHS |= {"<-": "<--", "<-@": "<-o", "@--": "o--"}
_ROLE_WORDS = {
    "exposure": ("exposure", "e", "source"),
    "outcome": ("outcome", "o", "target"),
    "adjusted": ("adjusted", "a"),
    "latent": ("latent", "l", "u", "unobserved"),
    "selected": ("selected", "s"),
}
_ROLES = {word: role for role, words in _ROLE_WORDS.items() for word in words}
_TYPES = {"dag": "dag", "admg": "dag", "cpdag": "pdag", "mpdag": "pdag", "mag": "mag", "pag": "pag"}
_KINDS: dict[str, Kind] = {"mag": "mag", "pag": "pag"}


def read(text: str, kind: Kind | None = None) -> Diagram:
    try:
        header, *statements = _parser().parse(text).children
    except UnexpectedInput as error:
        raise InputError(
            f"Line {error.line}, column {error.column} is not dagitty's syntax. Write it as in "
            'dag { A -> B; B <-> "a name with spaces" }.'
        ) from None
    model = _Model()
    model.add([statement for statement in statements if isinstance(statement, Tree)])
    roles = {role: tuple(nodes) for role, nodes in model.roles.items()}
    drawing = Drawing(model.nodes, model.edges, set(roles["latent"]), set(roles["selected"]))
    for edge in model.edges:
        if leaning := model.attributes.get(edge, {}).pop("leaning", None):
            drawing.leanings.append((edge[0], leaning, edge[2]))
    graph = graph_of(drawing, kind or _KINDS.get(str(header).lower()))
    return Diagram(graph, roles["exposure"], roles["outcome"], roles["adjusted"], model.attributes)


def write(diagram: Diagram) -> str:
    graph, kept = diagram.graph, diagram.attributes
    rule = "a name there is one line and ends in no backslash"
    require_names(graph.nodes, r"[^\n\r]*[^\\\n\r]", "dagitty", rule)
    require_names(graph.nodes, r"(?!(node|graph)$).*", "dagitty", "it reserves that word")
    roles = {
        "exposure": diagram.exposure,
        "outcome": diagram.outcome,
        "adjusted": diagram.adjusted,
        "latent": graph.hidden,
        "selected": graph.selected,
    }
    lines = [_option(key, value) for key, value in kept.get(None, {}).items()]
    for node in graph.nodes:
        own = dict.fromkeys(role for role, nodes in roles.items() if node in nodes)
        lines.append(_quoted(node) + _options(own | kept.get(node, {})))
    leanings = leaning_glyphs(graph.edges, graph.leanings)
    for edge in graph.edges:
        a, glyph, b = edge
        own = kept.get(edge, {}) | ({"leaning": leanings[edge]} if edge in leanings else {})
        lines.append(f"{_quoted(a)} {_ARROWS[glyph]} {_quoted(b)}{_options(own)}")
    return "\n".join([f"{_TYPES[graph.kind]} {{", *lines, "}\n"])


class _Model:
    """What the statements so far have said."""

    def __init__(self) -> None:
        self.nodes: dict[str, None] = {}
        self.edges: list[Edge] = []
        self.roles: dict[str, dict[str, None]] = {role: {} for role in _ROLE_WORDS}
        self.attributes: dict[str | Edge | None, Attributes] = {}

    def add(self, statements: list[Tree], depth: int = 0) -> list[str]:
        """Take in the statements, and return the nodes that they mention."""
        if depth > MAX_NESTING:
            raise LimitError(f"Braces are nested more than {MAX_NESTING} deep. Flatten them.")
        mentioned: list[str] = []
        for statement in statements:
            if statement.data == "setting":
                key, value = map(_unquoted, statement.children)
                self.attributes.setdefault(None, {})[key] = value
            else:
                mentioned += self._add_chain(list(statement.children), depth)
        return list(dict.fromkeys(mentioned))

    def _add_chain(self, parts: list, depth: int) -> list[str]:
        options = _read_options(parts.pop()) if len(parts) % 2 == 0 else {}
        ends = [self._add_end(part, depth) for part in parts[::2]]
        check_edge_count(len(self.edges) + sum(len(a) * len(b) for a, b in pairwise(ends)))
        for left, arrow, right in zip(ends, parts[1::2], ends[1:], strict=False):
            for a, b in product(left, right):
                edge = spelled(a, *MARKS[_GLYPHS[arrow]], b)
                self.edges.append(edge)
                if options:
                    self.attributes.setdefault(edge, {}).update(options)
        if len(ends) == 1:
            for node, (key, value) in product(ends[0], options.items()):
                if key.lower() in _ROLES:
                    self.roles[_ROLES[key.lower()]][node] = None
                else:
                    self.attributes.setdefault(node, {})[key] = value
        return [node for end in ends for node in end]

    def _add_end(self, part: Tree | Token, depth: int) -> list[str]:
        if isinstance(part, Tree):
            return self.add(part.children, depth + 1)
        self.nodes[_unquoted(part)] = None
        return [_unquoted(part)]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def _read_options(options: Tree) -> Attributes:
    pairs = ([_unquoted(word) for word in option.children] for option in options.children)
    return {key: value[0] if value else None for key, *value in pairs}


def _unquoted(token: object) -> str:
    word = str(token)
    return word[1:-1].replace('\\"', '"') if word.startswith('"') else word


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[A-Za-z0-9_.]+", word) else _in_quotes(word)


def _in_quotes(word: str) -> str:
    return '"' + word.replace('"', '\\"') + '"'


def _option(key: str, value: str | None) -> str:
    return _quoted(key) if value is None else f"{_quoted(key)}={_in_quotes(value)}"


def _options(options: Attributes) -> str:
    return f" [{','.join(_option(*pair) for pair in options.items())}]" if options else ""
