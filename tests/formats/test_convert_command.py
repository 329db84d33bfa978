import pytest

import latentia as lt


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("pag { B @-> A; C @-> A }")
    return tmp_path


def test_the_suffix_chooses_the_format(command, folder):
    assert command("convert", "in.txt", "out.txt").status == 0
    assert "1. B o-> A" in (folder / "out.txt").read_text()


def test_without_a_target_the_text_is_printed(command):
    assert "B o-> A\n" in command("convert", "in.txt").out
    assert command("convert", "in.txt", "--to", "pcalg-pag").out.splitlines()[1] == '"B" 0 2 0'


def test_a_matrix_needs_its_convention_both_ways(command):
    assert "does not say which format" in command("convert", "in.txt", "m.csv").err
    command("convert", "in.txt", "m.csv", "--to", "pcalg-pag")
    assert "name its convention" in command("convert", "m.csv", "back.json").err
    command("convert", "m.csv", "back.json", "--from", "pcalg-pag")
    assert lt.read_graph("back.json") == lt.read_graph("in.txt")


def test_knowledge_is_converted_too(command, folder):
    (folder / "known.txt").write_text("/knowledge\naddtemporal\n1 B\n2 A\n")
    command("convert", "known.txt", "known.json")
    assert lt.read_knowledge("known.json") == lt.Knowledge(tiers=[["B"], ["A"]])
    assert "1 B\n2 A\n" in command("convert", "known.json").out


def test_a_graph_file_can_be_drawn(command, folder):
    command("convert", "in.txt", "out.png")
    assert (folder / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.lav"], "cannot hold the edge B o-> A"),
        (["out.txt", "--focus", "A"], "crops a picture"),
        (["in.txt"], "would be lost"),
        (["out.txt", "--to", "tetard"], "Did you mean 'tetrad'"),
        (["out.txt", "--kind", "dag"], "cannot hold the edge"),
    ],
)
def test_a_refusal_is_short_and_leaves_no_file(command, folder, arguments, message):
    outcome = command("convert", "in.txt", *arguments)
    assert outcome.status == 2 and message in outcome.err
    assert [path.read_text() for path in folder.iterdir()] == ["pag { B @-> A; C @-> A }"]
