"""Direct and indirect effects, and when there are none to give."""

import numpy as np
import pytest

import latentia as lt
from benchmarks.analysis_studies import BEFORE, mediated, true_effects
from benchmarks.row_studies import censored

RECANTING = "x --> l --> m --> y; x --> m; x --> y; l --> y"


def near(part, truth):
    return abs(part.estimate - truth) < 3.5 * part.standard_error


def test_the_parts_are_those_of_brute_force_and_add_up():
    answer = lt.effect(mediated(np.random.default_rng(0), 6000), "x", "y", BEFORE, through="m")
    truth = true_effects("difference", False)
    assert near(answer.direct, truth["direct"]) and near(answer.indirect, truth["indirect"])
    assert (
        near(answer.mediation.interaction, 0.25 * 0.8)
        and answer.mediation.interaction.p_value < 0.01
    )
    assert near(answer.mediation.share, truth["indirect"] / truth["total"])
    parts = answer.direct.estimate + answer.indirect.estimate
    assert parts == pytest.approx(answer.estimate, abs=answer.standard_error / 4)


def test_a_line_gives_the_product_of_its_paths_and_the_graph_adds_what_confounds_the_mediator():
    graph = "x --> m --> y; x --> y; m <-- c --> y"
    answer = lt.effect(
        lt.simulate(graph, 4000, weights=0.7).data, "x", "y", graph=graph, through="m"
    )
    assert answer.mediation.verdict == "supported" and "given c" in answer.mediation.reason
    assert near(answer.direct, 0.7) and near(answer.indirect, 0.49)
    assert answer.indirect.standard_error < 0.03


def test_a_confounder_that_the_treatment_changes_is_named():
    data = lt.simulate(RECANTING, 3000, weights=0.7).data
    tiers = lt.Knowledge([["x"], ["l"], ["m"], ["y"]])
    for known in ({"graph": RECANTING}, {"before": [], "knowledge": tiers}):
        answer = lt.effect(data, "x", "y", through="m", **known)
        assert (answer.mediation.verdict, answer.mediation.confounders) == ("confounded", ("l",))
        assert answer.direct is answer.indirect is None and answer.estimate
        assert "Add l to `through`" in answer.mediation.reason
    unsure = lt.effect(
        data.assign(noise=data.y[::-1].to_numpy()), "x", "y", [], through="m"
    ).mediation
    assert (unsure.verdict, unsure.confounders) == ("assumed", ("l",))
    assert near(lt.effect(data, "x", "y", graph=RECANTING, through=["l", "m"]).direct, 0.7)


@pytest.mark.parametrize(
    ("graph", "verdict"),
    [
        ("x --> m --> y; x --> y; m <-> y", "confounded"),
        ("x --> y --> m", "not_a_cause"),
        ("x --> m --> l --> y; x --> l", "supported"),
    ],
)
def test_the_graph_gives_the_verdict(graph, verdict):
    answer = lt.effect(lt.simulate(graph, 300).data, "x", "y", graph=graph, through="m")
    assert (answer.verdict, answer.mediation.verdict) == ("supported", verdict)
    assert (answer.indirect is None) == (verdict == "confounded")


def test_an_effect_on_censored_times_that_is_all_indirect_is_found_so():
    rng = np.random.default_rng(0)
    data = censored(rng, 2500, trial=True)
    data = {"x": (data["z"] + rng.normal(size=2500) > 0) * 1, "m": data["z"]} | {
        name: data[name] for name in ("y", "status")
    }
    answer = lt.effect(data, "x", "y", [], event="status", horizon=5, through="m")
    assert near(answer.direct, 0) and answer.indirect.p_value < 0.001


def test_a_mediator_cannot_come_before():
    data = mediated(np.random.default_rng(0), 200)
    with pytest.raises(lt.InputError, match="'m' is in `through`"):
        lt.effect(data, "x", "y", ["m"], through="m")
    with pytest.raises(lt.InputError, match="no measured node"):
        lt.effect(data, "x", "y", graph="x --> y", through="m")
    with pytest.raises(lt.InputError, match="can tell m exactly"):
        lt.effect(data.assign(m=2.5 * data.x + data.a), "x", "y", ["a"], through="m")
