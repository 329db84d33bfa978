"""Which level of a treatment is the control, or of an outcome the absence of the event."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from latentia.data.table import State, Table
from latentia.runtime.errors import InputError
from latentia.runtime.wording import counted, listed

_NOTHING = re.compile(
    r"0|n|false|(no|not|non|without|never)( .*)?|none|nothing|nil|absent|off|negative|"
    r"(un|non)(treated|exposed|vaccinated|medicated|affected|smoker|user)s?"
)
_COMPARATOR = re.compile(
    r"(.* )?(controls?|ctrl|placebo|sham|hold ?out|vehicle|saline|mock|dummy|wait(ing)? ?list(ed)?|"
    r"comparison|comparator|reference|baseline|wild ?type|usual|standard|status quo|tau|soc)( .*)?"
)
_MISSING = re.compile(r"n ?a|nan|null|missing|unknown|not (known|recorded|available|applicable)")


def _words(level: State) -> str:
    return " ".join(re.findall(r"[^\W_]+", str(level).casefold()))


def named_references(levels: Sequence[State]) -> list[State]:
    """The levels whose names say that nothing was given or happened."""
    spelled = {_words(level) for level in levels}
    negated = {f"{prefix}{words}" for prefix in ("un", "non", "un ") for words in spelled}
    return [
        level
        for level in levels
        if (_is_reference(_words(level), negated) if isinstance(level, str) else level == 0)
    ]


def _is_reference(words: str, negated: set[str]) -> bool:
    return bool(_NOTHING.fullmatch(words) or _COMPARATOR.fullmatch(words)) or words in negated


def reference_level(levels: Sequence[State]) -> State:
    """The first level that is named as a reference, or else the first."""
    return next(iter(named_references(levels)), levels[0])


def require_clear_control(treatment: str, levels: Sequence[State], ordered: bool, why: str) -> None:
    """Refuse to guess the control where the choice changes more than a sign."""
    named = named_references(levels)
    if len(named) != 1 and not (ordered and not named):
        raise InputError(
            f"{why} depends on which level of {treatment!r} is the control, and their names do "
            f"not tell. Pass `control` (--control): {listed(map(repr, levels), last='or')}."
        )


def without_unknown_levels(table: Table, name: str, control: State | None = None) -> Table:
    """The table with missing cells where a treatment or outcome has a level such as NA or ?."""
    at = table.index(name)
    levels = table.levels[at]
    words = [level for level in levels if isinstance(level, str) and level != control]
    unknown = [w for w in words if _MISSING.fullmatch(_words(w)) or w.strip() in ("?", ".")]
    # None is how Python writes a missing value, and also a dose.
    if "None" in words and (control is not None or named_references(levels) != ["None"]):
        unknown.append("None")
    if not unknown or len(levels) - len(unknown) < 2:
        return table
    kept = [level for level in levels if level not in unknown]
    codes = np.array(
        [kept.index(level) if level in kept else np.nan for level in levels] + [np.nan]
    )
    values = np.array(table.values, order="F")
    values[:, at] = codes[np.nan_to_num(values[:, at], nan=len(levels)).astype(np.intp)]
    cells = np.isnan(values[:, at]).sum() - table.missing[at]
    note = (
        f"In column {name!r}, {listed(map(repr, unknown))} is read as missing "
        f"({counted(cells, 'cell')}). Rename it if it is a level."
    )
    return replace(
        table,
        values=values,
        levels=(*table.levels[:at], tuple(kept), *table.levels[at + 1 :]),
        notes=(*(n for n in table.notes if not n.startswith(f"In column {name!r}, ")), note),
    )
