import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.evidence.preparation import prepare
from tests.data.tables import base, discrete_base


def aside(data, **options):
    return dict(prepare(data, **options).left_out)


def refusal(data):
    with pytest.raises(lt.InputError) as error:
        prepare(data)
    return str(error.value)


def noise(seed=1):
    return np.random.default_rng(seed).normal(size=2000)


@pytest.mark.parametrize(
    "frame", [base(), base() + 1e9, base() * 1e-9, base() * [1e-9, 1, 1e9, 3, -2], discrete_base()]
)
def test_sound_tables_pass_at_any_offset_and_scale(frame):
    assert aside(frame) == {}


@pytest.mark.parametrize(
    "cells", [1.0, 0.1, 0, "same", [0.3, 0.1 + 0.2] * 1000, [np.nan, 2.5] * 1000]
)
def test_a_constant_column_is_set_aside(cells):
    assert aside(base().assign(K=cells)) == {"K": "it is constant"}


def test_one_differing_cell_is_no_constant():
    assert aside(base().assign(K=np.arange(2000) == 77)) == {}


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_too_few_rows_are_counted(rows):
    assert f"has {rows} row" in refusal(base(rows))
    assert "at least 10" in refusal(base(rows))


def test_columns_with_nothing_to_test_are_named():
    assert "'K' is blank in every row" in refusal(base().assign(K=np.nan))
    frame = base()
    frame.loc[:599, "B"] = frame.loc[600:, "D"] = np.nan
    assert "'D' and 'B' are filled in no common row" in refusal(frame)


def test_many_levels_need_rows():
    codes = np.random.default_rng(0).integers(0, 60, (5000, 4))
    frame = pd.DataFrame(codes, columns=[*"WXYZ"]).map("level{}".format)
    assert "exclude=['W', 'X', 'Y', 'Z']" in refusal(frame[:1000])
    assert aside(frame) == aside(base(1000).assign(W=frame["W"])) == {}


def test_one_message_gives_every_problem():
    frame = base().assign(key=range(2000), blank=np.nan, slip=["?", *base().A[1:]], flat=1)
    frame.loc[:599, "B"] = frame.loc[600:, "D"] = np.nan
    message = refusal(frame)
    assert "4 problems" in message
    assert all(word in message for word in ("'key'", "'blank'", "'slip'", "'D' and 'B'"))


@pytest.mark.parametrize("method", ["auto", "pc", "fci", "icd", "boss"])
@pytest.mark.parametrize(
    "formula", ["0 * C", "C", "32 - 1.8 * (C + 0.01 * @blur)", "A + D", "A - D", "B - E + 0.1 * C"]
)
def test_a_redundant_column_leaves_the_graph_as_it_was(formula, method):
    frame = base().eval(f"K = {formula}", local_dict={"blur": noise()})
    found = lt.discover(frame.iloc[:, ::-1], method)
    assert found.graph == lt.discover(base(), method).graph
    assert list(found.left_out) == ["K"]


def test_a_close_correlate_is_no_copy():
    frame = base()
    assert aside(frame.assign(K=frame["C"] + 0.2 * noise())) == {}


@pytest.mark.parametrize("decimals", [15, 6, 3])
def test_a_sum_is_named_with_exactly_its_parts_in_any_column_order(decimals):
    frame = base().eval("S = A + D").round(decimals)
    for seed in range(10):
        assert "from A and D" in aside(frame.sample(frac=1, axis=1, random_state=seed))["S"]


@pytest.mark.parametrize("method", ["auto", "pc", "fci", "icd"])
@pytest.mark.parametrize("blur", [0.002, 0.02, 0.1])
def test_a_noisy_total_takes_no_edge_from_its_parts(method, blur):
    a, b = noise(1), noise(2)
    data = {"A": a, "B": b, "total": a + b + blur * noise(3), "C": a + b + noise(4)}
    found = lt.discover(data, method)
    assert set(found.graph.neighbours("C")) == {"A", "B"} and "total" in found.left_out


def test_columns_that_are_only_well_explained_stay():
    for seed in range(5):
        assert aside(lt.simulate(60, 1000, degree=10, seed=seed).data) == {}


def test_several_relations_are_all_resolved():
    frame = base().eval("S = A + D").eval("T = B - E + 0.5 * C").eval("U = S + T").eval("V = 3 * B")
    kept = frame.drop(columns=list(aside(frame)))
    assert np.linalg.matrix_rank(kept) == kept.shape[1] == 5


def test_targets_and_knowledge_decide_which_copy_stays():
    frame = base().eval("K = C")
    for options in ({"targets": "K"}, {"knowledge": lt.Knowledge(required=[("K", "D")])}):
        assert list(lt.discover(frame, **options).left_out) == ["C"]


def test_a_graph_is_checked_with_its_redundant_nodes():
    frame, graph = base().eval("S = A + D"), "A --> C <-- B; C --> D --> E; A --> S"
    assert not lt.check(f"{graph}; D --> S", frame).violations
    assert lt.check(graph, frame).violations


def test_a_category_fixed_by_another_is_set_aside():
    frame = discrete_base()
    relabelled = frame["C"].map({"lo": "z", "mid": "x", "hi": "y"})
    assert "duplicates C" in aside(frame.assign(K=relabelled))["K"]
    for merged in frame["C"] == "mid", frame["C"].map({"lo": 0.1, "mid": 7.7, "hi": 0.3}):
        assert "fixed by C" in aside(frame.assign(K=merged).iloc[:, ::-1])["K"]


def test_of_columns_of_which_always_one_is_1_one_is_set_aside():
    group = np.random.default_rng(0).integers(0, 3, 2000)
    (name,) = aside(base().assign(p=group == 0, q=group == 1, r=group == 2))
    assert name in "pqr"


def test_a_logical_or_of_rare_categories_is_noted_and_kept():
    tub, lung = np.arange(3000) < 30, np.arange(3000) > 2850
    (note,) = prepare(discrete_base().assign(tub=tub, lung=lung, either=tub | lung)).notes
    assert "'either', 'lung' and 'tub'" in note


def test_two_columns_that_share_one_level_are_noted_and_kept():
    answers = discrete_base(2000, seed=1)[["A", "B"]].mask(base()["A"].gt(1), "not asked", axis=0)
    (note,) = prepare(base().assign(first=answers["A"], second=answers["B"])).notes
    assert "'first' and 'second'" in note


@pytest.mark.parametrize(("rows", "columns"), [(10, 30), (10, 300), (30, 29), (30, 22), (99, 100)])
def test_more_columns_than_rows_make_no_false_report(rows, columns):
    for seed in range(30):
        assert aside(np.random.default_rng(seed).normal(size=(rows, columns))) == {}


def test_copies_and_short_sums_are_found_among_more_columns_than_rows():
    array = np.random.default_rng(0).normal(size=(40, 100))
    assert "duplicates X4" in aside(np.c_[array, 2 * array[:, 3]])["X101"]
    assert "from X4 and X9" in aside(np.c_[array, array[:, 3] + array[:, 8]])["X101"]


def test_the_sachs_conditions_need_no_exclusion(reference):
    (path,) = reference.glob("tables/sachs/*experimental*")
    assert len(aside(path)) == 1


def test_a_total_is_found_though_some_parts_are_tiny():
    def found(seed):
        rng = np.random.default_rng(seed)
        sizes = np.array([1, 0.8, 0.03, 0.01, 0.004, 0.002, 0.001, 0.0003])
        votes = pd.DataFrame(rng.lognormal(9, 1, (70, 1)) * rng.lognormal(0, 0.5, (70, 8)) * sizes)
        frame = votes.add_prefix("party").assign(total=votes.sum(axis=1))
        return ["follows exactly" in why for why in aside(frame).values()] == [True]

    assert all(map(found, range(20)))


def test_a_full_set_of_flags_is_found_though_their_cells_are_missing_together():
    def found(seed):
        rng = np.random.default_rng(seed)
        sets = (pd.get_dummies(rng.integers(5, size=1500), prefix=p, dtype=float) for p in "ab")
        frame = pd.concat(
            [each.mask(pd.Series(rng.random(1500) < 0.04), axis=0) for each in sets], axis=1
        )
        return sorted(name[0] for name in aside(frame.assign(z=noise(seed)[:1500]))) == ["a", "b"]

    assert all(map(found, range(10)))
