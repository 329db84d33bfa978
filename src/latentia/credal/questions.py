"""Users' queries and evidence, as formulas over a network's atoms."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from latentia.credal.logic.formula import TRUE, Formula, atom, conjunction, quoted
from latentia.credal.logic.parser import MAX_LINE_LENGTH, parse_question
from latentia.credal.semantics.credal_set import CredalQuery
from latentia.runtime.errors import InputError, unknown_name

# A formula, or atoms with their truth values, or a converted model's nodes with their states.
Claim = str | Mapping[str, object]

_QUOTED_OR_STATE = re.compile(r'"(?:[^"\\]|\\.)*"?|(?<![\w.])([\w.]+)\s*=\s*([\w.+-]+)')


def read_question(atoms: Collection[str], query: Claim, given: Claim | None) -> CredalQuery:
    formula, condition = _read(atoms, query, "query")
    return CredalQuery(formula, condition & read_evidence(atoms, given))


def read_evidence(atoms: Collection[str], given: Claim | None) -> Formula:
    formula, condition = _read(atoms, {} if given is None else given, "evidence")
    if condition != TRUE:
        raise InputError(f"The evidence {given!r} has a bar. Write a disjunction as 'or'.")
    return formula


def _read(atoms: Collection[str], claim: Claim, what: str) -> tuple[Formula, Formula]:
    if isinstance(claim, Mapping):
        return conjunction(_literal(atoms, str(name), v) for name, v in claim.items()), TRUE
    if not isinstance(claim, str):
        raise InputError(f'The {what} must be a formula, such as "A and !B", but is {claim!r}.')
    # An atom needs no quotes when it stands alone.
    if claim in atoms:
        return atom(claim), TRUE

    def quote_state(match: re.Match[str]) -> str:
        """`node=state` is an atom of a converted model, unless `node` is an atom itself."""
        name, state = match.groups()
        if name is None or name in atoms or not _states(atoms, name):
            return match[0]
        return quoted(_literal(atoms, name, state).name)

    text = _QUOTED_OR_STATE.sub(quote_state, claim) if len(claim) <= MAX_LINE_LENGTH else claim
    formula, given = parse_question(text, what)
    for name in sorted(formula.atoms | given.atoms):
        if name not in atoms:
            raise unknown_name("atom", name, atoms)
    return formula, given


def _states(atoms: Collection[str], node: str) -> list[str]:
    return sorted(name.removeprefix(f"{node}=") for name in atoms if name.startswith(f"{node}="))


def _literal(atoms: Collection[str], name: str, value: object) -> Formula:
    if name in atoms:
        if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
            raise InputError(f"Atom {name!r} is True or False, and cannot be {value!r}.")
        return atom(name) if value else ~atom(name)
    if f"{name}={value}" in atoms:
        return atom(f"{name}={value}")
    if states := _states(atoms, name):
        raise unknown_name(f"state of {name!r} called", value, states)
    raise unknown_name("atom", name, atoms)
