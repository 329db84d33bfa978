"""Bad input and the command."""

import json

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from tests.latent import cases

PAIR = cases.measured("A>B", A=3, B=3)


@pytest.fixture
def data():
    return cases.draw(PAIR, 1000, 0, "exponential", weights=1.0)


@pytest.fixture
def table(data, tmp_path):
    data.to_csv(path := tmp_path / "table.csv", index=False)
    return path


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "polytre"}, "Did you mean 'polytree'"),
        ({"alpha": 0}, "alpha must"),
        ({"test": "fisher_z"}, "hsic"),
        ({"test": lambda x, y, given: 1}, "function"),
        ({"combine": "mean"}, "bonferroni"),
        ({"max_latents": 0}, "max_latents must"),
        ({"factors": 4}, "at least 8 correlated columns"),
        ({"factors": 2, "clusters": "strict"}, "factors does not go"),
        ({"method": "hierarchy", "max_latents": 2}, "one latent parent"),
        ({"method": "polytree", "clusters": [["a1", "a2"]]}, "clusters does not go"),
        ({"clusters": 3}, "groups of columns"),
        ({"clusters": [["a1", "A2"]]}, "Did you mean 'a2'"),
        ({"clusters": [["a1", "a2"], ["a2", "b1"]]}, "'a2' is named twice"),
        ({"clusters": ["a1", "a2"]}, "fewer than two"),
        ({"clusters": {"b1": ["a1", "a2"]}}, "'b1' has the name of a column"),
        ({"clusters": [["a1", "a2"]], "exclude": "a2"}, "'a2' is in a cluster, but was left out"),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.find_latents(data, **options)


@pytest.mark.parametrize("method", ["gin", "hierarchy", "polytree"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: np.nan,
        lambda data: np.where(data.index == 5, np.inf, np.sin(data.index)),
        lambda data: data.index,
    ],
    ids=["blank", "infinite", "identifier"],
)
def test_a_bad_column_is_named(data, method, spoil):
    with pytest.raises(lt.InputError, match="culprit"):
        lt.find_latents(data.assign(culprit=spoil(data)), method)


@pytest.mark.parametrize("method", ["gin", "hierarchy", "polytree"])
@pytest.mark.parametrize("formula", ["0 * a1", "a1", "a1 + b1"])
def test_a_redundant_column_is_set_aside(data, method, formula):
    found = lt.find_latents(data.eval(f"culprit = {formula}"), method)
    assert "culprit" in found.left_out
    assert found.graph == lt.find_latents(data, method).graph


@pytest.mark.parametrize("shape", [(0, 6), (3, 6), (12, 30)])
def test_too_few_rows_are_refused(shape):
    with pytest.raises(lt.InputError, match="rows"):
        lt.find_latents(np.random.default_rng(0).normal(size=shape))


@pytest.mark.parametrize(("method", "limit"), [("gin", 500), ("polytree", 200)])
def test_too_many_columns_are_refused(method, limit):
    with pytest.raises(lt.InputError, match=f"at most {limit} columns"):
        lt.find_latents(np.random.default_rng(0).normal(size=(20, limit + 1)), method)


def test_offsets_and_awkward_names_change_nothing(data):
    names = dict(zip(sorted(data), ["blood pressure", "a->b", 'q"', "血压", 7, "(x)"], strict=True))
    found = lt.find_latents(data.rename(columns=names) + 1e9)
    assert set(found.latents["L1"]) == {"blood pressure", "a->b", 'q"'}
    assert set(found.latents["L2"]) == {"血压", "7", "(x)"}
    assert found.graph.edge("L1", "L2") == "-->"


def test_the_command_finds_the_same_order_in_shuffled_columns(command, data, table, tmp_path):
    data.iloc[:, ::-1].to_csv(shuffled := tmp_path / "shuffled.csv", index=False)
    first, second = (json.loads(command("latents", t, "--json").out) for t in (table, shuffled))
    assert first["graph"]["edges"] == second["graph"]["edges"]
    assert first["order"] == [["L1"], ["L2"]]
    assert sorted(first["latents"]["L1"]) == ["a1", "a2", "a3"]


def test_the_command_invents_no_latent_from_noise(command, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6)), columns=list("abcdef"))
    noise.to_csv(path := tmp_path / "noise.csv", index=False)
    assert command("latents", path).out.startswith("Found no hidden variable")


def test_the_command_takes_clusters_and_writes_scores(command, table, tmp_path):
    clusters = ["--clusters", "first=a1,a2,a3", "--clusters", "second=b1,b2,b3"]
    outcome = command("latents", table, *clusters, "--scores", tmp_path / "scores.csv")
    assert "first --> second: effect" in outcome.out
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert (list(scores), len(scores)) == (["first", "second"], 1000)


def test_the_command_reports_bad_input_briefly(command, table):
    outcome = command("latents", table, "--clusters", "x=a1,a2", "--clusters", "x=b1,b2")
    assert (outcome.status, outcome.out) == (2, "")
    assert "its own name" in outcome.err
