import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """group --> image --> Y: the group shifts a 2 x 2 image by 3, and Y copies one pixel's sign."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=300)
    images = rng.normal(size=(300, 2, 2)) + 3 * group[:, None, None]
    table = pd.DataFrame({"group": np.array(["a", "b"])[group], "Y": images[:, 0, 0] > 0})
    table.to_csv("table.csv", index=False)
    np.save("images.npy", images)
    np.save("bright.npy", np.full((2, 2), 3.0))
    np.save("objects.npy", np.array([{}], object), allow_pickle=True)
    (tmp_path / "graph.txt").write_text("group --> image; image --> Y")
    return tmp_path


FIT = ["fit", "table.csv", "--graph", "graph.txt", "--arrays", "image=images.npy", "-o", "m.json"]


def test_neural_kernels_are_fitted_and_asked_from_the_command_line(command, folder):
    fitted = command(*FIT, "--steps", 200, "--latent", 2)
    assert "variational autoencoder" in fitted.out and "softmax" in fitted.out
    asked = command("query", "m.json", "group", "--given", "image=bright.npy", "--json")
    assert json.loads(asked.out)["probabilities"]["b"] > 0.95
    seen = ["--given", "image=bright.npy,group=b", "--do", "group=a", "--counterfactual"]
    assert command("query", "m.json", "image", *seen, "-o", "other.npy").status == 0
    assert np.load("other.npy") == pytest.approx(np.zeros((2, 2)), abs=0.6)
    assert "for counterfactuals" in command("query", "m.json", "Y", "--rows", "table.csv").err


def test_an_understudy_is_trained_and_asked_from_the_command_line(command, folder):
    assert "(COR)" in command(*FIT, "--understudy", "--strategy", "cor", "--steps", 200).out
    asked = command("query", "m.json", "group", "--given", "image=bright.npy", "--json")
    assert json.loads(asked.out)["probabilities"]["b"] > 0.95
    batch = ["--rows", "table.csv", "--arrays", "image=images.npy", "-o", "answers.csv"]
    assert "300 rows" in command("query", "m.json", "group", *batch).out
    assert (
        pd.read_csv("answers.csv").idxmax(axis=1) == pd.read_csv("table.csv")["group"]
    ).mean() > 0.95
    for option, message in [
        (["--do", "Y=True"], "only conditions"),
        (["--counterfactual"], "only conditions"),
        (["--interval", 0.9], "--interval does not apply"),
        (["-o", "answer.txt"], "--output takes"),
    ]:
        refused = command("query", "m.json", "group", *option)
        assert refused.status == 2 and message in refused.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FIT, "--strategy", "cor"], "--strategy applies only to --understudy"),
        ([*FIT, "--understudy", "--prior", "bdeu"], "--prior does not apply"),
        ([*FIT, "--arrays", "image=objects.npy"], "not a .npy file of numbers"),
        ([*FIT, "--arrays", "image=table.csv"], "not a .npy file of numbers"),
        ([*FIT, "--arrays", "image=none.npy"], "Cannot read none.npy"),
        ([*FIT, "--latent", 2, "--rate", 1000], "diverged"),
        (["fit", "table.csv", "-o", "m.json"], "--graph"),
    ],
)
def test_a_bad_command_is_refused_and_writes_nothing(command, folder, arguments, message):
    refused = command(*arguments)
    assert refused.status == 2 and message in refused.err
    assert not (folder / "m.json").exists()
