from contextlib import suppress
from itertools import product

import numpy as np
import pytest

import latentia as lt
from latentia.credal.logic.parser import MAX_DEPTH, parse_question
from latentia.runtime.errors import LimitError
from tests.credal.examples import (
    CHEST,
)
from tests.credal.fuzzing import mutated

parse = lt.CredalNetwork.parse

# From the tightest to the loosest.
OPERATORS = [
    (["and", "AND", "&", "∧"], lambda a, b: a and b),
    (["xor", "^", "⊕"], lambda a, b: a != b),
    (["or", "Or", "∨"], lambda a, b: a or b),
    (["nand", "/", "↑"], lambda a, b: not (a and b)),
    (["xnor", "=", "↔"], lambda a, b: a == b),
    (["nor", "†", "↓"], lambda a, b: not (a or b)),
]


def table(text, atoms="ABC"):
    return parse_question(text, "query")[0].table(atoms).ravel().tolist()


def test_operators_bind_in_order_and_from_the_left():
    for (i, (words, first)), (j, (others, second)) in product(enumerate(OPERATORS), repeat=2):
        worlds = list(product([False, True], repeat=3))
        truth = [second(first(a, b), c) if i <= j else first(a, second(b, c)) for a, b, c in worlds]
        for word, other in product(words, others):
            assert table(f"A {word} B {other} C") == truth


def test_negations_and_constants_have_all_their_spellings():
    for no, true, false in [("not ", "TRUE", "false"), ("!", "1", "0"), ("¬", "⊤", "⊥")]:
        assert table(f"{no}A and {true} or {false}", "A") == [True, False]


def test_an_atom_may_begin_like_an_operator():
    network = parse("0 <= P(android or notes | P and order-1 and truer and Öl) <= 1")
    assert set(network.atoms) == {"android", "notes", "P", "order-1", "truer", "Öl"}


def test_the_bar_conditions_even_inside_brackets():
    assert (
        parse("0 <= P((A | B or C)) <= 1").sentences == parse("0 <= P(A | (B or C)) <= 1").sentences
    )


def test_false_is_read_as_written_with_a_note():
    network = parse("s: 0.1 <= P(A and B) <= 0.2 ; False")
    assert network.structure.edges == (("A", "---", "B"),)
    assert "IBM" in network.bounds("A").notes[0]


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("s: 0.1 <= P(A and) <= 0.2", 18, "is not expected"),
        ("s: 0.1 <= P(A | B | C) <= 0.2", 19, "write a disjunction as 'or'"),
        ("s: 0.1 <= P(A | (B | C)) <= 0.2", 20, "write a disjunction as 'or'"),
        ("s: 0.1 <= P(A | B, C) <= 0.2", 18, "with 'and'"),
        ("s: 0.1 <= P(A -> B) <= 0.2", 15, "!A or B"),
        ("s: 0,1 <= P(A) <= 0,2", 5, "decimal point"),
        ("s: 0.1 <= P(A) <= 20", 19, "no probability"),
        ("s: 0.3 <= P(A) <= 0.2", 4, "above the upper bound"),
        ("s: 0.1 <= P(A)", 15, "ends too early"),
        ("s: 0.1 <= P(A) <= 0.2 ; maybe", 25, "'maybe' is not expected"),
    ],
)
def test_a_syntax_error_gives_line_column_and_cause(line, column, cause):
    with pytest.raises(lt.InputError) as error:
        parse(f"# A comment\n\n{line}")
    assert f"Line 3, column {column} " in str(error.value)
    assert cause in str(error.value)


def test_a_repeated_label_is_an_error():
    with pytest.raises(lt.InputError, match=r"Line 2 .* repeats the label 's' of line 1"):
        parse("s: P(A) = 0.1\ns: P(B) = 0.2")


def test_a_file_without_sentences_is_an_error():
    with pytest.raises(lt.InputError, match="no sentence"):
        parse("# Nothing\n")


@pytest.mark.parametrize("wrap", ["({})", "!{}", "!(B and {})"])
def test_deep_nesting_is_refused(wrap):
    def nested(depth):
        text = "A"
        for _ in range(depth):
            text = wrap.format(text)
        return f"0 <= P({text}) <= 1"

    assert "A" in parse(nested(MAX_DEPTH // 2)).atoms
    with pytest.raises(LimitError, match=f"more than {MAX_DEPTH} deep"):
        parse(nested(1500))


def test_a_long_flat_formula_is_no_nesting():
    assert table(" xor ".join(["A"] * 1001), "A") == [False, True]


def test_a_sentence_on_too_many_atoms_is_refused():
    with pytest.raises(LimitError, match="names 30 atoms"):
        parse(f"P({' or '.join(f'X{i}' for i in range(30))}) = 0.5")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = CHEST.replace("\n", "  # why\r\n").replace(" <= ", "\t≤\N{NO-BREAK SPACE}")
    (tmp_path / "a.lcn").write_bytes(text.encode(encoding))
    assert lt.read_credal(tmp_path / "a.lcn").sentences == parse(CHEST).sentences


def test_awkward_names_survive_saving(tmp_path):
    network = parse(
        r'1e-12 <= P("blood pressure" nor "a->b" nor 体重 | !"or" and "\"#(:") <= 0.1; True'
    )
    assert set(network.atoms) == {"blood pressure", "a->b", "体重", "or", '"#(:'}
    network.save(tmp_path / "a.lcn")
    assert lt.read_credal(tmp_path / "a.lcn").sentences == network.sentences
    assert network.bounds("blood pressure").query == '"blood pressure"'


def test_mutated_text_raises_nothing_but_input_errors():
    rng, read = np.random.default_rng(0), 0
    for _ in range(1500):
        with suppress(lt.InputError):
            network = parse(mutated(rng))
            read += 1
            assert parse(map(str, network.sentences)).sentences == network.sentences
    assert 50 < read < 1450
