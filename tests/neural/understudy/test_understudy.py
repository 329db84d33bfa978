import json
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from benchmarks import neural_asia as asia
from latentia.neural import Training

BRIEF = Training(steps=300)


def mean_errors(rows, seeds, **options):
    found = []
    for seed in range(seeds):
        table = asia.frame(asia.draw(rows, np.random.default_rng(seed)))
        model = lt.understudy(table, asia.GRAPH, seed=seed, **options)
        found.append(astuple(asia.errors(asia.answers(model))))
    return asia.Errors(*np.mean(found, axis=0))


def test_every_strategy_learns_asia_and_the_taught_ones_break_fewer_independences():
    training = Training(steps=1000, held_out=0)
    plain, reg, cor = (
        mean_errors(1000, 3, strategy=s, training=training) for s in ("plain", "reg", "cor")
    )
    for errors in plain, reg, cor:
        assert errors.sample < 0.025 and errors.total < 0.11
    assert reg.violation < plain.violation / 10
    assert cor.violation < plain.violation / 1.5


def test_ten_thousand_rows_bring_the_sample_error_under_a_hundredth():
    assert mean_errors(10_000, 2).sample < 0.01


def test_the_reported_violation_is_near_the_one_over_all_relations(asia_understudy):
    exhaustive = asia.errors(asia.answers(asia_understudy)).violation
    assert exhaustive / 3 < asia_understudy.violation < exhaustive * 1.5


def test_a_table_of_evidence_gets_the_answers_of_single_queries(asia_understudy, tmp_path):
    cases = [{"smoke": "yes"}, {}, {"xray": "yes", "asia": "no"}, {"dysp": "yes"}]
    singly = [list(asia_understudy.query("lung", given).values()) for given in cases]
    frame = pd.DataFrame(cases, index=list("wxyz")).assign(bronc=None, lung="yes", id=range(4))
    frame.to_csv(tmp_path / "cases.csv", index=False)
    for evidence in cases, tmp_path / "cases.csv", frame:
        found = asia_understudy.query_rows("lung", evidence, exclude="id")
        assert found.probabilities.to_numpy() == pytest.approx(np.array(singly))
    assert list(found.probabilities.index) == list("wxyz")
    assert np.sum(singly, axis=1) == pytest.approx(1)
    assert json.loads(json.dumps(found.to_dict()))["states"] == ["no", "yes"]


def test_a_joint_answer_is_near_the_truth_in_whatever_order_it_is_asked(asia_understudy):
    one, other = (asia_understudy.query(t) for t in (["smoke", "bronc"], ["bronc", "smoke"]))
    assert all(one[a, b] == other[b, a] for a, b in one)
    assert list(one.values()) == pytest.approx([0.35, 0.15, 0.2, 0.3], abs=0.04)


def test_interventions_are_refused_with_the_way_on(asia_understudy):
    for ask in asia_understudy.query, asia_understudy.counterfactual:
        with pytest.raises(lt.InputError, match=r"only conditions.*lt\.fit"):
            ask("lung", do={"smoke": "yes"})


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda u: u.query("lungs"), "Did you mean 'lung'"),
        (lambda u: u.query("lung", {"smoke": 1}), "states are 'no' and 'yes'"),
        (lambda u: u.query("lung", {"lung": "yes"}), "both a target and given"),
        (lambda u: u.query("lung", ["smoke"]), "maps nodes"),
        (lambda u: u.query([]), "at least one"),
        (lambda u: u.query_rows("lung", [{"smoker": "yes"}]), "Did you mean 'smoke'"),
        (
            lambda u: u.query_rows("lung", [{"smoke": "no"}, {"smoke": "often"}]),
            "(?i)row 2.*'often'",
        ),
        (lambda u: u.query_rows("lung"), "evidence"),
        (lambda u: u.save("asia.bif"), "json"),
    ],
)
def test_a_bad_question_names_its_fault(asia_understudy, ask, message):
    with pytest.raises(lt.InputError, match=message):
        ask(asia_understudy)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"graph": None, "strategy": "reg"}, "no graph"),
        (lambda t: t, {"strategy": "regs"}, "Did you mean 'reg'"),
        (lambda t: t, {"strategy": "cor", "penalty": 1}, "penalty belongs"),
        (lambda t: t, {"penalty": -1}, "penalty"),
        (lambda t: t, {"graph": "smoke --> lung; lung --> tub; tub --> smoke"}, "cycle"),
        (lambda t: t, {"graph": "smoke --> Lung"}, "'lung'"),
        (lambda t: t.head(3), {}, "at least 20 rows"),
        (lambda t: t.head(0), {}, "row"),
        (lambda t: t.assign(tub=None), {}, "'tub'"),
        (lambda t: t.assign(who=[f"p{i}" for i in range(1000)]), {"graph": None}, "'who'.*identif"),
        (
            lambda t: pd.DataFrame(np.random.default_rng(0).random((50, 2))),
            {"graph": None},
            "discrete",
        ),
        (lambda t: t, {"arrays": {"note": np.ones((1000, 2))}}, "'note'"),
        (
            lambda t: t,
            {"graph": "lung --> note", "arrays": {"note": np.ones((9, 2))}},
            "'note'.*1,000 rows",
        ),
        (
            lambda t: t,
            {"graph": "lung --> note", "arrays": {"note": np.full((1000, 2), np.inf)}},
            "'note'",
        ),
    ],
)
def test_bad_input_names_its_fault(asia_table, change, options, message):
    with pytest.raises(lt.InputError, match=message):
        lt.understudy(change(asia_table), **{"graph": asia.GRAPH} | options)


def test_the_answer_depends_on_the_seed_but_not_on_order_or_names(asia_table):
    def answer(table, graph, name=str, seed=0):
        model = lt.understudy(table, graph, training=BRIEF, seed=seed)
        return model.query(name("lung"), {name("xray"): "yes"})["yes"]

    def name(node):
        return f"{node[::-1]} é->"

    shuffled = asia_table.sample(frac=1, random_state=1).iloc[:, ::-1].rename(columns=name)
    graph = lt.Graph([(name(a), edge, name(b)) for a, edge, b in asia.GRAPH.edges])
    assert answer(asia_table, asia.GRAPH) == answer(shuffled, graph, name)
    assert answer(asia_table, asia.GRAPH) != answer(asia_table, asia.GRAPH, seed=1)


def test_a_discovered_graph_and_one_with_a_hidden_node_can_be_taught(asia_table):
    found = lt.discover(asia_table, method="pc")
    assert lt.understudy(asia_table, found, training=BRIEF).graph == found.graph
    hidden = asia.GRAPH.replace(hidden=["smoke"])
    model = lt.understudy(asia_table, hidden, training=BRIEF)
    assert model.strategy == "reg" and "smoke" in model.left_out


def test_missing_cells_are_no_state_and_bias_nothing_when_missing_at_random():
    rng = np.random.default_rng(0)
    rows = asia.draw(4000, rng)
    table = asia.frame(np.where(rng.random(rows.shape) < 0.3, -1, rows))
    model = lt.understudy(table, asia.GRAPH, training=Training(steps=2000, held_out=0))
    assert asia.errors(asia.answers(model)).sample < 0.02
    assert "missing completely at random" in " ".join(model.assumptions)


@pytest.fixture(scope="module")
def awkward():
    """D copies C; no row has A, B and C all at their second state; W is a number."""
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(2, size=(3, 3000))
    table = pd.DataFrame(
        {
            "A": np.array(["very low", "a,b"])[a],
            "B": b + 10,
            "C": c == 1,
            "D": np.array(["<5", ">5"])[c],
            "W": 1e9 + 1e3 * (2 * b + rng.normal(size=3000)),
            "alone": "same",
        }
    )[a + b + c < 3]
    graph = "A --> C; B --> C; C --> D; B --> W; alone"
    return lt.understudy(table, graph, training=Training(steps=1000, held_out=0))


def test_evidence_that_no_row_had_is_marked_as_a_guess(awkward):
    assert not awkward.query("D", {"A": "a,b", "B": 11}).rests_on_prior
    assert "Few training rows had C = False and D = >5" in str(
        awkward.query("A", {"C": False, "D": ">5", "B": 10})
    )
    assert awkward.query("D", {"A": "a,b", "B": 11, "C": True}).rests_on_prior
    assert awkward.query_rows("A", [{"C": True}, {"C": True, "D": "<5"}]).guessed == (1,)


def test_a_number_is_evidence_in_its_own_units_but_no_target(awkward):
    for w in 0, 1, 2:
        odds = 3 / 4 * np.exp(2 * w - 2)
        assert awkward.query("B", {"W": 1e9 + 1e3 * w})[11] == pytest.approx(
            odds / (1 + odds), abs=0.05
        )
    assert awkward.query("B", {"W": 2}).rests_on_prior
    assert not awkward.query("B", {"W": 1e9}).rests_on_prior
    with pytest.raises(lt.InputError, match="evidence only"):
        awkward.query("W")


def test_a_saved_understudy_gives_the_same_states_and_answers(awkward, tmp_path):
    awkward.save(tmp_path / "model.json")
    loaded = lt.read_model(tmp_path / "model.json")
    assert str(loaded) == str(awkward) and loaded.graph == awkward.graph
    for node in "A", "B", "alone":
        given = {"W": 1e9, "C": False, "D": ">5"}
        assert loaded.query(node, given).to_dict() == awkward.query(node, given).to_dict()
    assert list(loaded.query("B")) == [10, 11]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=2), "Upgrade"),
        (lambda d: d.pop("weights"), "damaged"),
        (lambda d: d["variables"].pop(0), "damaged"),
        (
            lambda d: d["weights"]["layers"][0]["bias"]["values"].__setitem__(0, float("nan")),
            "damaged",
        ),
        (lambda d: d.update(strategy="other"), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(awkward, tmp_path, damage, message):
    path = tmp_path / "model.json"
    awkward.save(path)
    document = json.loads(path.read_text())
    damage(document)
    path.write_text(json.dumps(document))
    with pytest.raises(lt.InputError, match=message):
        lt.read_model(path)


def embedded(signal, rows):
    rng = np.random.default_rng(0)
    sample, centre = asia.draw(rows, rng), np.full(8, signal / 8**0.5)
    arrays = {"note": asia.embedded(sample, centre, rng)}
    graph, training = f"{asia.GRAPH}; lung --> note", Training(steps=2000)
    return lt.understudy(asia.frame(sample), graph, arrays=arrays, training=training), centre, rng


def test_an_embedding_gives_the_exact_posterior():
    model, centre, rng = embedded(2.0, 10_000)
    gaps, exact = asia.embedding_gaps(model, centre, rng)
    assert gaps.mean() < 0.015
    assert gaps[(exact > 0.1) & (exact < 0.9)].mean() < 0.08
    rows = np.array([centre + rng.normal(size=8), 255 * centre, np.nan * centre])
    found = model.query_rows("lung", arrays={"note": rows})
    assert found.guessed == (1,)
    assert found.probabilities["yes"][2] == pytest.approx(model.query("lung")["yes"])


def test_an_embedding_of_noise_neither_helps_nor_much_hurts():
    model, centre, rng = embedded(0.0, 10_000)
    fresh = asia.draw(20_000, rng)
    shown = {"note": asia.embedded(fresh, centre, rng)}
    without, with_it = (
        asia.held_out_loss(model, fresh, np.random.default_rng(1), a) for a in (None, shown)
    )
    assert -0.0005 < with_it - without < 0.002


def test_evidence_that_few_rows_had_is_marked_as_a_guess():
    cases = (
        [("a", "x", "p")] * 200 + [("a", "y", "q"), ("b", "x", "q")] * 100 + [("b", "y", "p")] * 3
    )
    table = pd.DataFrame(cases, columns=["A", "B", "C"])
    network = lt.understudy(table, training=Training(steps=5, hidden=(4,)))
    assert network.query("C", {"A": "b", "B": "y"}).rests_on_prior
    assert not network.query("C", {"A": "b", "B": "x"}).rests_on_prior
