"""The curve of a dose, and its mean slope."""

import numpy as np
import pytest

import latentia as lt
from benchmarks.analyses import curve_figures
from benchmarks.analysis_studies import BEFORE, dosed
from benchmarks.row_studies import OTHERS
from tests.rates import at_least


@pytest.mark.parametrize("curve", ["a plateau", "a threshold"])
def test_the_band_holds_the_whole_curve_and_the_mean_slope_is_right(curve):
    band, slope, errors = curve_figures(range(25), curve)
    assert at_least(0.94, band) and at_least(0.94, slope) and abs(np.mean(errors)) < 0.05


def test_the_weights_mend_a_wrong_outcome_model():
    rng = np.random.default_rng(0)
    a, noise, error = rng.normal(size=(3, 30_000))
    x = 0.4 * a + noise
    # At every dose the mean is 0, but the regression takes a x² for a cubic in the dose.
    answer = lt.effect(
        {"a": a, "x": x, "y": a * x * x + error}, "x", "y", ["a"], doses=[-1.5, 0, 1.5]
    )
    assert [point.estimate for point in answer.doses] == pytest.approx([0, 0, 0], abs=0.16)
    assert abs(answer.curve[0].estimate) > 0.16


def test_only_doses_that_the_rows_reach_are_given():
    data = dosed(np.random.default_rng(0), "a line")
    answer = lt.effect(data, "x", "y", BEFORE, doses=[0.5, -0.5, 9])
    assert answer.to_frame().dose.tolist() == [-0.5, 0.5] and "not at 9" in " ".join(answer.notes)
    with pytest.raises(lt.InputError, match="Choose other `doses`"):
        lt.effect(data, "x", "y", BEFORE, doses=[9])
    with pytest.raises(lt.InputError, match="no dose occurs among all kinds"):
        lt.effect(data.assign(x=data.x + 6 * data.a), "x", "y", BEFORE, doses="auto")
    with pytest.raises(lt.InputError, match="takes numbers"):
        lt.effect(data, "x", "y", BEFORE, doses=["low"])


def test_a_dose_of_few_whole_values_gets_a_curve_too():
    data = dosed(np.random.default_rng(0), "a line")
    answer = lt.effect(
        data.assign(x=(2 * data.x).round().clip(-3, 3)), "x", "y", BEFORE, doses="auto"
    )
    assert {point.dose for point in answer.doses} >= {-1, 0, 1}


def test_the_curve_obeys_weights_and_groups():
    low, high = OTHERS["weights, a dose"].answer(0, doses=[-1, 1]).doses
    assert high.estimate - low.estimate == pytest.approx(2, abs=0.75)
    study = OTHERS["people, with a shared trend"]
    grouped, plain = (study.answer(0, doses=[2], group=g, time=False) for g in ("person", False))
    assert grouped.doses[0].standard_error > 1.3 * plain.doses[0].standard_error
