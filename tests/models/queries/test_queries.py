import json
import pickle

import numpy as np
import pytest
from pytest import approx

import latentia as lt
from latentia.models.model import Model
from latentia.runtime.errors import LimitError
from tests.models.truth import BASE, enumerated, random_tables, table, worlds


def random_roles(model, seed):
    rng = np.random.default_rng(seed)
    names = rng.permutation(model.graph.nodes).tolist()
    values = {n: rng.choice(model.variables[n].states).item() for n in names}
    asked, seen, forced = rng.integers(1, 3), rng.integers(3), rng.integers(2)
    given = {n: values[n] for n in names[asked : asked + seen]}
    return names[:asked], given, {n: values[n] for n in names[5 : 5 + forced]}


@pytest.mark.parametrize("seed", range(30))
def test_elimination_equals_enumeration_of_the_joint(seed):
    model = random_tables(seed)
    question = random_roles(model, seed)
    unshared, expected = random_tables(seed), enumerated(model, *question)
    unshared.shared_plan = None
    assert model.shared_plan
    assert dict(model.query(*question)) == approx(expected, abs=1e-12)
    assert dict(unshared.query(*question)) == approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_the_most_probable_explanation_is_the_likeliest_world(seed):
    model = random_tables(seed)
    _, given, do = random_roles(model, seed)
    fitting = [(p, w) for w, p in worlds(model, do) if given.items() <= w.items()]
    p, world = max(fitting, key=lambda pair: pair[0])
    found = model.most_probable(given, do)
    assert {**found, **given, **do} == world
    assert found.probability == approx(p / sum(p for p, _ in fitting))


def test_a_cached_plan_serves_other_values():
    model = random_tables(1)
    for a, b in ("aa", "ab", "ba", "aa"):
        expected = enumerated(model, ["X1"], {"X2": a}, {"X3": b})
        assert dict(model.query("X1", {"X2": a}, {"X3": b})) == approx(expected)


def test_sampling_errors_cover_the_exact_answer():
    scores = []
    for seed in range(40):
        model = random_tables(seed)
        question = random_roles(model, seed)
        exact = model.query(*question)
        sampled = model.query(*question, method="sampling", draws=4000, seed=seed)
        state = exact.most_probable
        scores.append((sampled[state] - exact[state]) / sampled.error[state])
    assert 0.7 < np.std(scores) < 1.3 and max(np.abs(scores)) < 4


def test_gaussian_answers_equal_the_matrix_formulas():
    for seed in range(10):
        truth = lt.simulate(7, 0, degree=3, seed=seed)
        weights = np.zeros((7, 7))
        for (a, b), weight in truth.weights.items():
            weights[int(b[1]) - 1, int(a[1]) - 1] = weight
        weights[6] = 0
        mixing = np.linalg.inv(np.eye(7) - weights)
        mean, covariance = mixing[:, 6] * 2, mixing[:, :6] @ mixing[:, :6].T
        gain = covariance[:2, 2:4] @ np.linalg.inv(covariance[2:4, 2:4])
        found = truth.model.query(["X1", "X2"], {"X3": 1, "X4": -2}, {"X7": 2})
        assert found.method == "exact"
        assert found.mean == approx(mean[:2] + gain @ ([1, -2] - mean[2:4]))
        assert found.covariance == approx(covariance[:2, :2] - gain @ covariance[2:4, :2])


def test_a_discrete_cause_of_an_observed_number_is_exact():
    model = Model.parse("G = bernoulli(0.3); Y = 2 * G + normal()")
    odds = 0.3 / 0.7 * np.exp(2 * 1.5 - 2)
    found = model.query("G", {"Y": 1.5})
    assert found.method == "exact" and found[1] == approx(odds / (1 + odds))


def test_very_unlikely_evidence_gives_the_right_posterior():
    cause = table("C", [], [0.5, 0.5])
    signs = [table(f"E{i}", [cause], [[1 - 1e-9, 1e-9], [1 - 1.02e-9, 1.02e-9]]) for i in range(40)]
    found = Model([cause, *signs]).query("C", {f"E{i}": 1 for i in range(40)})
    assert found[1] == approx(1.02**40 / (1 + 1.02**40))


def test_evidence_that_first_buries_a_state_and_then_revives_it():
    cause = table("C", [], [0.25, 0.75])
    rows = [[1 - 1e-9, 1e-9], [0.5, 0.5]]
    signs = [table(f"E{i}", [cause], rows if i < 60 else rows[::-1]) for i in range(120)]
    assert Model([cause, *signs]).query("C", {f"E{i}": 1 for i in range(120)})[1] == approx(0.75)


@pytest.mark.parametrize("method", ["auto", "sampling"])
def test_impossible_evidence_is_named(method):
    a = table("A", [], [0.5, 0.5])
    c = table("C", [a], [[0.8, 0.2], [0.3, 0.7]])
    model = Model([a, c, table("D", [c], np.eye(2))])
    with pytest.raises(lt.InputError, match="C = 0 and D = 1 is impossible"):
        model.query("A", {"C": 0, "D": 1}, method=method)


def test_evidence_against_an_exact_linear_relation_is_impossible():
    model = Model.parse("X = normal(); Y = 2 * X; Z = Y + normal()")
    assert model.query("Z", {"X": 1, "Y": 2}).mean == approx(2)
    with pytest.raises(lt.InputError, match="impossible"):
        model.query("Z", {"X": 1, "Y": 3})


def test_an_unknown_state_is_never_read_as_a_position():
    x = table("X", [], [0.2, 0.3, 0.5], states=(10, 11, 12))
    model = Model([x, table("Y", [x], np.eye(3))])
    assert model.query("Y", {"X": "11"})[1] == 1
    with pytest.raises(lt.InputError, match=r"no state 2. Its states are 10, 11 and 12"):
        model.query("Y", {"X": 2})


def test_an_oversized_factor_is_refused_and_sampling_still_answers():
    roots = [table(f"R{i}", [], np.full(10, 0.1)) for i in range(12)]
    pairs = [(a, b) for i, a in enumerate(roots) for b in roots[:i]]
    signs = [table(a.node.name + b.node.name, [a, b], np.full((10, 10, 2), 0.5)) for a, b in pairs]
    model, given = Model(roots + signs), {sign.node.name: 0 for sign in signs}
    with pytest.raises(LimitError, match=r'cells.*method="sampling"'):
        model.query("R0", given)
    assert model.query("R0", given, method="sampling", draws=5000)[0] == approx(0.1, abs=0.02)


def test_evidence_too_rare_for_sampling_is_refused():
    model = Model.parse("X = uniform(-1, 1); Y = X + normal(0, 0.000001)")
    with pytest.raises(LimitError, match="Raise `draws`"):
        model.query("X", {"Y": 0.5}, draws=1000)


def test_a_long_chain_needs_no_deep_recursion():
    chain = [table("N0", [], [1, 0])]
    for i in range(1, 1500):
        chain.append(table(f"N{i}", chain[-1:], [[0.999, 0.001], [0.001, 0.999]]))
    assert Model(chain).query("N1499")[0] == approx((1 + 0.998**1499) / 2)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"targets": "c"}, "Did you mean 'C'"),
        ({"targets": []}, "at least one node"),
        ({"targets": "C", "given": {"C": 1}}, "both asked about and given"),
        ({"targets": "C", "given": ["A"]}, "maps nodes"),
        ({"targets": "C", "given": {"A": "x"}}, "takes a number"),
        ({"targets": "C", "given": {"A": np.nan}}, "finite"),
        ({"targets": "C", "do": {"A": {0: 1.0}}}, "equation"),
        ({"targets": "C", "method": "best"}, "no method"),
        ({"targets": "C", "interval": 0.95}, "stated, not fitted"),
    ],
)
def test_a_faulty_question_names_its_fault(question, message):
    with pytest.raises(lt.InputError, match=message):
        lt.simulate(BASE, 0).model.query(**question)


def test_answers_convert_to_json_and_models_travel_between_processes():
    model = random_tables(0)
    joint = json.loads(json.dumps(model.query(["X1", "X2"]).to_dict()))
    assert joint["probabilities"][0]["states"] == ["a", "a"] and joint["determined"]
    assert pickle.loads(pickle.dumps(model)).query("X1") == model.query("X1")


def test_samples_follow_the_evidence():
    model = random_tables(3)
    rows = model.sample(4000, given={"X2": "a"}, do={"X3": "b"})
    assert (rows.X2 == "a").all() and (rows.X3 == "b").all()
    expected = model.query("X1", {"X2": "a"}, {"X3": "b"})["a"]
    assert (rows.X1 == "a").mean() == approx(expected, abs=0.03)


MIXTURE = Model.parse(
    """
    G = categorical(0.2, 0.3, 0.5); T = bernoulli(0.2 + 0.2 * G)
    X = normal(G, 1 + T); Y = (G - 1) * X + T + normal(); Z = Y + normal(0, 1 + G)
    """
)


@pytest.mark.parametrize("target", "GXY")
def test_a_mixture_of_gaussians_is_exact_and_agrees_with_sampling(target):
    exact, sampled = (MIXTURE.query(target, {"Z": 2}, method=m) for m in ("exact", "sampling"))
    assert exact.mean == approx(sampled.mean, abs=0.02)
    assert target == "G" or exact.sd == approx(sampled.sd, abs=0.02)


def test_a_value_that_one_state_gives_exactly_points_to_that_state():
    model = Model.parse("S = bernoulli(); X = S * normal(); Y = 2 * X")
    assert model.query("S", {"Y": 0})[0] == approx(1) and model.query("S", {"Y": 0.1})[1] == 1
