"""Verdicts where the directions come from the data."""

import numpy as np
import pytest

import latentia as lt
from benchmarks import effect_questions as questions
from tests.rates import at_least, at_most

SEEDS = range(20)
# Two independent causes of X show that it is their effect, and that it alone carries them to Y.
Y_STRUCTURE = "A --> X; B --> X; X --> Y"


def draw(graph, seed=0, rows=5000, weights=0.8):
    return lt.simulate(graph, rows, weights=weights, seed=seed).data


def verdicts(graph, x="X", y="Y", **options):
    return [lt.effect(draw(graph, seed, **options), x, y).verdict for seed in SEEDS]


def test_few_answers_are_confidently_wrong_and_most_decidable_ones_right():
    marks = [
        (question.kind != "open", questions.score(question))
        for seed in range(20_000, 20_080)
        for question in questions.linear(seed)
    ]
    assert len(marks) > 200
    assert at_most(0.01, (mark == "wrong" for _, mark in marks))
    assert at_least(0.8, (mark == "right" for decidable, mark in marks if decidable))


def test_a_y_structure_is_supported_and_its_interval_covers_the_truth():
    answers = [lt.effect(draw(Y_STRUCTURE, seed), "X", "Y") for seed in SEEDS]
    supported = [a for a in answers if a.verdict == "supported"]
    assert at_least(0.98, (a.verdict == "supported" for a in answers))
    assert at_least(0.95, (a.interval[0] <= 0.8 <= a.interval[1] for a in supported))


def test_the_total_effect_passes_through_mediators():
    answers = [
        lt.effect(draw(f"{Y_STRUCTURE}; X --> M --> Y", seed), "X", "Y") for seed in range(10)
    ]
    supported = [a for a in answers if a.verdict == "supported"]
    assert at_least(0.97, (a.verdict == "supported" for a in answers))
    assert all("M" not in a.adjustment for a in supported)
    assert np.mean([a.estimate for a in supported]) == pytest.approx(0.8 + 0.64, abs=0.02)


def test_an_effect_is_not_a_cause_of_its_cause():
    assert at_least(0.98, (each == "not_a_cause" for each in verdicts(Y_STRUCTURE, "Y", "X")))


def test_a_hidden_common_cause_that_the_data_show_gives_no_estimate():
    answers = [lt.effect(draw("A --> X <-> Y <-- B", seed), "X", "Y") for seed in SEEDS]
    assert at_least(0.9, (a.verdict == "confounded" for a in answers))
    assert all(a.estimate in (None, 0.0) for a in answers)
    assert "should not be read as the effect" in " ".join(str(answers[0]).split())


def test_two_columns_alone_are_ambiguous_with_both_possible_effects():
    answer = lt.effect(draw("X --> Y"), "X", "Y")
    assert (answer.verdict, answer.estimate, answer.interval) == ("ambiguous", None, None)
    assert [each.estimate for each in answer.possible] == pytest.approx([0, 0.8], abs=0.05)
    assert "before" in answer.would_settle[0]


def test_a_zero_that_is_doubted_is_never_the_only_possibility():
    answers = [lt.effect(draw(Y_STRUCTURE, seed, 200, 0.4), "X", "A") for seed in range(40)]
    doubted = [answer for answer in answers if answer.verdict == "ambiguous"]
    assert len(doubted) >= 10
    assert all(any(each.adjustment is not None for each in a.possible) for a in doubted)


@pytest.mark.parametrize("before", [None, ["A", "B"]])
@pytest.mark.parametrize("rows", [300, 5000])
def test_an_effect_too_weak_to_detect_is_never_called_zero(before, rows):
    weights = {("A", "X"): 0.8, ("B", "X"): 0.8, ("X", "Y"): 0.01}
    for seed in SEEDS:
        answer = lt.effect(draw(Y_STRUCTURE, seed, rows, weights), "X", "Y", before)
        assert answer.verdict != "not_a_cause"
        intervals = [answer.interval, *(each.interval for each in answer.possible)]
        assert any(span and span[0] < span[1] for span in intervals)


def test_arrangement_names_units_and_workers_change_only_the_units():
    for seed in range(8):
        for question in questions.linear(seed, rows=1500):
            data, x, y = question.data, question.x, question.y
            plain = lt.effect(data, x, y, workers=1)
            other = data.sample(frac=1, random_state=seed).iloc[:, ::-1]
            other = other.assign(**{x: other[x] * 1e-6, y: other[y] + 1e6}).add_prefix("z")
            moved = lt.effect(other, f"z{x}", f"z{y}", workers=2)
            assert moved.verdict == plain.verdict
            if plain.estimate is not None:
                assert moved.estimate == pytest.approx(plain.estimate * 1e6, rel=1e-5)
                assert {name[1:] for name in moved.adjustment or ()} == {*(plain.adjustment or ())}


def test_resamples_report_every_verdict_and_leave_the_estimate():
    data = draw(Y_STRUCTURE)
    plain, resampled = (lt.effect(data, "X", "Y", resamples=count) for count in (0, 10))
    assert resampled.estimate == plain.estimate
    assert sum(resampled.stability.values()) == pytest.approx(1)
    assert resampled.stability["supported"] >= 0.7


def test_several_pairs_equal_the_single_questions():
    data = draw(f"{Y_STRUCTURE}; Y --> Z")
    table = lt.effect(data, ["X", "Y"], ["Y", "Z"])
    assert [(e.treatment, e.outcome) for e in table] == [("X", "Y"), ("X", "Z"), ("Y", "Z")]
    for answer in table:
        single = lt.effect(data, answer.treatment, answer.outcome)
        assert (answer.verdict, answer.estimate) == (single.verdict, single.estimate)
    assert table["X", "Z"].estimate == pytest.approx(0.64, abs=0.05)


def test_a_saved_search_gives_the_answer_of_a_fresh_one(tmp_path):
    data = draw(Y_STRUCTURE)
    lt.discover(data).save(tmp_path / "found.json")
    answer = lt.effect(data, "X", "Y", graph=lt.Discovery.load(tmp_path / "found.json"))
    assert (answer.verdict, answer.estimate) == ("supported", lt.effect(data, "X", "Y").estimate)


def test_a_cpdag_does_not_pass_for_proof_that_nothing_is_hidden():
    data = draw("A --> X; B --> Y; X <-> Y; X --> Y")
    assert lt.effect(data, "X", "Y", graph=lt.discover(data, "pc")).verdict != "supported"


def test_a_covariance_matrix_gives_the_estimate_of_its_table():
    data = draw(Y_STRUCTURE)
    matrix = lt.Covariance(data.cov().to_numpy(), len(data), tuple(data))
    ours, rows = lt.effect(matrix, "X", "Y"), lt.effect(data, "X", "Y")
    assert ours.estimate == pytest.approx(rows.estimate)
    assert ours.standard_error == pytest.approx(rows.standard_error, rel=0.1)


def test_a_wide_table_is_pruned_and_the_true_confounders_are_adjusted_for():
    core = lt.simulate(
        "I1 --> X; I2 --> X; X --> Y; X <-- Z1 --> Y; X <-- Z2 --> Y; X <-- Z3 --> Y",
        1000,
        weights={("X", "Y"): 0.5, ("I1", "X"): 1.0, ("I2", "X"): 1.0}
        | {(z, end): 0.7 for z in ("Z1", "Z2", "Z3") for end in "XY"},
        seed=1,
    )
    data = lt.simulate(2493, 1000, degree=2, seed=0).data.join(core.data)
    answer = lt.effect(data, "X", "Y")
    assert {"Z1", "Z2", "Z3"} <= set(answer.adjustment)
    assert answer.estimate == pytest.approx(0.5, abs=4 * answer.standard_error)
    assert sum("not examined" in why for why in answer.left_out.values()) > 2000
