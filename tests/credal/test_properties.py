"""Random networks against brute force."""

import numpy as np
import pytest

import latentia as lt
from latentia.credal.inference import vertices
from latentia.credal.inference.buckets import Decomposition, decompose, restrict
from latentia.credal.inference.joint import JointProgramme
from latentia.credal.logic.formula import TRUE
from latentia.credal.logic.parser import parse_question
from latentia.credal.semantics.credal_set import Conditional, CredalQuery, ExtremePoint
from latentia.credal.semantics.markov import constraints
from latentia.optimize.program import Deadline
from latentia.optimize.solvers import minimise
from tests.credal.examples import (
    ends,
)
from tests.credal.truth import (
    CredalDag,
    answer_in,
    chain_text,
    dependence,
    joint_of,
    random_formula,
    random_network,
    random_question,
    violation,
)

SLACK = 1e-4


def assert_witnessed(network, bounds, question):
    for witness, end in zip(
        (bounds.lower_witness, bounds.upper_witness), ends(bounds), strict=True
    ):
        assert violation(network, witness) < 1e-5
        assert answer_in(network, witness, question) == pytest.approx(end, abs=SLACK)


def assert_matches_corners(dag, question, **options):
    network, truth = dag.network(), dag.corner_bounds(question)
    if truth is None:
        with pytest.raises(lt.InputError, match="is impossible"):
            network.bounds(question, **options)
        return False
    bounds = network.bounds(question, **options)
    assert bounds.exact
    assert ends(bounds) == pytest.approx(truth, abs=SLACK)
    assert_witnessed(network, bounds, question)
    return True


def test_credal_dags_match_corner_enumeration():
    possible = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        dag = CredalDag.random(
            rng, rng.integers(2, 7), loose=rng.integers(9), ends=[None, [0, 1]][seed % 2]
        )
        possible.append(assert_matches_corners(dag, random_question(rng, list(dag.parents))))
    assert 100 < sum(possible) < 150


def test_polytrees_with_evidence_match_corner_enumeration():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        dag = CredalDag.random(rng, 6, loose=9, most_parents=1 + seed % 2, ends=[0, 1, 1e-9])
        asked, *seen = (rng.choice(["", "!"]) + a for a in rng.choice(list(dag.parents), 4))
        assert_matches_corners(dag, f"{asked} | {' and '.join(seen)}")


@pytest.mark.parametrize("method", ["factorised", "joint"])
def test_the_solver_matches_corner_enumeration(method, monkeypatch):
    monkeypatch.setattr(vertices, "MAX_VALUES", 0)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        dag = CredalDag.random(rng, 4, loose=6)
        formula, given = random_question(rng, list(dag.parents)).split("|")
        # No longer a single atom, so that the polytree's shortcut does not apply.
        assert_matches_corners(dag, f"({formula}) or false | {given}", method=method)


def test_all_marginals_under_evidence_match_single_questions():
    dag = CredalDag.random(np.random.default_rng(0), 6, loose=9)
    marginals = dag.network().marginals(given={"X2": False})
    for atom in marginals:
        assert ends(marginals[atom]) == pytest.approx(dag.corner_bounds(f"{atom} | !X2"), abs=SLACK)


def test_a_long_chain_is_exact_under_evidence():
    network = lt.CredalNetwork.parse(chain_text(2000))
    bounds = network.bounds("X1998", given="X2000")
    # So far down, the bounds of X1998 are the recurrence's fixed points.
    short = chain_text(3).replace("0.3 <= P(X1) <= 0.5", f"0.25 <= P(X1) <= {2 / 3}")
    expected = lt.CredalNetwork.parse(short).bounds("X1 | X3", method="joint")
    assert bounds.exact
    assert ends(bounds) == pytest.approx(ends(expected), abs=SLACK)


def minimum(joint, question):
    return minimise(joint.programme, joint.objective(question), Deadline(60)).bound


def over_all_worlds(network):
    """The programme of the definition: no atom left out, and no marginal in place of the joint."""
    stated = network.independences()
    parts = Decomposition((), frozenset(network.atoms), tuple(stated.statements[stated.markov]))
    return JointProgramme(parts, network.sentences, TRUE, {})


@pytest.mark.parametrize("markov", ["lcn", "chain", "global"])
def test_inner_lies_within_exact_within_linear_within_outer(markov):
    solved = 0
    for seed in range(14):
        rng = np.random.default_rng(seed)
        network = random_network(rng, 4, 4).under(markov)
        text = random_question(rng, network.atoms)
        if network.consistency().status != "consistent":
            continue
        exact, outer = network.bounds(text), network.bounds(text, method="propagation")
        assert_witnessed(network, exact, text)
        question = CredalQuery(*parse_question(text, "query"))
        linear = JointProgramme.linear(network.atoms, network.sentences, question.given)
        relaxed = [minimum(linear, q) for q in (question, question.negated())]
        nested = [outer.lower, relaxed[0], exact.lower, *exact.inner, exact.upper]
        assert np.diff([*nested, 1 - relaxed[1], outer.upper]).min() > -SLACK
        solved += 1
    assert solved >= 10


def test_leaving_out_atoms_that_hang_below_changes_no_bound():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        lines = [*map(str, random_network(rng, 3, 3).sentences), "a: 0.2 <= P(Leaf | X0) <= 0.3"]
        network = lt.CredalNetwork.parse(lines)
        least = minimum(over_all_worlds(network), CredalQuery(*parse_question("X0", "query")))
        assert network.bounds("X0").lower == pytest.approx(max(least, 0), abs=SLACK)


@pytest.mark.parametrize("markov", ["lcn", "chain", "global"])
def test_marginals_in_place_of_the_joint_change_no_bound(markov):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        network = random_network(rng, 4, 4).under(markov)
        text = random_formula(rng, network.atoms, 2)
        least = minimum(over_all_worlds(network), CredalQuery(*parse_question(text, "query")))
        if least == np.inf:
            assert network.consistency().status == "inconsistent"
        else:
            lower = network.bounds(text, method="joint").lower
            assert lower == pytest.approx(max(least, 0), abs=SLACK)


@pytest.mark.parametrize("markov", ["lcn", "chain", "global"])
def test_every_distribution_of_a_decomposition_meets_the_markov_condition(markov):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        network = random_network(rng, 6, 6).under(markov)
        stated = constraints(network.structure, markov)
        exact = decompose(frozenset(network.atoms), stated, [])
        for parts in [restrict(network.structure, stated, [], seed), exact]:
            if not parts.statements:
                root = rng.dirichlet(np.ones(2 ** len(parts.root))).reshape((2,) * len(parts.root))
                tables = {
                    atom: Conditional(parents, rng.random((2,) * len(parents)))
                    for atom, parents, _ in parts.buckets
                }
                drawn = ExtremePoint(tuple(parts.root), root, tables)
                assert dependence(network, joint_of(network, drawn)) < 1e-12
            else:
                assert parts is exact


@pytest.mark.parametrize("seed", [2, 3, 5, 9])
def test_tangled_networks_get_exact_bounds_with_true_witnesses(seed):
    network = random_network(np.random.default_rng(seed), atoms=8, sentences=9)
    found = network.marginals(time_limit=600).bounds
    assert all(bounds.exact for bounds in found.values())
    alone = network.bounds("X1", time_limit=600)
    assert_witnessed(network, alone, "X1")
    assert ends(alone) == pytest.approx(ends(found["X1"]), abs=SLACK)


def test_both_programmes_agree_when_a_sentence_ties_the_tables():
    narrowed = 0
    for seed in range(8):
        dag = CredalDag.random(np.random.default_rng(seed), 3, most_parents=1)
        first, *_, last = dag.parents
        lower, upper = dag.corner_bounds(last)
        tie = f"tie: {lower} <= P({last}) <= {0.9 * lower + 0.1 * upper}"
        network = lt.CredalNetwork.parse([*map(str, dag.network().sentences), tie])
        factorised = network.bounds(f"{first} | {last}", method="factorised")
        assert_witnessed(network, factorised, f"{first} | {last}")
        joint = network.bounds(f"{first} | {last}", method="joint")
        assert ends(factorised) == pytest.approx(ends(joint), abs=SLACK)
        narrowed += np.ptp(ends(joint)) < np.ptp(dag.corner_bounds(f"{first} | {last}")) - 0.01
    assert narrowed >= 6


def test_names_and_the_order_of_sentences_change_no_bound():
    network = random_network(np.random.default_rng(2), 4, 4)
    renamed = [str(sentence).replace("X0", "Z") for sentence in reversed(network.sentences)]
    for method in ("auto", "propagation"):
        before = network.marginals(method=method)
        after = lt.CredalNetwork.parse(renamed).marginals(method=method)
        for atom in before:
            assert ends(before[atom]) == pytest.approx(
                ends(after[atom.replace("X0", "Z")]), abs=SLACK
            )
