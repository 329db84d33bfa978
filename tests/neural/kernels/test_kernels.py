import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import latentia as lt
from benchmarks import neural_digits as digits
from latentia.neural import VAE, Network, Training

GRAPH = "G --> Y; X --> Y; Y --> K; X --> K"
NETWORKS = dict.fromkeys("YK", Network(Training(steps=1500)))


def curved(rows=4000):
    """Y = sin(2X) + G + noise whose spread is 0.1 or 0.4 by G; K follows the product X·Y."""
    rng = np.random.default_rng(0)
    g, x = rng.integers(2, size=rows), rng.normal(size=rows)
    y = np.sin(2 * x) + g + (0.1 + 0.3 * g) * rng.normal(size=rows)
    k = np.where(rng.random(rows) < expit(2 * x * y), "hi", "lo")
    return pd.DataFrame({"G": np.array(["a", "b"])[g], "X": x, "Y": y, "K": k})


@pytest.fixture(scope="module")
def model():
    return lt.fit(GRAPH, curved(), kernels=NETWORKS)


@pytest.fixture(scope="module")
def pictures():
    train, test = digits.split(0)
    return train.fit(0), test


def test_a_network_learns_a_curved_mean_and_a_changing_spread(model):
    for x in -1, 0.3, 1:
        for g, shift, spread in ("a", 0, 0.1), ("b", 1, 0.4):
            found = model.query("Y", do={"X": x, "G": g}, draws=4000)
            assert found.mean == pytest.approx(np.sin(2 * x) + shift, abs=0.08)
            assert found.sd == pytest.approx(spread, rel=0.2)


def test_a_network_learns_an_interaction_and_samples_by_it(model):
    for x, y in (0.5, 1.5), (-0.5, -0.8), (-1, 0.3):
        chance = model.query("K", do={"X": x, "Y": y})["hi"]
        assert chance == pytest.approx(expit(2 * x * y), abs=0.07)
        share = (model.sample(5000, do={"X": x, "Y": y})["K"] == "hi").mean()
        assert share == pytest.approx(chance, abs=0.03)


def test_a_counterfactual_keeps_the_standardised_noise(model):
    seen = {"G": "a", "X": 0.3, "Y": np.sin(0.6) + 0.1}
    assert model.counterfactual("Y", seen, do={"G": "a"}).mean == pytest.approx(seen["Y"])
    assert model.counterfactual("Y", seen, do={"G": "b"}).mean == pytest.approx(
        np.sin(0.6) + 1.4, abs=0.12
    )


def test_a_network_does_not_depend_on_order_or_units(model):
    table = curved().sample(frac=1, random_state=1).iloc[:, ::-1]
    table = table.assign(X=table["X"] * 1e-6, Y=table["Y"] * 1e3 + 1e7)
    other = lt.fit("X --> K; Y --> K; X --> Y; G --> Y", table, kernels=NETWORKS)
    expected = model.query("K", do={"X": 0.5, "Y": 1})["hi"]
    assert other.query("K", do={"X": 0.5e-6, "Y": 1e3 + 1e7})["hi"] == pytest.approx(
        expected, abs=1e-3
    )


def test_nine_parents_of_ten_states_need_no_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(list("abcdefghij"), (500, 9))).add_prefix("P")
    table["Y"] = np.where(table["P0"] < "f", "low", "high")
    fitted = lt.fit(
        "; ".join(f"P{i} --> Y" for i in range(9)),
        table,
        kernels={"Y": Network(Training(steps=600))},
    )
    assert fitted.query("Y", {f"P{i}": "a" for i in range(9)})["low"] > 0.95


def test_a_table_of_counts_is_fitted_as_the_rows_it_stands_for():
    counts = {"A": list("aabb"), "Y": list("xyxy"), "n": [900, 100, 300, 700]}
    fitted = lt.fit("A --> Y", counts, weights="n", kernels={"Y": Network(Training(steps=500))})
    assert [fitted.query("Y", {"A": a})["x"] for a in "ab"] == pytest.approx([0.9, 0.3], abs=0.02)


def test_a_state_that_no_row_had_gives_no_number():
    table = curved(200).assign(G=lambda t: pd.Categorical(t["G"], ["a", "b", "c"]))
    table.loc[0, ["G", "Y"]] = "c", np.nan
    fitted = lt.fit("G --> Y", table, kernels={"Y": Network(Training(steps=50))})
    assert not fitted.query("Y", do={"G": "c"}).determined


def test_the_digit_is_inferred_from_held_out_images(pictures):
    assert digits.inferred(*pictures) >= 0.9


def test_an_independent_classifier_recognises_drawn_and_counterfactual_digits(pictures):
    fitted, test = pictures
    judge = test.judge()
    assert digits.recognised(fitted, judge) >= 0.85
    assert digits.recognised_counterfactuals(fitted, test, judge, count=40) >= 0.8


def test_a_counterfactual_that_changes_nothing_returns_the_image(pictures):
    fitted, test = pictures
    for row in range(10):
        same = digits.imagined(fitted, test, row, digit=test.table["digit"][row])
        assert same == pytest.approx(test.images[row], abs=1e-3)


def test_a_counterfactual_array_is_near_the_true_one_where_the_parent_shifts_it():
    rng = np.random.default_rng(0)
    group, own = rng.integers(2, size=1000), rng.normal(size=(1000, 2)) @ rng.normal(size=(2, 6))
    own, shift = own + 0.2 * rng.normal(size=own.shape), np.arange(6.0)
    arrays, kernels = {"E": own + group[:, None] * shift}, {"E": VAE(2, Training(steps=600))}
    fitted = lt.fit("G --> E", {"G": group}, arrays=arrays, kernels=kernels)
    found = [
        fitted.counterfactual("E", {"G": 0, "E": cells}, do={"G": 1}).mean for cells in own[:20]
    ]
    assert abs(found - (own[:20] + shift)).mean() < 0.25 * abs(own).mean()


def test_an_image_on_another_scale_or_of_another_shape_is_refused(pictures):
    fitted, test = pictures
    with pytest.raises(lt.InputError, match="'image' was at least 0 and at most 16"):
        fitted.query("digit", {"image": test.images[0] * 16})
    with pytest.raises(lt.InputError, match=r"shape \(8, 8\)"):
        fitted.query("digit", {"image": test.images[0].ravel()})


def test_the_autoencoders_likelihood_is_that_of_its_samples():
    rng = np.random.default_rng(0)
    cells = np.clip(rng.normal(3, 4, (500, 1)), 0, None)
    table = pd.DataFrame({"G": rng.choice(["a", "b"], 500)})
    kernel = lt.fit(
        "G --> E", table, arrays={"E": cells}, kernels={"E": VAE(2, Training(steps=300))}
    ).kernels["E"]
    points = np.r_[0, np.arange(0.025, 40, 0.05)][:, None]
    at_zero, *density = np.exp(kernel.log_prob(points, [np.zeros(len(points), int)]))
    drawn = kernel.sample([np.zeros(20_000, int)], 20_000, rng)
    assert at_zero + np.sum(density) * 0.05 == pytest.approx(1, abs=0.02)
    assert at_zero == pytest.approx((drawn == 0).mean(), abs=0.02)
    assert density @ points[1:, 0] * 0.05 == pytest.approx(drawn.mean(), rel=0.05)


def test_an_array_can_be_a_parent():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(1000, 2, 2))
    table = pd.DataFrame({"Y": np.where(cells[:, 0, 1] > 0, "up", "down")})
    brief = Training(steps=300)
    fitted = lt.fit(
        "E --> Y", table, arrays={"E": cells}, kernels={"E": VAE(2, brief), "Y": Network(brief)}
    )
    assert fitted.query("Y", do={"E": [[0, 1], [0, 0]]})["up"] > 0.95
    assert fitted.query("Y", draws=2000)["up"] == pytest.approx(0.5, abs=0.08)


def test_saved_kernels_draw_and_answer_the_same(model, pictures, tmp_path):
    def reloaded(fitted):
        fitted.save(tmp_path / "model.json")
        return lt.read_model(tmp_path / "model.json")

    pd.testing.assert_frame_equal(reloaded(model).sample(50), model.sample(50))
    fitted, test = pictures
    loaded, given = reloaded(fitted), {"image": test.images[0]}
    assert dict(loaded.query("digit", given)) == dict(fitted.query("digit", given))
    assert (digits.drawn(loaded, 3, 5)[0] == digits.drawn(fitted, 3, 5)[0]).all()


def test_a_damaged_network_is_refused_on_loading(model, tmp_path):
    path = tmp_path / "model.json"
    model.save(path)
    document = json.loads(path.read_text())
    next(k for k in document["kernels"] if k["node"] == "Y")["fields"]["weights"].pop(0)
    path.write_text(json.dumps(document))
    with pytest.raises(lt.InputError, match="network of 'Y' is damaged"):
        lt.read_model(path)


@pytest.mark.parametrize(
    ("kernels", "cells", "message"),
    [
        ({"E": Network()}, np.eye(100), "Use VAE"),
        ({"E": VAE()}, np.ones((100, 3)), "same array in every row"),
        ({"G": VAE(), "E": VAE()}, np.eye(100), "Use Network"),
    ],
)
def test_a_kernel_that_does_not_suit_its_node_is_refused(kernels, cells, message):
    with pytest.raises(lt.InputError, match=message):
        lt.fit("G --> E", curved(100), arrays={"E": cells}, kernels=kernels)


def test_a_network_gives_an_amount_its_skew_and_no_negative_value():
    x, noise = np.random.default_rng(0).standard_normal((2, 4000))
    data, kernels = {"X": x, "Y": np.exp(x / 2 + noise)}, {"Y": Network(Training(steps=300))}
    fitted = lt.fit("X --> Y", data, kernels=kernels)
    drawn, answer = fitted.sample(5000, do={"X": 1})["Y"], fitted.query("Y", do={"X": 1})
    assert drawn.min() > 0 and drawn.median() == pytest.approx(np.exp(0.5), rel=0.15)
    assert answer.mean == pytest.approx(np.e, rel=0.15) and 0.05 < np.ptp(answer.interval) < 1.5
