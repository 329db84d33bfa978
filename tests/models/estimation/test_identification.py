import numpy as np
import pytest
from pytest import approx

import latentia as lt
from latentia.models.model import Model
from tests.models.truth import SURVEY, repeated

CONFOUNDED = "X --> Y; (H) --> X; H --> Y"
FRONT_DOOR = "X --> M; M --> Y; (H) --> X; H --> Y"
INSTRUMENT = "Z --> X; " + CONFOUNDED


def fitted(text, sizes=(), rows=2000, **options):
    """A fit to uniform rows: the rank depends only on the graph and the numbers of states."""
    graph, sizes, rng = lt.Graph.parse(text), dict(sizes), np.random.default_rng(0)
    data = {node: rng.integers(sizes.get(node, 2), size=rows) for node in graph.measured}
    states = {node: sizes.get(node, 2) for node in graph.hidden}
    return lt.fit(graph, data, states=states, starts=1, max_iterations=3, **options)


def children(count):
    return "; ".join(f"(H) --> C{i}" for i in range(count))


@pytest.mark.parametrize(
    ("graph", "sizes", "parameters", "rank"),
    [
        (children(2), {}, 5, 3),
        (children(3), {}, 7, 7),
        (children(4), {"H": 3}, 14, 13),
        (SURVEY + "; (E)", {"A": 3, "T": 3}, 21, 21),
        (SURVEY + "; (R)", {"A": 3, "T": 3}, 21, 19),
        (CONFOUNDED, {}, 7, 3),
        (FRONT_DOOR, {}, 9, 7),
        (INSTRUMENT, {}, 10, 7),
        (INSTRUMENT, {"Z": 4}, 16, 14),
    ],
)
def test_the_rank_of_known_models(graph, sizes, parameters, rank):
    for seed in range(3):
        record = fitted(graph, sizes, seed=seed).record
        assert (record.parameters, record.rank) == (parameters, rank)


@pytest.mark.parametrize(
    ("graph", "sizes", "target", "question", "determined"),
    [
        (CONFOUNDED, {}, "Y", {"do": {"X": 1}}, False),
        (CONFOUNDED, {}, "Y", {"given": {"X": 1}}, True),
        (FRONT_DOOR, {}, "Y", {"do": {"X": 1}}, True),
        (FRONT_DOOR, {}, "Y", {"given": {"H": 1, "M": 0}}, False),
        (INSTRUMENT, {}, "Y", {"do": {"X": 1}}, False),
        (INSTRUMENT, {"Z": 4}, "Y", {"do": {"X": 1}}, True),
        (SURVEY + "; (R)", {"A": 3, "T": 3}, "T", {"do": {"E": 1}}, True),
        (SURVEY + "; (R)", {"A": 3, "T": 3}, "T", {"given": {"R": 1}}, False),
    ],
)
def test_the_verdict_is_on_the_query_that_was_asked(graph, sizes, target, question, determined):
    for seed in range(5):
        model = fitted(graph, sizes, seed=seed, prior="laplace" if seed % 2 else "mle")
        assert model.query(target, **question).determined == determined


def test_the_front_door_effect_is_right_though_the_tables_are_not_determined():
    truth = lt.simulate(FRONT_DOOR, 20_000, kind="categorical", levels=2, weights=0.9)
    model = lt.fit(FRONT_DOOR, truth.data, states={"H": 2})
    true = truth.model.query("Y", do={"X": "a"})["a"]
    assert abs(true - truth.model.query("Y", {"X": "a"})["a"]) > 0.05
    assert model.query("Y", do={"X": "a"})["a"] == approx(true, abs=0.02)
    assert "only 7 of the 9 parameters" in str(model)


def test_the_verdict_survives_intervening_first_sampling_and_saving(tmp_path):
    truth = lt.simulate(CONFOUNDED, 2000, kind="categorical", levels=2)
    model = lt.fit(CONFOUNDED, truth.data, states={"H": 2})
    model.save(tmp_path / "m.json")
    assert not lt.read_model(tmp_path / "m.json").query("Y", do={"X": "a"}).determined
    assert not model.intervene({"X": "a"}).query("Y").determined
    assert not model.query("Y", do={"X": "a"}, method="sampling").determined
    assert model.query("Y", {"X": "a"}, method="sampling").determined


@pytest.mark.parametrize("shift", [0, 1e6])
def test_a_linear_effect_needs_an_instrument(shift):
    truth = lt.simulate(INSTRUMENT, 1000, weights=0.8)
    data = truth.data + shift
    assert not lt.fit(CONFOUNDED, data, starts=2).query("Y", do={"X": shift + 1}).determined
    model = lt.fit(INSTRUMENT, data, starts=2)
    low, high = (model.query("Y", do={"X": shift + x}).mean for x in (0, 1))
    assert high - low == approx(data.Z.cov(data.Y) / data.Z.cov(data.X), abs=1e-3)
    assert not model.query("H", {"X": shift + 1}).determined


def test_columns_never_filled_together_determine_only_their_margins():
    counts = {(0, None): 30, (1, None): 10, (None, 0): 25, (None, 1): 25}
    model = lt.fit("X --> Y", repeated("XY", counts))
    assert model.query("Y")[0] == approx(0.5, abs=1e-4)
    assert "never filled together" in model.query("Y", {"X": 1}).reason


def test_starts_that_disagree_reveal_what_this_sample_leaves_open():
    # Where X is 1, M is never recorded, and one Y cannot tell three states of M apart.
    truth = Model.parse(
        "X = bernoulli(); M = choice(0, 1, 2); Y = bernoulli(0.1 + 0.4 * M)"
    ).sample(2000)
    model = lt.fit("X --> M; M --> Y", truth.assign(M=truth.M.where(truth.X == 0)))
    assert model.query("M", {"X": 0}).determined
    assert "equally well" in model.query("M", {"X": 1}).reason


@pytest.mark.parametrize("kind", ["categorical", "linear"])
def test_in_random_graphs_every_number_is_right_and_no_adjustable_effect_is_refused(kind):
    from benchmarks.models import verdicts

    assert verdicts(kind, graphs=4).keys() - {"refused"} == {"right"}
