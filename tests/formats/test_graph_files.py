import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from latentia.formats import graph_text, read_diagram, write_graph
from latentia.formats.graphs import READERS, read_graph_or_discovery
from tests.formats.examples import AWKWARD, EVERY_MARK, KINDS, chain

COMPLETE = ["text", "json", "tetrad", "dagitty", "dot"]


@pytest.fixture
def read(tmp_path):
    def read_source(text, name="graph.txt", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return lt.read_graph(tmp_path / name, **options)

    return read_source


@pytest.mark.parametrize("format", COMPLETE)
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_reads_back_equal_without_naming_the_format(read, format, kind):
    back = read(graph_text(KINDS[kind], format))
    assert back == KINDS[kind]
    assert back.nodes == KINDS[kind].nodes


@pytest.mark.parametrize("format", COMPLETE)
def test_hidden_and_selection_nodes_survive(read, format):
    graph = lt.Graph.parse("(U) --> A; U --> B; A --> [S]")
    assert read(graph_text(graph, format)) == graph


@pytest.mark.parametrize("format", sorted(set(READERS) - {"tetrad"}))
def test_awkward_names_stay_intact(read, format):
    back = read(graph_text(chain(AWKWARD), format), format=format, kind="dag")
    assert back == chain(AWKWARD)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.text("ab1 \"\\\n&;,<>-([{#%:='温", max_size=4), min_size=2, max_size=3, unique=True)
)
def test_any_name_reads_back_or_is_refused(names):
    for format, reader in READERS.items():
        try:
            text = graph_text(chain(names), format)
        except lt.InputError as error:
            assert "cannot hold the name" in str(error)
        else:
            assert reader(text, "dag").graph == chain(names), format


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(sorted(set(READERS) - {"dot"})), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(format, data):
    text = graph_text(KINDS["dag"], format)
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text('"{}[](),;\n 1-<>', max_size=3))
    try:
        graph = READERS[format](text[:start] + patch + text[start + 2 :], None).graph
    except lt.InputError as error:
        assert str(error)
    else:
        assert all(isinstance(node, str) for node in graph.nodes)


def test_tetrad_text_is_written_as_tetrad_spells_it():
    assert graph_text(lt.Graph.parse("(U) --> B; B o-> A", "pag"), "tetrad") == (
        "Graph Nodes:\n(U);B;A\n\nGraph Edges:\n1. B o-> A\n2. U --> B\n"
    )


def test_tetrad_tags_shares_mirrored_edges_and_later_sections_are_understood(read):
    graph = read(
        "Graph Nodes:\nRain,Mud,Slip,(Season),[Seen]\n\nGraph Edges:\n1. Mud <-o Rain\n"
        "2. Mud --> Slip dd nl [Mud --> Slip]:0.7000;[no edge]:0.3000;\n\n"
        "Graph Attributes:\nBIC: -12.5\n\nGraph Node Attributes:\nBIC: [Rain: 1.0]\n\n"
        "Ambiguous triples (i.e. list of triples for which there is ambiguous data):\n<A, B, C>\n"
    )
    assert graph == lt.Graph.parse("Rain o-> Mud; Mud --> Slip; (Season); [Seen]", "pag")


def test_tetrad_tags_show_that_a_graph_of_arrows_is_a_pag(read):
    assert read("Graph Nodes:\nA;B\n\nGraph Edges:\n1. A --> B pd pl\n").kind == "pag"


def test_a_pag_that_is_no_whole_class_is_read_as_partial(read):
    graph = read("pag { A @-> B }")
    assert graph.partial and graph.is_legal()


def test_dagitty_chains_fans_mirrors_and_roles(tmp_path):
    path = tmp_path / "model.txt"
    path.write_text(
        'dag { bb="0,0,1,1" Dose [e,pos="0,1"]  Cure [target]; U [unobserved] Age [a]\n'
        '  U -> { Dose Cure }  Dose -> "Blood level" -> Cure [pos="1,2"] Dose<-Age }'
    )
    diagram = read_diagram(path)
    assert diagram.graph == lt.Graph.parse(
        '(U) --> Dose --> "Blood level" --> Cure; U --> Cure; Age --> Dose'
    )
    assert (diagram.exposure, diagram.outcome, diagram.adjusted) == (("Dose",), ("Cure",), ("Age",))
    write_graph(diagram, tmp_path / "again.dagitty")
    assert read_diagram(tmp_path / "again.dagitty") == diagram
    assert 'Dose [exposure,pos="0,1"]' in (tmp_path / "again.dagitty").read_text()


def test_dagitty_marks_point_the_documented_way(read):
    graph = read("pag { A <-@ B; C @-- D; E --@ F; G @-@ H; I -- J }")
    assert graph == lt.Graph.parse("B o-> A; D --o C; E --o F; G o-o H; I --- J")


def test_dot_as_people_write_it(read):
    graph = read(
        '// a comment\ndigraph G { rankdir=LR; A -> {B C}; D -> A [dir=back]; U [observed="no"]\n'
        "A -> Z [style=invis]; edge [dir=both]; B -> C }"
    )
    assert graph == lt.Graph.parse("A --> B; A --> C; A --> D; B <-> C; (U); Z")
    assert read("graph { a -- b }").edges == (("a", "---", "b"),)


def test_the_graph_of_any_result_is_read_from_its_json(read):
    assert read(json.dumps({"verdict": "assumed", "graph": EVERY_MARK.to_dict()})) == EVERY_MARK


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("format", COMPLETE)
def test_files_saved_on_windows_open(read, format, encoding):
    graph = lt.Graph.parse("Größe --> 温度")
    assert read(graph_text(graph, format).replace("\n", "\r\n"), encoding=encoding) == graph


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Graph Nodes:\nA;B\n\nGraph Edges:\n1. A --> b\n", "Line 5.*Did you mean 'B'"),
        ("Graph Nodes:\nA;B\n\nGraph Edges:\n1. A => B\n", "Line 5.*not an edge"),
        ("Graph Nodes:\nA;B\n1. A --> B\n", "Graph Edges"),
        ("dag {\nA -> \n}", "Line 3, column 1"),
        ("dag {" + "{" * 500 + "}" * 501, "nested more than 50"),
        ("digraph { A -> }", "not valid DOT"),
        ('{"edges": [["A", "B"]]}', "holds no graph"),
        ('{"nodes": ["A", "B"], "edges": [["A", "-->", "b"]]}', "Did you mean 'B'"),
        ('{"format": "latentia-graph", "version": 99, "edges": []}', "Upgrade"),
        ("/knowledge\naddtemporal\n1 A\n", "knowledge, not a graph"),
        ('"A" "B"\n"A" 0 1\n"B" 0 0\n', "name its convention"),
        ("\n", "names no node"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, text, message):
    with pytest.raises(lt.InputError, match=f"graph.txt: .*{message}"):
        read(text)


def test_tetrad_refuses_a_name_with_a_space_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "graph.txt"
    path.write_text("old")
    with pytest.raises(lt.InputError, match="cannot hold the name 'blood pressure'"):
        write_graph(chain(["A", "blood pressure"]), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_every_reference_graph_opens_as_it_is(reference):
    for path in (reference / "graphs").glob("*.dagitty"):
        diagram = read_diagram(path)
        assert diagram.graph.is_legal()
        assert len(diagram.graph.edges) == path.read_text().count("->")
        assert len(diagram.exposure) == len(diagram.outcome) == 1
    sizes = {"asia.bif": 8, "survey.bif": 6, "sachs.bif": 17, "child.bif": 25, "alarm.bif": 46}
    for name, edges in (sizes | {"andes.bif": 338, "ecoli70.json": 70}).items():
        assert len(lt.read_graph(reference / "networks" / name).edges) == edges
    sachs = lt.read_graph(reference / "tables/sachs/sachs.2005.ground.truth.graph.txt")
    assert (sachs.kind, len(sachs.edges), sachs.edge("erk", "akt")) == ("dag", 20, "-->")


def test_a_saved_search_opens_as_its_graph_or_whole(tmp_path):
    found = lt.discover(lt.Oracle(lt.Graph.parse("A --> C; B --> C")), method="icd")
    found.save(tmp_path / "found.json")
    write_graph(found, tmp_path / "graph.json")
    assert lt.read_graph(tmp_path / "found.json") == found.graph
    assert read_graph_or_discovery(tmp_path / "found.json").to_dict() == found.to_dict()
    assert read_graph_or_discovery(tmp_path / "graph.json") == found.graph
