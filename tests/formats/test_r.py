"""Files as R's packages write them and need them. Where Rscript has the packages, it judges."""

import shutil
import subprocess

import pytest

import latentia as lt
from latentia.formats import graph_text

BNLEARN = """network unknown {
}
variable blood sugar {
  type discrete [ 2 ] { high, very low };
}
variable B {
  type discrete [ 2 ] { no thanks, yes };
}
probability ( blood sugar ) {
  table 0.25, 0.75;
}
probability ( B | blood sugar ) {
  (high) 0.5, 0.5;
  (very low) 0.1, 0.9;
}
"""


@pytest.fixture
def r(tmp_path):
    def run(package, code):
        if not shutil.which("Rscript"):
            pytest.skip("R is not installed")
        script = f"if (!suppressMessages(require({package}))) quit(status = 77); {code}"
        done = subprocess.run(
            ["Rscript", "-e", script], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        if done.returncode == 77:
            pytest.skip(f"R lacks {package}")
        assert done.returncode == 0, done.stderr
        return done.stdout.split("|")

    return run


def test_bif_states_keep_their_spaces_both_ways(tmp_path, r):
    (tmp_path / "in.bif").write_text(BNLEARN)
    assert lt.read_model(tmp_path / "in.bif").query("B", {"blood sugar": "very low"})[
        "no thanks"
    ] == pytest.approx(0.1)
    (tmp_path / "in.bif").write_text(BNLEARN.replace("blood sugar", "A"))
    lt.read_model(tmp_path / "in.bif").save(tmp_path / "out.bif")
    assert "{ high, very low }" in (tmp_path / "out.bif").read_text()
    assert r("bnlearn", 'cat(dimnames(read.bif("out.bif")$B$prob)$A, sep = "|")') == [
        "high",
        "very low",
    ]


@pytest.mark.parametrize("name", ["node", "graph"])
def test_names_that_dagitty_reserves_are_refused(name):
    with pytest.raises(lt.InputError, match="reserves"):
        graph_text(lt.Graph([(name, "-->", "x")]), "dagitty")


@pytest.mark.parametrize("opening", ["dag", "digraph"])
def test_groups_that_stand_for_millions_of_edges_are_refused(tmp_path, opening):
    a, b = (" ".join(f"{letter}{i}" for i in range(3000)) for letter in "ab")
    (tmp_path / "g").write_text(f"{opening} {{ {{{a}}} -> {{{b}}} }}")
    with pytest.raises(lt.LimitError, match="edges"):
        lt.read_graph(tmp_path / "g")


def test_a_quote_in_a_matrix_is_escaped_as_r_does(tmp_path, r):
    graph = lt.Graph([('a"b', "-->", "c")])
    lt.write_graph(graph, tmp_path / "m.txt", "adjacency")
    assert (tmp_path / "m.txt").read_text().startswith('"a\\"b" "c"')
    assert lt.read_graph(tmp_path / "m.txt", "adjacency") == graph
    assert r("utils", 'cat(rownames(read.table("m.txt")), sep = "|")') == ['a"b', "c"]


def test_lavaan_frees_only_what_the_graph_has(tmp_path, r):
    assert "A ~~ 0*B" in graph_text(lt.Graph.parse("A --> C <-- B"), "lavaan")
    graphs = [lt.simulate(6, 10, seed=seed).graph for seed in range(12)]
    lt.simulate(6, 200).data.to_csv(tmp_path / "t.csv", index=False)
    for number, graph in enumerate(graphs):
        lt.write_graph(graph, tmp_path / f"{number}.lav")
    freedom = 'fitMeasures(sem(readLines(paste0(i, ".lav")), read.csv("t.csv")), "df")'
    found = r("lavaan", f'cat(sapply(0:11, function(i) {freedom}), sep = "|")')
    assert [int(each) for each in found] == [15 - len(graph.edges) for graph in graphs]
