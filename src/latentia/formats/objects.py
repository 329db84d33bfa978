"""The graph objects of networkx, causal-learn and pgmpy."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from latentia.formats.diagram import graph_of, require_edges, require_unmarked
from latentia.formats.matrices import matrix_drawing, to_matrix
from latentia.graph.edges import ARROW, CIRCLE, GLYPHS, MARKS, TAIL, Edge
from latentia.graph.graph import Graph, Kind
from latentia.graph.text import Drawing, leaning_glyphs
from latentia.runtime.errors import InputError, MissingExtraError

_PGMPY_SIGNS = {TAIL: "-", ARROW: ">", CIRCLE: "o"}
_PGMPY_MARKS = {sign: mark for mark, sign in _PGMPY_SIGNS.items()}

if TYPE_CHECKING:
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphClass import CausalGraph
    from networkx import DiGraph
    from networkx import Graph as NetworkxGraph


def to_networkx(graph: Graph, *, marks: bool = False) -> "DiGraph":
    """A graph as an object of networkx.

    Args:
        graph: The graph.
        marks: Make any graph a MultiDiGraph whose arcs carry their glyph as "marks".

    Returns:
        A DiGraph, in which an undirected edge is an arc each way. Other edges are refused, since
        networkx's algorithms would follow them as arrows.

    Examples:
        >>> theirs = formats.to_networkx(lt.Graph.parse("A --> B"))
        >>> formats.from_networkx(theirs).edge("A", "B")
        '-->'
    """
    networkx = _peer("networkx", "networkx")
    if not marks:
        held = {"-->"} if graph.kind in ("mag", "pag") else {"-->", "---"}
        require_edges(graph, held, "A DiGraph", "Pass marks=True to keep the marks as attributes.")
    result = (networkx.MultiDiGraph if marks else networkx.DiGraph)(kind=graph.kind)
    for node in graph.nodes:
        result.add_node(node, hidden=node in graph.hidden, selected=node in graph.selected)
    leanings = leaning_glyphs(graph.edges, graph.leanings)
    for a, glyph, b in graph.edges:
        if (a, glyph, b) in leanings:
            result.add_edge(a, b, marks=glyph, leaning=leanings[a, glyph, b])
        elif marks:
            result.add_edge(a, b, marks=glyph)
        else:
            result.add_edges_from([(a, b), (b, a)] if glyph == "---" else [(a, b)])
    return result


def from_networkx(source: "NetworkxGraph", *, kind: Kind | None = None) -> Graph:
    """The graph in an object of networkx.

    Args:
        source: Any networkx graph. The edges of an undirected one are undirected.
        kind: Read the graph as a dag, admg, cpdag, mpdag, mag or pag, whatever its source says.

    Returns:
        The graph.

    Examples:
        >>> theirs = formats.to_networkx(lt.Graph.parse("A --> B"))
        >>> formats.from_networkx(theirs).edge("A", "B")
        '-->'
    """
    drawing = _nodes_of(source.nodes)
    for node, attributes in source.nodes(data=True):
        if attributes.get("hidden") or attributes.get("observed") == "no":
            drawing.hidden.add(str(node))
        if attributes.get("selected"):
            drawing.selected.add(str(node))
    for a, b, glyph in source.edges(data="marks"):
        drawing.edges.append((str(a), glyph or ("---" if source.has_edge(b, a) else "-->"), str(b)))
    drawing.leanings = [(str(a), g, str(b)) for a, b, g in source.edges(data="leaning") if g]
    return graph_of(drawing, kind or source.graph.get("kind"))


def to_causal_learn(graph: Graph) -> "GeneralGraph":
    """A graph as an object of causal-learn.

    Args:
        graph: The graph.

    Returns:
        A GeneralGraph.

    Examples:
        >>> theirs = formats.to_causal_learn(lt.Graph.parse("A --> B"))
        >>> formats.from_causal_learn(theirs).edge("A", "B")
        '-->'
    """
    require_unmarked(graph.selected, "selected on", "causal-learn")
    general, node_class, node_type = (
        getattr(_peer(f"causallearn.graph.{name}", "causal-learn"), name)
        for name in ("GeneralGraph", "GraphNode", "NodeType")
    )
    nodes = [node_class(name) for name in graph.nodes]
    for node in nodes:
        if node.get_name() in graph.hidden:
            node.set_node_type(node_type.LATENT)
    result = general(nodes)
    result.graph = to_matrix(graph.replace(hidden=()), "causal-learn").to_numpy(copy=True)
    # The object keeps its ancestor relation in a second matrix.
    for node in graph.nodes:
        for ancestor in graph.ancestors(node):
            result.dpath[graph.index(node), graph.index(ancestor)] = 1
    result.set_pag(graph.kind == "pag")
    result.set_pattern(graph.kind == "cpdag")
    return result


def from_causal_learn(source: "GeneralGraph | CausalGraph", *, kind: Kind | None = None) -> Graph:
    """The graph in an object of causal-learn.

    Args:
        source: A GeneralGraph, or the CausalGraph that `pc` returns.
        kind: Read the graph as a dag, admg, cpdag, mpdag, mag or pag, whatever its source says.

    Returns:
        The graph.

    Examples:
        >>> theirs = formats.to_causal_learn(lt.Graph.parse("A --> B"))
        >>> formats.from_causal_learn(theirs).edge("A", "B")
        '-->'
    """
    general = getattr(source, "G", source)
    names = [node.get_name() for node in general.get_nodes()]
    drawing = matrix_drawing(general.graph, "causal-learn", names)
    drawing.hidden = {
        str(node.get_name())
        for node in general.get_nodes()
        if node.get_node_type().name == "LATENT"
    }
    stated: Kind | None = "pag" if general.is_pag() else "cpdag" if general.is_pattern() else None
    return graph_of(drawing, kind or stated, ancestral=True)


def to_pgmpy(graph: Graph) -> "NetworkxGraph":
    """A graph as an object of pgmpy.

    Args:
        graph: The graph.

    Returns:
        A DAG, PDAG, ADMG or MAG, by the graph's kind; a PAG becomes an AncestralBase.

    Examples:
        >>> theirs = formats.to_pgmpy(lt.Graph.parse("A --> B"))
        >>> formats.from_pgmpy(theirs).edge("A", "B")
        '-->'
    """
    base = _peer("pgmpy.base", "pgmpy")
    require_unmarked(graph.selected, "selected on", "pgmpy")
    graph.require_legal()

    def pairs(wanted: str) -> list[tuple[str, str]]:
        return [(a, b) for a, glyph, b in graph.edges if glyph == wanted]

    if graph.kind == "dag":
        result = base.DAG(pairs("-->"))
    elif graph.kind == "admg":
        result = base.ADMG(pairs("-->"), pairs("<->"))
    elif graph.kind in ("cpdag", "mpdag"):
        result = base.PDAG(pairs("-->"), pairs("---"))
    else:
        edges = [(a, b, *(_PGMPY_SIGNS[m] for m in MARKS[glyph])) for a, glyph, b in graph.edges]
        result = (base.MAG if graph.kind == "mag" else base.AncestralBase)(edges)
    result.add_nodes_from(graph.nodes)
    result.latents = set(graph.hidden)
    return result


def from_pgmpy(source: "NetworkxGraph", *, kind: Kind | None = None) -> Graph:
    """The graph in an object of pgmpy.

    Args:
        source: One of pgmpy's graphs or Bayesian networks.
        kind: Read the graph as a dag, admg, cpdag, mpdag, mag or pag, whatever its source says.

    Returns:
        The graph.

    Examples:
        >>> theirs = formats.to_pgmpy(lt.Graph.parse("A --> B"))
        >>> formats.from_pgmpy(theirs).edge("A", "B")
        '-->'
    """
    base = _peer("pgmpy.base", "pgmpy")
    drawing = _nodes_of(source.nodes)
    drawing.hidden = {str(node) for node in getattr(source, "latents", ())}
    stated: Kind | None = None
    if isinstance(source, base.AncestralBase):
        drawing.edges = [_marked(a, b, signs) for a, b, signs in source.edges(data="marks")]
        stated = "mag" if isinstance(source, base.MAG) else "pag"
    elif isinstance(source, base.ADMG):
        for a, b, sort in source.edges(data="type"):
            drawing.edges.append((str(a), "<->" if sort == "bidirected" else "-->", str(b)))
        stated = "admg"
    else:
        drawing.edges = list(from_networkx(source).edges)
    return graph_of(drawing, kind or stated)


def _marked(a: object, b: object, signs: dict[object, str]) -> Edge:
    return str(a), GLYPHS[_PGMPY_MARKS[signs[a]], _PGMPY_MARKS[signs[b]]], str(b)


def _nodes_of(nodes: Any) -> Drawing:
    names: dict[str, None] = {}
    for node in nodes:
        if str(node) in names:
            raise InputError(f"Two nodes are both written {str(node)!r}. Rename one of them.")
        names[str(node)] = None
    return Drawing(names)


def _peer(module: str, package: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        message = f"This conversion needs {package}. Install it with: pip install {package}"
        raise MissingExtraError(message) from error
