"""Propositional formulas, and the sentences that bound their probabilities."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Truth = NDArray[np.bool_]

# From the tightest to the loosest.
CONNECTIVES: dict[str, Callable[[Any, Any], Any]] = {
    "and": np.logical_and,
    "xor": np.not_equal,
    "or": np.logical_or,
    "nand": lambda a, b: ~(a & b),
    "xnor": np.equal,
    "nor": lambda a, b: ~(a | b),
}
BARE_ATOM = r"[^\W\d_](?:[\w.']|-(?=\w))*"
_RESERVED = {*CONNECTIVES, "not", "true", "false"}


@dataclass(frozen=True)
class Formula:
    """An atom's name if `operator` is "atom"; else a constant, "not", or a connective that joins
    its parts from the left."""

    operator: str
    parts: tuple["Formula", ...] = ()
    name: str = ""

    @cached_property
    def atoms(self) -> frozenset[str]:
        if self.operator == "atom":
            return frozenset([self.name])
        return frozenset().union(*(part.atoms for part in self.parts))

    @cached_property
    def depth(self) -> int:
        return max((part.depth + 1 for part in self.parts), default=0)

    @property
    def conjuncts(self) -> list["Formula"]:
        """The formulas whose conjunction this is."""
        if self.operator == "and":
            return [conjunct for part in self.parts for conjunct in part.conjuncts]
        return [] if self == TRUE else [self]

    @property
    def literals(self) -> dict[str, bool] | None:
        """The truth value that it gives each of its atoms, if that is all that it says."""
        values: dict[str, bool] = {}
        for part in self.conjuncts:
            true = part.operator != "not"
            core = part if true else part.parts[0]
            if core.operator != "atom" or values.setdefault(core.name, true) != true:
                return None
        return values

    def table(self, atoms: Sequence[str]) -> Truth:
        """Its truth in each world, with an axis of false and true for each of `atoms`."""
        axes = dict(zip(atoms, np.indices((2,) * len(atoms), sparse=True), strict=True))
        return np.broadcast_to(self._truth(axes), (2,) * len(atoms))

    def _truth(self, axes: dict[str, Any]) -> Any:
        if self.operator == "atom":
            return axes[self.name] == 1
        if self.operator == "not":
            return ~self.parts[0]._truth(axes)
        if not self.parts:
            return np.bool_(self.operator == "true")
        return reduce(CONNECTIVES[self.operator], (part._truth(axes) for part in self.parts))

    def __invert__(self) -> "Formula":
        return self.parts[0] if self.operator == "not" else Formula("not", (self,))

    def __and__(self, other: "Formula") -> "Formula":
        return conjunction([self, other])

    def __str__(self) -> str:
        if self.operator == "atom":
            return quoted(self.name)
        words = [f"({part})" if len(part.parts) > 1 else str(part) for part in self.parts]
        if self.operator == "not":
            return f"!{words[0]}"
        return f" {self.operator} ".join(words) or self.operator


TRUE = Formula("true")


def atom(name: str) -> Formula:
    return Formula("atom", name=name)


def conjunction(formulas: Iterable[Formula]) -> Formula:
    parts = tuple(formula for formula in formulas if formula != TRUE)
    return Formula("and", parts) if len(parts) > 1 else (*parts, TRUE)[0]


def quoted(name: str) -> str:
    """An atom as the parser reads it back."""
    bare = re.fullmatch(BARE_ATOM, name) and name.lower() not in _RESERVED
    return name if bare else json.dumps(name, ensure_ascii=False)


def probability_text(formula: object, given: object = None) -> str:
    return f"P({formula})" if given in (None, TRUE) else f"P({formula} | {given})"


@dataclass(frozen=True)
class Sentence:
    """`lower <= P(formula | given) <= upper`. If coupled, the atoms of `formula` may interact."""

    label: str
    lower: float
    upper: float
    formula: Formula
    given: Formula = TRUE
    coupled: bool = True

    @cached_property
    def atoms(self) -> frozenset[str]:
        return self.formula.atoms | self.given.atoms

    def __str__(self) -> str:
        lower, upper = (np.format_float_positional(p, trim="-") for p in (self.lower, self.upper))
        bounded = f"{lower} <= {probability_text(self.formula, self.given)} <= {upper}"
        return f"{self.label}: {bounded}{'' if self.coupled else ' ; True'}"
