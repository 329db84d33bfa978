"""Each converter against the real library. A round trip alone would hide a transposition."""

from itertools import pairwise

import networkx as nx
import pytest

import latentia as lt
from latentia import formats
from tests.formats.examples import AWKWARD, EVERY_MARK, KINDS, chain

pytestmark = pytest.mark.filterwarnings("ignore::pyparsing.PyparsingDeprecationWarning")

ARROW = lt.Graph.parse("B --> A")


def endpoints(general):
    """Each end of each edge, as (node, other node, causal-learn's name for the mark at node)."""
    found = set()
    for edge in general.get_graph_edges():
        a, b = edge.get_node1().get_name(), edge.get_node2().get_name()
        found |= {(a, b, edge.get_endpoint1().name), (b, a, edge.get_endpoint2().name)}
    return found


def general_graph(*edges):
    from causallearn.graph.Edge import Edge
    from causallearn.graph.Endpoint import Endpoint
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphNode import GraphNode

    nodes = {name: GraphNode(name) for name in "ABC"}
    general = GeneralGraph(list(nodes.values()))
    for a, at_a, at_b, b in edges:
        general.add_edge(Edge(nodes[a], nodes[b], Endpoint[at_a], Endpoint[at_b]))
    return general


@pytest.mark.parametrize("library", ["networkx", "causal_learn", "pgmpy"])
@pytest.mark.parametrize(
    "graph", [*KINDS.values(), chain(AWKWARD), lt.Graph.parse("(U) --> A; U --> B")], ids=str
)
def test_objects_convert_back_equal(library, graph):
    options = {"marks": True} if library == "networkx" else {}
    converted = getattr(formats, f"to_{library}")(graph, **options)
    # causal-learn has no way to say that a graph is a MAG.
    kind = "mag" if (library, graph.kind) == ("causal_learn", "mag") else None
    assert getattr(formats, f"from_{library}")(converted, kind=kind) == graph


def test_networkx_sees_the_same_direction():
    assert nx.ancestors(formats.to_networkx(ARROW), "A") == {"B"}
    assert set(formats.to_networkx(lt.Graph.parse("A --- B")).edges) == {("A", "B"), ("B", "A")}
    found = formats.from_networkx(nx.DiGraph([(2, 1), (2, 3), (3, 2)]))
    assert found.edges == (("2", "-->", "1"), ("2", "---", "3"))
    assert formats.from_networkx(nx.path_graph(2)).edges == (("0", "---", "1"),)


def test_a_plain_digraph_is_refused_for_marks_that_it_would_follow_as_arrows():
    with pytest.raises(lt.InputError, match=r"A <-> B.*marks=True"):
        formats.to_networkx(lt.Graph.parse("A <-> B"))


def test_causal_learn_sees_the_same_marks():
    general = formats.to_causal_learn(lt.Graph.parse("C o-> B; B --> A", "pag"))
    assert endpoints(general) == {
        ("C", "B", "CIRCLE"),
        ("B", "C", "ARROW"),
        ("B", "A", "TAIL"),
        ("A", "B", "ARROW"),
    }
    a, b = general.get_node("A"), general.get_node("B")
    assert general.is_ancestor_of(b, a) and not general.is_ancestor_of(a, b)


def test_causal_learns_own_edges_are_read():
    pag = general_graph(("C", "CIRCLE", "ARROW", "B"), ("B", "TAIL", "CIRCLE", "A"))
    assert formats.from_causal_learn(pag) == lt.Graph.parse("C o-> B; B --o A")
    bow = general_graph(("B", "TAIL", "ARROW", "A"), ("B", "ARROW", "ARROW", "A"))
    assert formats.from_causal_learn(bow) == lt.Graph.parse("B --> A; B <-> A; C")


def test_causal_learn_reads_our_tetrad_text_and_we_read_its(tmp_path):
    from causallearn.utils.TXT2GeneralGraph import txt2generalgraph

    formats.write_graph(EVERY_MARK, tmp_path / "ours.txt")
    general = txt2generalgraph(tmp_path / "ours.txt")
    assert {("C", "A", "CIRCLE"), ("A", "C", "ARROW"), ("B", "A", "TAIL")} <= endpoints(general)
    (tmp_path / "theirs.txt").write_text(str(general))
    assert lt.read_graph(tmp_path / "theirs.txt") == EVERY_MARK


def test_we_read_the_dot_that_causal_learn_draws(tmp_path):
    from causallearn.utils.GraphUtils import GraphUtils

    pag = general_graph(("C", "CIRCLE", "ARROW", "B"), ("B", "TAIL", "ARROW", "A"))
    (tmp_path / "theirs.dot").write_text(GraphUtils.to_pydot(pag).to_string())
    assert lt.read_graph(tmp_path / "theirs.dot") == lt.Graph.parse("C o-> B; B --> A")


def test_graphviz_reads_our_dot_with_names_as_text():
    import pygraphviz

    graph = pygraphviz.AGraph(string=formats.graph_text(chain(AWKWARD), "dot"))
    assert graph.edges() == list(pairwise(AWKWARD))
    graph = pygraphviz.AGraph(string=formats.graph_text(lt.Graph.parse("B o-> A"), "dot"))
    (edge,) = graph.edges()
    assert (edge, edge.attr["arrowtail"], edge.attr["arrowhead"]) == (("B", "A"), "odot", "normal")


def test_pgmpy_sees_the_same_direction():
    assert formats.to_pgmpy(ARROW).get_parents("A") == ["B"]
    assert formats.to_pgmpy(KINDS["cpdag"]).directed_parents("A") == {"B", "C"}
    assert formats.to_pgmpy(KINDS["admg"]).get_directed_parents("A") == {"B"}
    assert formats.to_pgmpy(KINDS["mag"]).get_parents("A") == {"B"}
    assert formats.to_pgmpy(EVERY_MARK)["C"]["A"]["marks"] == {"C": "o", "A": ">"}


def test_pgmpys_own_models_are_read():
    from pgmpy.base import MAG
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork([("B", "A")], latents={"B"})
    assert formats.from_pgmpy(network) == lt.Graph.parse("(B) --> A")
    assert formats.from_pgmpy(MAG([("A", "B", ">", "-")])) == lt.Graph.parse("B --> A", "mag")


def test_pgmpy_reads_our_dagitty_and_we_read_its(tmp_path):
    from pgmpy.base import DAG

    graph = lt.Graph.parse("(U) --> B --> A")
    theirs = DAG.from_dagitty(formats.graph_text(graph, "dagitty"))
    assert (set(theirs.edges), theirs.latents) == ({("U", "B"), ("B", "A")}, {"U"})
    (tmp_path / "theirs.txt").write_text(DAG([("B", "A")]).to_dagitty())
    assert lt.read_graph(tmp_path / "theirs.txt") == ARROW


def test_pgmpy_reads_our_lavaan():
    from pgmpy.base import DAG

    graph = lt.Graph.parse("(F) --> x1; F --> x2; (G) --> y1; G --> y2; G --> F")
    theirs = DAG.from_lavaan(formats.graph_text(graph, "lavaan"))
    assert set(theirs.edges) == {(a, b) for a, _, b in graph.edges}
    assert theirs.latents == {"F", "G"}
