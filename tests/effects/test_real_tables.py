import json

import pandas as pd
import pytest

import latentia as lt
from benchmarks.effects import LALONDE_BEFORE, NHEFS_BEFORE
from tests.test_docs import ROOT

BEFORE = LALONDE_BEFORE.split()


def test_quitting_smoking_adds_the_accepted_weight(reference, command):
    table, before = reference / "tables/nhefs/NHEFS.csv", NHEFS_BEFORE.replace(" ", ",")
    question = "--treatment", "qsmk", "--outcome", "wt82_71", "--before", before
    answer = json.loads(command("effect", table, *question, "--json").out)
    assert (answer["verdict"], answer["rows"]) == ("assumed", 1566)
    assert 3.3 <= answer["estimate"] <= 3.6
    assert answer["naive"]["estimate"] == pytest.approx(2.54, abs=0.005)


def test_lalondes_trial_gives_its_known_effect(reference):
    answer = lt.effect(reference / "tables/lalonde/nsw74demo.csv", "trt", "re78", BEFORE)
    assert 1500 <= answer.estimate <= 1900


def test_survey_controls_support_only_the_effect_on_the_treated(reference):
    table = reference / "tables/lalonde/nsw74psid1.csv"
    low, high = lt.effect(table, "trt", "re78", BEFORE, estimand="att").interval
    assert low < 1794 < high
    with pytest.raises(lt.InputError, match="poor overlap"):
        lt.effect(table, "trt", "re78", BEFORE)
    assert lt.effect(table, "trt", "re78", BEFORE[:-2], estimand="att").verdict != "supported"


def with_total(frame, label):
    return pd.concat([frame, frame.sum().to_frame().T.assign(seqn=label)])


SAVED = {
    "a row of sums": lambda frame, path: with_total(frame, None).to_csv(path, index=False),
    "a labelled total": lambda frame, path: with_total(frame, "Total (n=1629)").to_csv(
        path, index=False
    ),
    "-99 for no answer": lambda frame, path: frame.fillna(-99).to_csv(path, index=False),
    "words with NA": lambda frame, path: frame.assign(
        qsmk=frame.qsmk.map({1: "Treated", 0: "Untreated"}).where(frame.wt82_71.notna(), "NA")
    ).to_csv(path, index=False),
    "cp1250": lambda frame, path: frame.assign(
        sex=frame.sex.map({0: "mężczyzna", 1: "kobieta"})
    ).to_csv(path, index=False, sep=";", decimal=",", encoding="cp1250"),
    "partitions.parquet": lambda frame, path: frame.to_parquet(path, partition_cols=["sex"]),
    "an index.parquet": lambda frame, path: frame.set_index(["seqn", "race"]).to_parquet(path),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_weight_is_the_same_however_the_table_was_saved(reference, tmp_path, way):
    SAVED[way](pd.read_csv(reference / "tables/nhefs/NHEFS.csv"), tmp_path / way)
    answer = lt.effect(tmp_path / way, "qsmk", "wt82_71", NHEFS_BEFORE.split())
    assert answer.rows == 1566 and 3.3 <= answer.estimate <= 3.6


def test_the_manuals_study_of_nhefs_runs_and_gives_its_figures(reference, tmp_path, monkeypatch):
    page = (ROOT / "docs/paper.md").read_text("utf-8")
    example, names = page.split("```py\n")[1].split("```")[0], {}
    (tmp_path / "NHEFS.csv").write_bytes((reference / "tables/nhefs/NHEFS.csv").read_bytes())
    monkeypatch.chdir(tmp_path)
    exec(example, names)
    answer = names["answer"]
    assert example.count("\n") < 20 and len(list(tmp_path.iterdir())) == 8
    assert "{:.2f} kg ({:.2f} to {:.2f})".format(answer.estimate, *answer.interval) in page
    assert f"the E-value is {answer.e_value:.2f}" in page
