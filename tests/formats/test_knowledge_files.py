import pytest

import latentia as lt
from latentia.formats import write_knowledge
from tests.formats.examples import AWKWARD

KNOWN = lt.Knowledge(
    tiers=[["Age", "Sex"], ["Dose"], ["Cure"]],
    required=[("Dose", "Cure")],
    forbidden=[("Age", "Sex"), ("Sex", "Age"), ("Sex", "Dose")],
)
TEXT = (
    "/knowledge\naddtemporal\n\n1* Age Sex\n2 Dose\n3 Cure\n\n"
    "forbiddirect\nSex Dose\n\nrequiredirect\nDose Cure\n"
)


@pytest.fixture
def read(tmp_path):
    def read_source(text, **options):
        (tmp_path / "known.txt").write_text(text, encoding="utf-8")
        return lt.read_knowledge(tmp_path / "known.txt", **options)

    return read_source


def test_tetrads_text_is_read_and_written(read, tmp_path):
    assert read(TEXT) == KNOWN
    write_knowledge(KNOWN, tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == TEXT


def test_tiers_go_by_their_numbers_not_their_lines(read):
    known = read("// by hand\nAddTemporal\n10 C\n0 A, B\n1\n2\tD\n")
    assert known.tiers == (("A", "B"), ("D",), ("C",))


def test_a_dash_lets_a_tier_cause_only_the_next(read):
    assert read("addtemporal\n1- A\n2 B\n3 C\n").forbidden == (("A", "C"),)


def test_groups_pair_every_cause_with_every_effect(read):
    known = read("/knowledge\nforbiddengroup\nA B\nC\nrequiredgroup\nC\nD E\n")
    assert (known.forbidden, known.required) == ((("A", "C"), ("B", "C")), (("C", "D"), ("C", "E")))


def test_wildcards_are_filled_in_from_the_columns(read):
    known = read(
        "addtemporal\n1 g*\n2 y\nforbiddirect\n*[1] y\n", columns=["g[1]", "g2", "y", "a1"]
    )
    assert (known.tiers, known.forbidden) == ((("g[1]", "g2"), ("y",)), (("g[1]", "y"),))


def test_json_holds_the_names_that_tetrad_cannot(tmp_path):
    known = lt.Knowledge(tiers=[AWKWARD[:3], AWKWARD[3:]], required=[("=1+1", "温度")])
    write_knowledge(known, tmp_path / "known.json")
    assert lt.read_knowledge(tmp_path / "known.json") == known
    with pytest.raises(lt.InputError, match="cannot hold the name 'x -> y'"):
        write_knowledge(known, tmp_path / "known.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A B\n", "Line 1.*before any section"),
        ("", "no section"),
        ("addtemporal\n1 A\nforbidirect\nA B\n", "Line 3: 'forbidirect'"),
        ("forbiddirect\nA B\nrequirdirect\nB C\n", "Line 3.*not a pair"),
        ("requiredirect\nblood pressure stroke\n", "Line 2.*not a pair"),
        ("forbiddengroup\nA B\n", "Line 2.*line of effects"),
        ("addtemporal\n1 g*\n", "Line 2.*wildcard"),
        ("forbiddirect\nA B\nrequiredirect\nA B\n", "both required and forbidden"),
        pytest.param("addtemporal\n1* " + " ".join(map(str, range(2000))), "limit", id="wide"),
        ('{"tier": [["A"]]}', "Did you mean 'tiers'"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(read, text, message):
    with pytest.raises(lt.InputError, match=f"known.txt: .*{message}"):
        read(text)


def test_every_reference_knowledge_file_opens_as_it_is(reference):
    known = {path.name: lt.read_knowledge(path) for path in reference.glob("tables/*/*knowledge*")}
    sizes = {name: (len(k.tiers), len(k.required), len(k.forbidden)) for name, k in known.items()}
    assert sizes == {
        "airfoil-self-noise.knowledge.txt": (3, 0, 6),
        "auto-mpg.knowledge.txt": (5, 0, 0),
        "cites.knowledge.txt": (4, 0, 0),
        "sachs.2005.knowledge.txt": (0, 20, 0),
        "tiers.knowledge.txt": (2, 0, 0),
        "wine.quality.knowledge.txt": (2, 2, 0),
    }
    assert ("alcohol", "quality") in known["wine.quality.knowledge.txt"].required
