import json

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks import design_studies as studies
from benchmarks.designs import answers, real_answers
from tests.rates import at_least, at_most

SEEDS = range(40)


def draw(kind, **options):
    return kind(np.random.default_rng(0), **options)


@pytest.mark.parametrize("name", studies.SOUND)
def test_a_sound_design_covers_the_truth(name):
    held, verdicts = zip(*answers(studies.SOUND[name], SEEDS), strict=True)
    assert at_least(0.95, held)
    weak = "weak" in name or "little" in name
    assert weak or at_least(0.97, (verdict == "supported" for verdict in verdicts))


@pytest.mark.parametrize("name", studies.BROKEN)
def test_a_broken_design_is_not_supported(name):
    verdicts = [verdict for _, verdict in answers(studies.BROKEN[name], SEEDS[:15])]
    assert at_most(0.1, (verdict == "supported" for verdict in verdicts))


@pytest.mark.parametrize("name", studies.UNDECLARED)
def test_with_before_alone_the_interval_holds_the_truth(name):
    assert at_least(0.9, (held for held, _ in answers(studies.UNDECLARED[name], SEEDS[:15])))


def test_real_studies_agree_with_their_accepted_analyses(reference):
    for name, answer, value, error in real_answers(reference):
        assert abs(answer.estimate - value) < error, name
        # In Thornton's trial, 8% of the controls lack the outcome, and hardly any of the others.
        assert answer.verdict == ("assumed" if "thornton" in name else "supported"), name
        # With one treated state, the accepted error is known to be too small.
        assert 0.7 * error < answer.standard_error < (9 if "organ" in name else 1.4) * error, name


def test_one_instrument_gives_the_ratio_of_two_differences():
    study = draw(studies.encouragement)
    gaps = study.data.groupby("z").mean().diff().iloc[1]
    assert study.ask().estimate == pytest.approx(gaps.y / gaps.x)
    assert study.ask().estimand == "late" and "compliers" in study.ask().headline


def test_judges_in_a_graph_give_the_answer_of_the_design():
    study = draw(studies.judges)
    drawn = lt.effect(study.data, "x", "y", graph="judge --> x --> y; x <-> y")
    assert drawn.estimand == "late" and drawn.interval == pytest.approx(study.ask().interval)


def test_an_instrument_that_moves_nothing_bounds_nothing():
    found = [studies.instrument(np.random.default_rng(seed), push=0).ask() for seed in SEEDS[:20]]
    assert at_least(0.95, (each.interval == (-np.inf, np.inf) for each in found))
    assert at_least(0.99, (each.verdict == "ambiguous" for each in found))


def test_a_panel_is_least_squares_with_a_level_for_each_group_and_period():
    study = draw(studies.panel)
    data = study.data.sample(frac=0.8, random_state=0)
    terms = pd.get_dummies(data.drop(columns="y"), columns=["unit", "period"], dtype=float)
    slope = np.linalg.lstsq(terms, data.y)[0][0]
    assert lt.effect(data, "x", "y", **study.options).estimate == pytest.approx(slope)


def test_one_cohort_gives_the_difference_of_two_changes():
    study = draw(studies.rollout)
    data = study.data[study.data.period.between(2002, 2003)]
    wide = data.pivot(index="unit", columns="period")
    changes = (wide.y[2003] - wide.y[2002]).groupby(wide.x[2003]).mean()
    answer = lt.effect(data, "x", "y", **study.options)
    assert answer.estimate == pytest.approx(changes[1] - changes[0])
    assert (answer.estimand, answer.checks[0].passed) == ("att", None)


def test_covariates_mend_trends_that_depend_on_them():
    def held(seed):
        rng = np.random.default_rng(seed)
        size = rng.normal(size=(200, 1))
        x = (size + rng.normal(size=(200, 1)) > 0.5) & (np.arange(4) >= 2)
        y = x + size * np.arange(4) + rng.normal(size=x.shape)
        data = studies.long_table(x=x * 1, y=y, size=size * np.ones(4))
        low, high = lt.effect(data, "x", "y", "size", design=lt.Rollout(), **studies.PANEL).interval
        return low < 1 < high and high - low < 1.5

    assert at_least(0.95, map(held, SEEDS))


@pytest.mark.parametrize(
    "name", ["Three instruments", "Panel", "Cutoff", "Proxies", "Rollout, with a growing effect"]
)
def test_order_and_units_change_only_the_units(name):
    study = draw(studies.SOUND[name])
    turned = study.data.assign(y=1000 * study.data.y + 7).iloc[::-1, ::-1]
    found = lt.effect(turned, "x", "y", **study.options)
    assert found.interval == pytest.approx(1000 * np.array(study.ask().interval), rel=1e-5)


@pytest.mark.parametrize("name", ["Three instruments", "100 judges", "Cutoff", "Proxies"])
def test_copies_of_a_row_in_one_group_add_nothing(name):
    study = draw(studies.SOUND[name])
    thrice = pd.concat([study.data.assign(home=range(len(study.data)))] * 3)
    found, once = lt.effect(thrice, "x", "y", group="home", **study.options), study.ask()
    assert found.standard_error == pytest.approx(once.standard_error, rel=0.25)
    assert abs(found.estimate - once.estimate) < once.standard_error


@pytest.mark.parametrize(
    "name", ["Three instruments", "Panel", "Cutoff", "Proxies", "Rollout, with a growing effect"]
)
def test_rows_of_no_weight_to_speak_of_do_not_count(name):
    study = draw(studies.SOUND[name])
    junk = study.data.assign(y=-study.data.y, w=1e-9)
    junk = junk.assign(unit=junk.unit + 1000) if "unit" in junk else junk
    both = pd.concat([study.data.assign(w=1.0), junk], ignore_index=True)
    found, alone = lt.effect(both, "x", "y", weights="w", **study.options), study.ask()
    assert abs(found.estimate - alone.estimate) < 0.5 * alone.standard_error


def test_a_table_with_the_shape_of_a_design_gets_the_call_to_paste():
    for kind, call in ((studies.panel, "lt.Panel()"), (studies.rollout, "lt.Rollout()")):
        answer = lt.effect(draw(kind).data, "x", "y", before=[], **studies.PANEL)
        assert any(f"design={call}, group='unit', time='period'" in s for s in answer.would_settle)


@pytest.mark.parametrize(
    ("kind", "change", "options", "cause"),
    [
        (
            "rollout",
            {"x": lambda d: d.x * (d.period != 2008)},
            {},
            "off again in unit = 0 at period = 2008",
        ),
        ("rollout", {"x": lambda d: (d.unit < 9) * 1}, {}, "seen before and after"),
        ("rollout", {"x": lambda d: d.y}, {"time": "period"}, "does not have two levels"),
        ("cutoff", {}, {"design": lt.Cutoff("score", 500)}, "no rows above the cutoff 500"),
        ("panel", {"x": lambda d: d.unit % 2}, {}, "never changes within a group of 'unit'"),
        ("trial", {}, {"design": lt.Panel()}, "Name their column as `group`"),
        ("trial", {}, {"design": "trial"}, "`design` takes lt.Trial"),
        ("trial", {}, {"design": lt.Instrument("agee")}, "Did you mean 'age'"),
        ("trial", {}, {"design": lt.Instrument("y")}, "it is asked about"),
        ("trial", {}, {"graph": "x --> y", "before": None}, "leave out `graph`"),
    ],
)
def test_a_design_that_does_not_fit_is_refused_with_the_cause(kind, change, options, cause):
    study = draw(getattr(studies, kind))
    data = study.data.assign(**change)
    data = data.assign(y=data.y + np.sin(data.index))
    with pytest.raises(lt.InputError, match=cause):
        lt.effect(data, "x", "y", **study.options | options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("trial", "--trial --before age"),
        ("instrument", "--instrument z0 --before age"),
        ("panel", "--panel --group unit --time period"),
        ("rollout", "--rollout --group unit --time period"),
        ("cutoff", "--cutoff score=50 --before age"),
        ("proxies", "--proxies q1,q2,q3,q4 --before age"),
    ],
)
def test_the_command_gives_the_answer_and_its_picture(command, tmp_path, kind, options):
    study = draw(getattr(studies, kind))
    study.data.to_csv(table := tmp_path / "study.csv", index=False)
    show = ("--show", "balance" if kind == "trial" else "design", "--plot", tmp_path / "p.svg")
    asked = ("--treatment", "x", "--outcome", "y", *options.split(), "--json", *show)
    found = json.loads(command("effect", table, *asked).out)
    assert found["design"] == kind and found["interval"] == pytest.approx(study.ask().interval)
    assert study.options["design"].as_code().split("(")[0] in found["call"]
    assert found["checks"] and "<svg" in (tmp_path / "p.svg").read_text()


def test_the_report_holds_the_checks_even_without_a_bounded_interval(tmp_path):
    data = draw(studies.instrument).data.assign(z0=np.arange(1000) % 2)
    twins = pd.concat([data, data.assign(z0=1 - data.z0)], ignore_index=True)
    twins.loc[0, "z0"] = 1 - twins.z0[0]
    answer = lt.effect(twins, "x", "y", design=lt.Instrument("z0"), group=False, time=False)
    lt.report(answer, tmp_path / "page.html")
    assert answer.interval[1] == np.inf and "too weak" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(("kind", "column"), [("cutoff", "score"), ("instrument", "z0")])
def test_what_assigns_the_treatment_is_never_imputed(kind, column):
    study = draw(getattr(studies, kind))
    gapped = study.data.assign(**{column: study.data[column].mask(study.data.index % 5 == 0)})
    found, kept = (lt.effect(d, "x", "y", **study.options) for d in (gapped, gapped.dropna()))
    assert found.interval == pytest.approx(kept.interval)
    assert any(f"for lack of {column}" in note for note in found.notes)


def test_a_threshold_is_found_in_a_graph_and_named_where_before_leaves_it_out():
    study = draw(studies.cutoff)
    graph = "x <-- score --> y; x --> y <-- age"
    assert lt.effect(study.data, "x", "y", graph=graph).estimate == pytest.approx(
        study.ask().estimate
    )
    hints = lt.effect(study.data, "x", "y", before="age").would_settle
    assert any("design=lt.Cutoff('score', 50.0)" in hint for hint in hints)


def test_a_trial_is_checked_though_one_arm_lacks_a_covariate():
    rng = np.random.default_rng(0)
    arm = np.arange(400) % 2
    data = {"arm": arm, "y": arm + rng.normal(size=400), "age": rng.normal(size=400)}
    data["dose"] = np.where(arm, rng.normal(size=400), np.nan)
    answer = lt.effect(data, "arm", "y", adjust=["age", "dose"], design=lt.Trial())
    assert answer.estimate == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize("rows", range(32, 120, 8))
def test_an_instrument_that_is_crossed_with_the_treatment_is_refused(rows):
    rng, at = np.random.default_rng(rows), np.arange(rows)
    data = {"z": at % 2 * rng.uniform(0.1, 9), "x": at < rows / 2, "y": rng.normal(size=rows)}
    with pytest.raises(lt.InputError, match="z does not move 'x' at all"):
        lt.effect(data, "x", "y", design=lt.Instrument("z"))
