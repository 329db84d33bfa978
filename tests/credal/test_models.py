"""Fitted models as credal networks, and bounds on their counterfactuals."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.credal import counterfactual_bounds, credal_network
from latentia.models.kernels.cpt import TableKernel
from latentia.models.model import Model
from tests.bounds.scms import Scm
from tests.credal.examples import (
    counts,
    ends,
    fitted,
)

DIAMOND = "A --> B; A --> C; B --> D; C --> D"


def simulated(seed, rows=2000):
    return lt.simulate(DIAMOND, rows, kind="categorical", levels=(2, 3), seed=seed)


def stated(model):
    return Model(TableKernel(k.node, k.parents, k.probabilities) for k in model.kernels.values())


def test_a_precise_network_equals_ordinary_inference():
    for seed in range(8):
        truth = simulated(seed)
        model = stated(lt.fit(truth.graph, truth.data))
        network = credal_network(model)
        for node, given in [("D", {}), ("A", {"D": "b"}), ("B", {"C": "a", "D": "a"})]:
            for state, probability in model.query(node, given=given).items():
                bounds = network.bounds({node: state}, given)
                assert bounds.exact
                assert ends(bounds) == pytest.approx([probability] * 2, abs=1e-9)


def test_the_intervals_narrow_with_the_counts_and_cover_the_truth():
    truth = simulated(0)
    target = (truth.sample(200_000)["D"] == "a").mean()
    widths = {}
    for rows in (200, 20_000):
        models = (lt.fit(truth.graph, truth.sample(rows, seed=seed)) for seed in range(10))
        found = np.array([ends(credal_network(model).bounds("D=a")) for model in models])
        assert np.mean((found[:, 0] <= target) & (target <= found[:, 1])) >= 0.9
        widths[rows] = np.ptp(found, axis=1).mean()
    assert 7 < widths[200] / widths[20_000] < 13


def test_strength_gives_the_imprecise_dirichlet_model():
    network = credal_network(fitted("X --> Y", counts("XY", [30, 10, 5, 3])), strength=2)
    assert ends(network.bounds("Y=1 | X=1")) == pytest.approx((3 / 10, 5 / 10))


def test_parent_values_never_seen_leave_the_answer_open():
    model = fitted("A --> Y; B --> Y", counts("ABY", [20, 10, 20, 10, 20, 10, 0, 0]))
    assert ends(credal_network(model).bounds("Y=1", given="A=1 and B=1")) == (0, 1)
    assert ends(counterfactual_bounds(model, {"Y": 1}, do={"A": 1, "B": 1})) == (0, 1)


def test_an_unknown_state_lists_the_states():
    model = fitted("X --> Y", counts("XY", [30, 10, 5, 3]))
    with pytest.raises(lt.InputError, match="0 or 1"):
        credal_network(model).bounds("X=1 and Y=2")
    with pytest.raises(lt.InputError, match="0 and 1"):
        counterfactual_bounds(model, {"Y": 2})


def test_awkward_states_survive_conversion_and_saving(tmp_path):
    rows = pd.DataFrame({"blood pressure": ["very low", "a,b", ">5", ">5"] * 10})
    credal_network(stated(lt.fit(lt.Graph(nodes=rows.columns), rows))).save(tmp_path / "a.lcn")
    network = lt.read_credal(tmp_path / "a.lcn")
    assert ends(network.bounds({"blood pressure": ">5"})) == pytest.approx((0.5, 0.5))


def test_models_that_their_counts_do_not_support_are_refused():
    truth = simulated(0, rows=300)
    gapped = truth.data.assign(B=truth.data["B"].mask(truth.data.index < 50))
    with pytest.raises(lt.InputError, match="EM filled in"):
        credal_network(lt.fit(truth.graph, gapped))
    hidden = lt.fit(
        truth.graph.replace(hidden=["A"]), truth.data.drop(columns="A"), states={"A": 2}
    )
    with pytest.raises(lt.InputError, match="'A' was never measured"):
        counterfactual_bounds(hidden, {"D": "a"}, do={"B": "a"})
    linear = lt.simulate("A --> B", 100)
    with pytest.raises(lt.InputError, match="probability table for 'A'"):
        credal_network(lt.fit(linear.graph, linear.data))


def test_a_counterfactual_without_confounding_has_the_frechet_bounds():
    model = fitted("X --> Y", counts("XY", [70, 30, 20, 80]))
    bounds = counterfactual_bounds(model, {"Y": 0}, given={"X": 1, "Y": 1}, do={"X": 0})
    assert ends(bounds) == pytest.approx((0.5 / 0.8, 0.7 / 0.8))
    assert bounds.sharp
    assert bounds.interval[0] < bounds.lower < bounds.upper < bounds.interval[1]


def test_every_stated_mechanism_lies_within_the_bounds():
    question = {"given": {"X": 1, "Y": 1}, "do": {"X": 0}}
    graphs = ["X --> M; M --> Y", "C --> X; C --> Y; X --> Y"]
    for seed, graph in product(range(3), graphs):
        rng = np.random.default_rng(seed)
        model = stated(fitted(graph, Scm(graph, rng, noise=5).table(3000, rng)))
        bounds = counterfactual_bounds(model, {"Y": 0}, **question)
        assert bounds.sharp
        for mechanism in ("monotone", "gumbel"):
            answer = model.counterfactual("Y", mechanism=mechanism, **question)
            assert bounds.lower - 0.02 <= answer[0] <= bounds.upper + 0.02


def test_impossible_evidence_is_named():
    model = fitted("X --> Y", counts("XY", [50, 0, 20, 80]))
    with pytest.raises(lt.InputError, match="X = 0 and Y = 1 is impossible"):
        counterfactual_bounds(model, {"Y": 1}, given={"X": 0, "Y": 1}, do={"X": 1})
