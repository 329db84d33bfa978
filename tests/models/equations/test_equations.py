import numpy as np
import pytest
from pytest import approx
from scipy import stats

import latentia as lt
from latentia.models.model import Model


def correlation(model, a, b, given=None):
    covariance = model.query([a, b], given).covariance
    return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])


def test_a_chain():
    model = Model.parse("X = normal(); Y = X/3 + normal(); Z = Y/16 + normal()")
    assert correlation(model, "X", "Y") == approx(0.31623, abs=1e-5)
    assert correlation(model, "X", "Z") == approx(0.02079, abs=1e-5)
    assert correlation(model, "X", "Z", {"Y": 1}) == approx(0, abs=1e-12)
    assert model.query("Z", do={"X": 1}).mean == approx(1 / 48)


def test_a_fork():
    model = Model.parse("X = normal(); Y = 4*X + normal(); Z = X/10 + normal()")
    assert correlation(model, "Y", "Z") == approx(0.09653, abs=1e-5)
    assert correlation(model, "Y", "Z", {"X": 1}) == approx(0, abs=1e-12)
    assert model.query("Z", do={"Y": 5}).mean == 0


def test_a_collider_and_a_cancellation():
    model = Model.parse("X = normal(); Y = normal(); Z = X + Y + normal()")
    assert correlation(model, "X", "Y") == 0
    assert correlation(model, "X", "Y", {"Z": 0}) == approx(-0.5)
    model = Model.parse("X = normal(); Y = X + normal(); Z = Y - X + normal()")
    assert correlation(model, "X", "Z") == approx(0, abs=1e-12)
    assert correlation(model, "X", "Z", {"Y": 0}) == approx(-0.57735, abs=1e-5)


def test_discrete_colliders():
    model = Model.parse("X = bernoulli(); Y = bernoulli(); Z = X or Y; W = xor(X, Y)")
    assert model.query("X", {"Z": 1})[1] == approx(2 / 3)
    assert model.query("X", {"Z": 1, "Y": 1})[1] == approx(1 / 2)
    assert list(model.query(["X", "W"]).values()) == approx([0.25] * 4)


def test_monty_hall():
    model = Model.parse(
        """
        car = choice(1, 2, 3); pick = choice(1, 2, 3)  # doors
        host = (car + choice(0, 1)) % 3 + 1 if car == pick else 6 - car - pick
        """
    )
    assert model.query("car", {"pick": 1, "host": 3})[2] == approx(2 / 3)
    assert model.variables["host"].states == (1, 2, 3)


def test_dependence_need_not_pass_along_a_chain():
    model = Model.parse(
        """
        X = choice(1, 2)
        Y = "c" if choice(1, 2) == 2 else "a" if X == 1 else "b"
        Z = "i" if Y == "c" or choice(1, 2) == 1 else "j"
        """
    )
    assert [model.query("Z", {"Y": y})["i"] for y in "abc"] == approx([0.5, 0.5, 1])
    for x in (1, 2):
        assert model.query("Z", {"X": x})["i"] == approx(0.75)
        assert model.query("Z", do={"X": x})["i"] == approx(0.75)


@pytest.mark.parametrize(
    ("formula", "peer"),
    [
        ("normal(1, 2)", stats.norm(1, 2)),
        ("normal(1, 3) + 4 * normal()", stats.norm(1, 5)),
        ("uniform(1, 4)", stats.uniform(1, 3)),
        ("laplace(1, 2)", stats.laplace(1, 2)),
        ("logistic(1, 2)", stats.logistic(1, 2)),
        ("gumbel(1, 2)", stats.gumbel_r(1, 2)),
        ("1 - gumbel(0, 2)", stats.gumbel_l(1, 2)),
        ("exponential(3) + 1", stats.expon(1, 3)),
    ],
)
def test_noise_has_its_density_and_its_draws(formula, peer):
    model = Model.parse(f"X = {formula}")
    points = np.array([-3, 1.5, 2, 7])
    assert model.kernels["X"].log_prob(points, []) == approx(peer.logpdf(points))
    assert stats.kstest(model.sample(5000).X, peer.cdf).statistic < 0.03


def test_a_node_takes_the_type_of_its_formula():
    model = Model.parse(
        "N = normal(); C = 3; K = categorical(0.2, 0.3, 0.5) * 10; B = N > 0; S = choice('u', 'v')"
    )
    states = {name: variable.states for name, variable in model.variables.items()}
    assert states == {"N": (), "C": (), "K": (0, 10, 20), "B": (0, 1), "S": ("u", "v")}
    assert model.query("K").mean == approx(13)


def test_any_name_can_be_written():
    text = (
        "`a; b = #` = normal(); µ = 2 * `a; b = #`; lambda = µ + `x``y`; `x``y` = 1; exp = lambda"
    )
    model = Model.parse(text)
    assert model.query("exp", do={"a; b = #": 2}).mean == approx(5)
    assert model.graph.parents("lambda") == ("µ", "x`y")


def test_evidence_on_a_threshold_is_weighed_by_rejection():
    found = Model.parse("X = normal(); T = X + normal() > 0").query("X", {"T": 1})
    assert found.mean == approx(1 / np.sqrt(np.pi), abs=4 * found.error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Y = 2X", "Write \\* for every product"),
        ("X = normal(); Y = x", "equation of 'Y'.*Did you mean 'X'"),
        ("X = Y; Y = Z; Z = X", "cycle"),
        ("X = 1\nX = 2", "Line 2.*second equation"),
        ("X = 1\n\nX + 2", "Line 3.*not an equation"),
        ("X = norml()", "Did you mean 'normal'"),
        ("X = normal(1)", "takes 2 or none"),
        ("X = normal() ^ 2", r"\*\* 2 for a power"),
        ("X = normal(0, exponential())", "its own equation"),
        ("G = choice('a', 'b'); Y = G == 'A'", "no state 'A'"),
        ("G = choice('a', 'b'); Y = G + 1", "text as a number"),
        ("X = __import__('os')", "no function"),
        ("X = [1][0]", "formulas lack"),
        ("X = " + "-" * 500 + "1", "nested more than"),
        ("X = log(normal())", "infinite or undefined"),
        ("X = log(normal()) > 0", "infinite or undefined"),
        ("X = bernoulli(1.5)", "between 0 and 1"),
        ("X = normal(0, -1)", "negative spread"),
        ("X = 9 ** 9 ** 9", "infinite or undefined"),
        ("# nothing", "at least one node"),
    ],
)
def test_a_faulty_equation_names_its_fault(text, message):
    with pytest.raises(lt.InputError, match=message):
        Model.parse(text).sample(100)
