import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import latentia as lt
from latentia.discovery.results.record import Stability
from latentia.display.result_scenes import scene_of
from tests.display.examples import AWKWARD, KINDS, result

SVG = "{http://www.w3.org/2000/svg}"


def groups(picture, kind):
    """The drawn nodes or edges by their tooltip, which those of the legend lack."""
    found = ElementTree.fromstring(picture.svg).iterfind(f".//{SVG}g[@class='{kind}']")
    return {title: group for group in found if (title := group.findtext(f"{SVG}title"))}


def words(element):
    return " ".join(text.text or "" for text in element.iter(f"{SVG}text"))


def all_words(picture):
    return words(ElementTree.fromstring(picture.svg))


def mark_near(picture, node, other):
    """The shape drawn at `node`'s end of the only edge, judged by its place on the page."""
    (edge,) = groups(picture, "edge").values()
    height = {n: float(g.find(f"{SVG}text").get("y")) for n, g in groups(picture, "node").items()}
    shapes = [("circle", e.get("cy")) for e in edge.iter(f"{SVG}ellipse")]
    shapes += [
        ("arrow", e.get("points").split()[0].split(",")[1]) for e in edge.iter(f"{SVG}polygon")
    ]
    # A name's baseline lies about 4 points below the centre of its node.
    near = [
        s for s, y in shapes if abs(float(y) + 4 - height[node]) < abs(float(y) + 4 - height[other])
    ]
    return near[0] if near else "tail"


@pytest.mark.parametrize(
    ("glyph", "at_z", "at_a"),
    [
        ("-->", "tail", "arrow"),
        ("o->", "circle", "arrow"),
        ("<-o", "arrow", "circle"),
        ("--o", "tail", "circle"),
        ("<->", "arrow", "arrow"),
        ("o-o", "circle", "circle"),
        ("---", "tail", "tail"),
    ],
)
def test_each_mark_is_drawn_at_its_own_end(glyph, at_z, at_a):
    picture = lt.plot(lt.Graph.parse(f"z {glyph} a", "pag"))
    assert (mark_near(picture, "z", "a"), mark_near(picture, "a", "z")) == (at_z, at_a)


def test_the_legend_explains_the_edges_drawn_as_their_kind_means_them():
    dag, pag = (all_words(lt.plot(lt.Graph.parse("x --> y", kind))) for kind in ("dag", "pag"))
    assert "direct cause" in dag and "directly or through" in pag
    assert "hidden" not in dag + pag


def test_names_are_drawn_as_text():
    names = [*AWKWARD, "<b>b</b>", "&lt;", "back\\N\\", "{a|b}", "$x$"]
    drawn = groups(lt.plot(lt.Graph(nodes=names)), "node")
    assert {name: words(group) for name, group in drawn.items()} == {n: n for n in names}


def test_a_long_name_is_shortened_but_kept_in_its_tooltip():
    name = "How often did you feel tired during the last month? " * 5 + "\x07!"
    ((title, group),) = groups(lt.plot(lt.Graph(nodes=[name])), "node").items()
    assert title == name.replace("\x07", " ") and words(group).endswith("…")


@pytest.mark.parametrize("kind", KINDS)
def test_every_result_is_drawn_with_all_its_nodes(kind):
    assert set(groups(lt.plot(result(kind)), "node")) == set(result(kind).graph.nodes)


def test_stability_labels_each_edge_and_dashes_the_rare_ones():
    found = result("discovery")
    (a, glyph, b), (c, other, d) = found.graph.edges[:2]
    shares = [
        Stability(a, b, {glyph: 0.6, "<->": 0.3, "none": 0.1}),
        Stability(c, d, {other: 0.2, "none": 0.8}),
    ]
    edges = groups(lt.plot(replace(found, stability=tuple(shares))), "edge")
    often = edges[f"{a} {glyph} {b}: 60%; {a} <-> {b}: 30%; no edge: 10%"]
    rare = edges[f"{c} {other} {d}: 20%; no edge: 80%"]
    assert [words(each).strip().split(", ")[1] for each in (often, rare)] == ["90% (60%)", "20%"]
    dashed = [bool(edge.find(f"{SVG}path").get("stroke-dasharray")) for edge in (often, rare)]
    assert dashed == [False, True]


def test_hidden_nodes_are_dashed_ellipses_and_their_edges_carry_loadings():
    found = result("latents")
    picture, (latent,) = lt.plot(found), found.latents
    ellipses = {n: g.find(f"{SVG}ellipse") for n, g in groups(picture, "node").items()}
    assert [n for n, ellipse in ellipses.items() if ellipse is not None] == [latent]
    assert ellipses[latent].get("stroke-dasharray")
    for column, loading in found.loadings[latent].items():
        label = words(groups(picture, "edge")[f"{latent} --> {column}"])
        assert float(label.replace("−", "-")) == pytest.approx(loading, abs=0.005)


def test_a_check_draws_the_dependence_that_the_graph_lacks():
    check = result("check")
    missing = {(line.a, line.b) for line in scene_of(check).lines if line.standing == "missing"}
    assert missing == {(v.a, v.b) for v in check.violations} != set()


def test_credal_graphs_show_formulas_and_cycles_and_claim_no_cause(tmp_path):
    (tmp_path / "n.lcn").write_text(
        "a: 0.1 <= P(B or C | A) <= 0.2\nb: 0.1 <= P(D | B) <= 0.2\nc: 0.1 <= P(A | D) <= 0.2\n"
    )
    network = lt.read_credal(tmp_path / "n.lcn")
    assert set(groups(lt.plot(network.dependency_graph), "node")) == {*"ABCD", "B or C"}
    assert set(groups(lt.plot(network), "node")) == set("ABCD")
    said = all_words(lt.plot(network))
    assert "directed cycle" in said and "not causal" in said


def long_chain(length):
    return lt.Graph([(f"v{i}", "-->", f"v{i + 1}") for i in range(length - 1)])


def test_focus_keeps_the_nearest_nodes_and_says_so():
    picture = lt.plot(long_chain(5000), focus="v700")
    drawn = sorted(int(name[1:]) for name in groups(picture, "node"))
    assert drawn in (list(range(690, 710)), list(range(691, 711)))
    assert "20 of 5,000 nodes" in all_words(picture)
    with pytest.raises(lt.InputError, match="Did you mean 'v1'"):
        lt.plot(long_chain(3), focus="V1")


def test_a_graph_too_large_or_dense_to_lay_out_is_cropped():
    complete = lt.Graph([(i, "-->", j) for j in range(120) for i in range(j)])
    assert len(groups(lt.plot(complete), "edge")) == 595
    assert len(groups(lt.plot(lt.Graph(nodes=range(1000))), "node")) == 300


@pytest.mark.parametrize(
    ("name", "start"), [("g.svg", b"<svg"), ("g.PNG", b"\x89PNG"), ("g.pdf", b"%PDF")]
)
def test_the_suffix_chooses_the_file_type(tmp_path, name, start):
    lt.plot(long_chain(2), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_what_cannot_be_drawn_is_refused_without_a_file(tmp_path):
    with pytest.raises(lt.InputError, match="End the name in"):
        lt.plot(long_chain(2), tmp_path / "g.jpg")
    with pytest.raises(lt.InputError, match="no graph to draw"):
        lt.plot([1, 2], tmp_path / "g.svg")
    assert not list(tmp_path.iterdir())


def test_drawing_is_silent_and_loads_nothing_heavy():
    code = (
        "import sys, latentia as lt; lt.plot(lt.Graph.parse('a o-> b')).svg;"
        "print([m for m in ('matplotlib', 'pandas', 'numba', 'jinja2') if m in sys.modules])"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (run.stdout, run.stderr) == ("[]\n", "")
