"""Writing never costs the user a file, and failing to write gives a message."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import latentia as lt
from latentia.formats import write_knowledge
from tests.discovery.base import base

WRITERS = {
    "search": lambda found, path: found.save(path),
    "graph": lambda found, path: lt.write_graph(found, path, "tetrad"),
    "matrix": lambda found, path: lt.write_graph(found, path, "pcalg-pag"),
    "knowledge": lambda found, path: write_knowledge(lt.Knowledge([["A"], ["B"]]), path),
    "model": lambda found, path: lt.fit("A --> C", base()).save(path),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(("name", "is_read"), [("e.csv", False), ("e.csv", True), ("e.txt", True)])
def test_no_result_replaces_a_table(writer, name, is_read):
    Path(name).write_text(text := base().to_csv(index=False))
    Path("link").symlink_to(name)
    found = lt.discover(name if is_read else base())
    for path in (name, "link"):
        with pytest.raises(lt.InputError, match="holds data"):
            WRITERS[writer](found, path)
    assert Path(name).read_text() == text


@pytest.mark.parametrize("writer", WRITERS)
def test_a_result_replaces_its_own_earlier_file(writer):
    found, path = lt.discover(base()), Path("out.csv" if writer == "matrix" else "out.txt")
    WRITERS[writer](found, path)
    first = path.stat().st_ino
    WRITERS[writer](found, path)
    assert path.stat().st_ino != first


@pytest.mark.parametrize(
    "arguments",
    [
        "query m.scm A --given img=one.npy -o one.npy",
        "query m.scm A --arrays note=x.npy,img=one.npy -o ./one.npy",
        "fit t.csv --graph g.graph --arrays img=one.npy -o one.npy",
    ],
)
def test_a_file_named_inside_an_option_is_an_input_too(command, arguments):
    np.save("one.npy", np.ones(3))
    assert "named twice" in command(*arguments.split()).err
    assert np.load("one.npy").tolist() == [1, 1, 1]


def test_an_interrupted_search_goes_beside_a_finished_one(command, monkeypatch):
    base().to_csv("t.csv", index=False)
    arguments = ["discover", "t.csv", "--save", "x.json", "--report", "x.html"]
    command(*arguments)
    kept = {name: Path(name).read_bytes() for name in ("x.json", "x.html")}
    partial = replace(lt.discover(base()), complete=False, stopped="interrupt")
    with pytest.raises(lt.InputError, match="interrupted"):
        partial.save("x.json")
    monkeypatch.setattr(lt, "discover", lambda *arguments, **options: partial)
    assert command(*arguments).status == 130
    assert {name: Path(name).read_bytes() for name in kept} == kept
    assert not lt.Discovery.load("x.interrupted.json").complete


def test_a_named_pipe_is_written_into(command):
    os.mkfifo("pipe.csv")
    lines = []
    reader = threading.Thread(
        target=lambda: lines.extend(Path("pipe.csv").read_text().splitlines()), daemon=True
    )
    reader.start()
    assert command("simulate", "--rows", 20, "-o", "pipe.csv").status == 0
    reader.join(10)
    assert len(lines) == 21 and Path("pipe.csv").is_fifo()


def run(arguments, **options):
    command = [sys.executable, "-m", "latentia", *arguments.split()]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **options)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_standard_output_gives_a_message():
    Path("g.graph").write_text("A --> B")
    with Path("/dev/full").open("w") as full:
        done = run("convert g.graph", stdout=full)
    assert (done.returncode, done.stderr) == (
        2,
        "Error: Cannot write the result: No space left on device.\n",
    )


@pytest.mark.parametrize("suffix", ["svg", "png", "pdf"])
def test_a_picture_that_cannot_be_written_gives_a_message_and_no_file(suffix):
    resource = pytest.importorskip("resource")
    Path("g.graph").write_text("A --> B --> C")
    done = run(
        f"convert g.graph g.{suffix}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
    )
    assert (
        done.returncode == 2 and "Traceback" not in done.stderr and "Error: Cannot" in done.stderr
    )
    assert [path.name for path in Path().iterdir()] == ["g.graph"]


@pytest.mark.parametrize(
    ("arguments", "kind"), [("absent.csv", "input"), ("t.csv --alpha much", "usage")]
)
def test_an_error_under_json_is_json(command, arguments, kind):
    outcome = command("discover", *arguments.split(), "--json")
    error = json.loads(outcome.out)
    assert (outcome.status, error["kind"]) == (2, kind) and error["error"] in outcome.err


def test_the_command_tells_its_version(command):
    outcome = command("--version")
    assert (outcome.status, outcome.out) == (0, f"latentia {lt.__version__}\n")
