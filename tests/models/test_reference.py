"""Known answers on public data."""

import json

import numpy as np
import pytest
from pytest import approx

import latentia as lt
from latentia.models.model import Model
from tests.models.truth import SURVEY


@pytest.fixture(scope="module")
def survey(reference):
    return lt.read_table(reference / "transportation_survey.csv")


@pytest.mark.parametrize(
    ("prior", "expected"),
    [("mle", 0.7034), ("laplace", 0.7007), ("jeffreys", 0.7021), ("bdeu", 0.7023)],
)
def test_the_surveys_table_under_each_prior(survey, prior, expected):
    found = lt.fit(SURVEY, survey, prior=prior).query("T", {"O": "emp", "R": "big"})
    assert found["car"] == approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("prior", "expected"), [("mle", [0.6209, 0.5621]), ("laplace", [0.6162, 0.5586])]
)
def test_the_surveys_education_given_travel(survey, prior, expected):
    model = lt.fit(SURVEY, survey, prior=prior)
    found = [model.query("E", {"T": mode})["high"] for mode in ("train", "car")]
    assert found == approx(expected, abs=5e-5)


def test_the_surveys_interventions(survey):
    model = lt.fit(SURVEY, survey)
    assert model.record.log_likelihood == approx(-1771.9316, abs=1e-4)
    assert model.query("T")["car"] == approx(0.6710, abs=5e-5)
    assert model.query("T", {"O": "self"})["car"] == approx(0.5279, abs=5e-5)
    for node, state, expected in [
        ("R", "big", 0.698239),
        ("R", "small", 0.533926),
        ("O", "self", 0.535916),
        ("E", "high", 0.658806),
        ("E", "uni", 0.687264),
    ]:
        assert model.query("T", do={node: state})["car"] == approx(expected, abs=1e-6)


def test_the_survey_with_education_hidden_ends_on_the_boundary(survey):
    model = lt.fit(SURVEY + "; (E)", survey, states={"E": 2})
    assert model.record.log_likelihood == approx(-1519.5554, abs=1e-3)
    assert model.query("T", do={"R": "big"})["car"] == approx(0.6982, abs=5e-5)
    assert sorted(model.kernels["R"].probabilities[:, 0]) == approx([0.56, 1], abs=0.02)
    assert model.record.rank == 21 and "boundary" in str(model)


def test_asia(reference):
    model = lt.read_model(reference / "networks/asia.bif")
    found = [model.query("dysp", do=do)["yes"] for do in ({}, {"smoke": "yes"}, {"smoke": "no"})]
    assert found == approx([0.4360, 0.5528, 0.3191], abs=5e-5)


def test_every_network_loads_and_comes_back_from_our_bif(reference, tmp_path):
    for path in (reference / "networks").glob("*.bif"):
        model = lt.read_model(path)
        model.save(tmp_path / "again.bif")
        for node, kernel in lt.read_model(tmp_path / "again.bif").kernels.items():
            assert np.array_equal(kernel.probabilities, model.kernels[node].probabilities)


def test_queries_agree_with_pgmpy(reference):
    from benchmarks.models import largest_difference_from_pgmpy

    assert largest_difference_from_pgmpy(reference / "networks/child.bif", queries=30) < 1e-8


def test_a_gaussian_gene_network_is_recovered(reference):
    stored = json.loads((reference / "networks/ecoli70.json").read_text())["cpds"]
    lines = [
        f"`{node}` = normal({cpd['coefficients']['(Intercept)'][0]}, {cpd['variance'][0] ** 0.5})"
        + "".join(f" + {cpd['coefficients'][p][0]} * `{p}`" for p in cpd["parents"])
        for node, cpd in stored.items()
    ]
    truth = Model.parse("\n".join(lines))
    model = lt.fit(truth.graph, truth.sample(20_000))
    question = "lacY", {"lacZ": 2.0}, {"asnA": 1.0}
    assert model.query(*question).mean == approx(truth.query(*question).mean, abs=0.02)


def test_three_hidden_factors_reach_the_likelihood_of_a_direct_optimiser(reference):
    from scipy.optimize import minimize

    columns = [f"x{i}" for i in range(1, 10)]
    table = lt.read_table(
        reference / "tables/holzinger-swineford/HolzingerSwineford1939.csv", columns=columns
    )
    edges = [f"(F{i // 3}) --> {column}" for i, column in enumerate(columns)]
    model = lt.fit("; ".join([*edges, "F0 --> F1 --> F2; F0 --> F2"]), table, starts=2)
    observed = np.cov(table.values.T, bias=True)

    def misfit(p):
        loadings, factors = p[:9, None] * np.eye(3).repeat(3, axis=0), np.eye(3)
        factors[np.triu_indices(3, 1)] = factors[np.tril_indices(3, -1)] = p[18:]
        implied = loadings @ factors @ loadings.T + np.diag(p[9:18] ** 2)
        fit = np.linalg.slogdet(2 * np.pi * implied)[1] + np.linalg.solve(implied, observed).trace()
        return fit / 2

    best = -table.rows * minimize(misfit, [0.7] * 18 + [0.3] * 3).fun
    assert model.record.log_likelihood == approx(best, abs=1e-3)
    assert model.record.parameters - model.record.rank == 6  # Each factor's origin and unit.
