import csv

import numpy as np
import pytest

import latentia as lt
from latentia.formats import from_matrix, to_matrix, write_graph
from tests.formats.examples import AWKWARD, KINDS, chain


# From the manuals of pcalg (amatType) and causal-learn.
@pytest.mark.parametrize(
    ("convention", "glyph", "cells"),
    [
        ("pcalg-pag", "-->", (2, 3)),
        ("pcalg-pag", "o->", (2, 1)),
        ("pcalg-pag", "--o", (1, 3)),
        ("pcalg-pag", "<->", (2, 2)),
        ("pcalg-pag", "o-o", (1, 1)),
        ("pcalg-cpdag", "-->", (0, 1)),
        ("pcalg-cpdag", "---", (1, 1)),
        ("causal-learn", "-->", (-1, 1)),
        ("causal-learn", "o->", (2, 1)),
        ("causal-learn", "--o", (-1, 2)),
        ("adjacency", "-->", (1, 0)),
    ],
)
def test_each_edge_has_its_documented_cells(convention, glyph, cells):
    graph = lt.Graph.parse(f"a {glyph} b")
    matrix = to_matrix(graph, convention)
    assert (matrix.loc["a", "b"], matrix.loc["b", "a"]) == cells
    array = np.array([[0, cells[0]], [cells[1], 0]])
    assert from_matrix(array, convention, nodes=["a", "b"]).edges == graph.edges
    assert from_matrix(array.T, convention, nodes=["b", "a"]).edges == graph.edges


@pytest.mark.parametrize("name", ["m.txt", "m.csv"])
@pytest.mark.parametrize(
    ("convention", "kind"),
    [
        ("pcalg-pag", "pag"),
        ("pcalg-pag", "mag"),
        ("pcalg-cpdag", "cpdag"),
        ("causal-learn", "admg"),
    ],
)
def test_a_matrix_file_reads_back_equal(tmp_path, name, convention, kind):
    write_graph(KINDS[kind], tmp_path / name, convention)
    assert lt.read_graph(tmp_path / name, convention) == KINDS[kind]


@pytest.mark.parametrize(
    "text",
    [
        '"a" "b"\n"a" 0 1\n"b" 0 0\n',
        "  a   b\na 0   1\nb 0   0\n",
        '"","a","b"\n"b",0,0\n"a",0,1\n',
        '"","a","b"\n"1",0,1\n"2",0,0\n',
        '"","a","b",\n"a","0","1",\n"b","0","0",\n',
        "a;b\n0;1\n\n0;0\n;\n",
        "\ta\tb\na\t0.0\t1.0\nb\t0.0\t0.0\n",
    ],
)
def test_matrices_open_as_r_pandas_and_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "m.txt").write_text(text)
    assert lt.read_graph(tmp_path / "m.txt", "adjacency") == lt.Graph.parse("a --> b")


def test_a_frame_is_matched_by_its_labels():
    matrix = to_matrix(KINDS["cpdag"], "adjacency")
    assert from_matrix(matrix.iloc[::-1], "adjacency") == KINDS["cpdag"]


def test_no_name_in_a_csv_matrix_is_a_formula(tmp_path):
    write_graph(chain(AWKWARD), tmp_path / "m.csv", "adjacency")
    rows = csv.reader((tmp_path / "m.csv").read_text(encoding="utf-8").splitlines())
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert lt.read_graph(tmp_path / "m.csv", "adjacency") == chain(AWKWARD)


@pytest.mark.parametrize(
    ("graph", "convention", "message"),
    [
        (lt.Graph.parse("a o-> b"), "pcalg-cpdag", "cannot hold the edge a o-> b"),
        (lt.Graph.parse("a <-> b"), "adjacency", "cannot hold the edge a <-> b"),
        (lt.Graph.parse("a --> b", "mag"), "pcalg-cpdag", "hidden causes"),
        (KINDS["admg"], "pcalg-pag", "cannot hold both"),
        (KINDS["cpdag"], "pcalg-pag", "selection bias"),
        (lt.Graph.parse("(u) --> b"), "causal-learn", "cannot mark u as hidden"),
    ],
)
def test_what_a_convention_cannot_hold_is_refused(graph, convention, message):
    with pytest.raises(lt.InputError, match=message):
        to_matrix(graph, convention)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([[0, 2], [3, 0]], "no edge in the convention 'pcalg-cpdag'"),
        ([[1, 0], [0, 0]], "Row a, column a"),
        ([[0, np.nan], [1, 0]], "nan"),
        ([[0, 1, 0], [0, 0, 0]], "must be square"),
    ],
)
def test_a_matrix_that_does_not_fit_its_convention_is_refused(cells, message):
    with pytest.raises(lt.InputError, match=message):
        from_matrix(cells, "pcalg-cpdag", nodes=["a", "b"])
