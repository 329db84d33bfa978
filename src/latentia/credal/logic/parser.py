"""The language of `.lcn` files (Marinescu et al. 2022)."""

import json
import re
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from latentia.credal.logic.formula import BARE_ATOM, CONNECTIVES, TRUE, Formula, Sentence, atom
from latentia.runtime.errors import InputError, LimitError

MAX_DEPTH = 50
MAX_SENTENCE_ATOMS = 20
MAX_LINE_LENGTH = 20_000
MAX_SENTENCES = 50_000

_GRAMMAR = rf"""
sentence: [LABEL] claim [";" FLAG]
?claim: NUMBER _AT_MOST probability _AT_MOST NUMBER -> between
      | probability "=" NUMBER -> exactly
?probability: _OPEN query ")"
question: query | probability

?query: barred | nor -> unconditional
?barred: nor "|" nor -> conditional
       | "(" barred ")"

?nor: xnor (_NOR xnor)*
?xnor: nand (_XNOR nand)*
?nand: or (_NAND or)*
?or: xor (_OR xor)*
?xor: and (_XOR and)*
?and: unary (_AND unary)*
?unary: _NOT unary -> negation
      | "(" nor ")"
      | ATOM -> bare
      | QUOTED -> quoted
      | CONSTANT -> constant

ATOM: /{BARE_ATOM}/
QUOTED: /"(?:[^"\\]|\\.)*"/
_OPEN.1: /Pr?\s*\(/i
LABEL.2: /[^\s:#"]+\s*:/
NUMBER: /[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?/i
FLAG: /true|false/i
_AT_MOST: "<=" | "≤"
CONSTANT.1: /(?:true|false|0|1)END|⊤|⊥/i
_NOT.1: /notEND|!|¬/i
_AND.1: /andEND|&|∧/i
_XOR.1: /xorEND|\^|⊕/i
_OR.1: /orEND|∨/i
_NAND.1: /nandEND|\/|↑/i
_XNOR.1: /xnorEND|=|↔/i
_NOR.1: /norEND|†|↓/i
%ignore /\s+|#.*/
""".replace("END", r"(?![\w.']|-\w)")

_EXAMPLE = "Write sentences as in  s1: 0.1 <= P(A and !B | C or D) <= 0.2"
_QUOTED_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*"?|#.*|[()]')


class _FaultError(Exception):
    def __init__(self, column: int | None, cause: str, kind: type[InputError] = InputError) -> None:
        self.column, self.cause, self.kind = column or 1, cause, kind


def _too_deep(column: int) -> _FaultError:
    cause = f"the formula is nested more than {MAX_DEPTH} deep, the limit. Flatten it."
    return _FaultError(column, cause, LimitError)


class _Builder(Transformer[Token, Any]):
    """Runs as the parser reduces, so nothing recurses on the user's nesting."""

    def __default__(self, rule: Any, parts: list[Any], meta: Any) -> Any:
        if rule in CONNECTIVES:
            return self._formula(str(rule), parts)
        return super().__default__(rule, parts, meta)

    def _formula(self, operator: str, parts: list[Formula]) -> Formula:
        formula = Formula(operator, tuple(parts))
        if formula.depth > MAX_DEPTH:
            raise _too_deep(1)
        return formula

    def negation(self, parts: list[Formula]) -> Formula:
        return self._formula("not", parts)

    def bare(self, tokens: list[Token]) -> Formula:
        if tokens[0].lower() in CONNECTIVES:
            cause = (
                f"{tokens[0].value!r} lacks a formula before it. Put an atom so named in quotes."
            )
            raise _FaultError(tokens[0].column, cause)
        return atom(tokens[0].value)

    def quoted(self, tokens: list[Token]) -> Formula:
        try:
            name = json.loads(tokens[0], strict=False)
            name.encode()
        except ValueError:
            raise _FaultError(tokens[0].column, "a backslash in a name must be doubled.") from None
        return atom(name)

    def constant(self, tokens: list[Token]) -> Formula:
        return TRUE if tokens[0].lower() in ("true", "1", "⊤") else Formula("false")

    def unconditional(self, parts: list[Formula]) -> tuple[Formula, Formula]:
        return self.conditional([*parts, TRUE])

    def conditional(self, parts: list[Formula]) -> tuple[Formula, Formula]:
        return parts[0], parts[1]

    def exactly(self, parts: list[Any]) -> tuple[Any, ...]:
        return self.between([parts[1], *parts])

    def between(self, parts: list[Any]) -> tuple[Any, ...]:
        lower, query, upper = parts
        for bound in (lower, upper):
            if not 0 <= float(bound) <= 1:
                raise _FaultError(bound.column, f"{bound} is no probability. Use 0 to 1.")
        if float(lower) > float(upper):
            cause = f"the lower bound {lower} is above the upper bound {upper}. Swap them."
            raise _FaultError(lower.column, cause)
        return abs(float(lower)), abs(float(upper)), *query

    def sentence(self, parts: list[Any]) -> list[Any]:
        return parts

    def question(self, parts: list[Any]) -> Any:
        return parts[0]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["sentence", "question"], transformer=_Builder())


def parse_sentences(text: str, source: str = "the network") -> tuple[list[Sentence], list[str]]:
    """The sentences, one a line, and notes on how they were read."""
    lines = [
        (number, line)
        for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    if len(lines) > MAX_SENTENCES:
        raise LimitError(f"There are over {MAX_SENTENCES:,} sentences in {source}, the limit.")
    if not lines:
        raise InputError(f"There is no sentence in {source}. {_EXAMPLE}")
    sentences, notes, line_of = [], [], dict[str, int]()
    for number, line in lines:
        written, claim, flag = _parse(line, "sentence", f"Line {number}, column", source)
        label = written[:-1].strip() if written else f"line{number}"
        if line_of.setdefault(label, number) != number:
            raise InputError(
                f"Line {number} of {source} repeats the label {label!r} of line {line_of[label]}. "
                "Give each sentence its own."
            )
        lower, upper, formula, given = claim
        sentences.append(Sentence(label, lower, upper, formula, given, str(flag).lower() != "true"))
        if (width := len(sentences[-1].atoms)) > MAX_SENTENCE_ATOMS:
            raise LimitError(
                f"Line {number} of {source} names {width} atoms, and the limit for a sentence is "
                f"{MAX_SENTENCE_ATOMS}. Let a new atom stand for part of the formula."
            )
        if str(flag).lower() == "false":
            notes.append(
                f"'; False' on line {number} leaves the atoms coupled, as no flag does. "
                "IBM's LCN package reads any flag as True."
            )
    return sentences, notes


def parse_question(text: str, what: str) -> tuple[Formula, Formula]:
    """`A`, `A | B` or `P(A | B)` as a formula and its condition."""
    return _parse(text, "question", "Column", f"the {what}")


def _parse(line: str, start: str, column_word: str, source: str) -> Any:
    try:
        _check_size(line)
        return _parser().parse(line, start)
    except _FaultError as fault:
        raise fault.kind(f"{column_word} {fault.column} of {source}: {fault.cause}") from None
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        at = len(line.rstrip()) if ended else error.pos_in_stream or 0
        cause = _diagnose(line[at:].strip(), start)
        raise InputError(f"{column_word} {at + 1} of {source}: {cause}") from None


def _check_size(line: str) -> None:
    if len(line) > MAX_LINE_LENGTH:
        cause = f"the line is longer than {MAX_LINE_LENGTH:,} characters, the limit. Split it."
        raise _FaultError(MAX_LINE_LENGTH, cause, LimitError)
    depth = -1  # The bracket of P( is no nesting.
    for match in _QUOTED_OR_BRACKET.finditer(line):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if depth > MAX_DEPTH:
            raise _too_deep(match.end())


def _diagnose(rest: str, start: str) -> str:
    """Why the parser stopped where `rest` begins, with the way on."""
    way_on = _EXAMPLE if start == "sentence" else "Write formulas as in  A and !(B or C)"
    if not rest:
        return f"it ends too early. {way_on}"
    if rest.startswith("|"):
        way_on = "One bar sets off the condition; write a disjunction as 'or'."
    elif re.match(r",\s*[^\W\d]", rest):
        way_on = "Join formulas with 'and'."
    elif re.match(r",\d|%", rest):
        way_on = "Write probabilities with a decimal point, as in 0.25."
    elif re.match(r"[-=]?>|→|implies\b", rest):
        way_on = "Write 'A implies B' as '!A or B', and bounds from the lower to the upper with <=."
    return f"{rest.split()[0][:20]!r} is not expected. {way_on}"
