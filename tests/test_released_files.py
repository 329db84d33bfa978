"""Files in tests/released were written by release 0.1.0, with its answers. Never rewrite them."""

import json
from pathlib import Path

import pytest

import latentia as lt

FOLDER = Path(__file__).with_name("released")
ANSWERS = json.loads((FOLDER / "answers.json").read_text("utf-8"))


def holds(new, old):
    """Whether a document has all that an older one had."""
    if isinstance(old, dict):
        return all(key == "version" or holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_gives_the_answer_that_it_gave(name):
    asked = ANSWERS[name]
    answer = lt.read_model(FOLDER / f"{name}.json").query(asked["target"], **asked["question"])
    found = dict(answer) if isinstance(asked["answer"], dict) else answer.mean
    assert found == pytest.approx(asked["answer"], rel=1e-5)


@pytest.mark.parametrize("name", [*ANSWERS, "discovery"])
def test_a_file_opens_whole(name, tmp_path):
    path = FOLDER / f"{name}.json"
    (lt.Discovery.load if name == "discovery" else lt.read_model)(path).save(tmp_path / "new.json")
    assert holds(*(json.loads(each.read_bytes()) for each in (tmp_path / "new.json", path)))
