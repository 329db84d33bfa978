"""The errors that users can act on, and the checks that most often raise them."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from numbers import Real

from latentia.runtime.wording import listed


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the way on."""


class LimitError(InputError):
    """Input that is past a stated limit of size or nesting."""


class MissingExtraError(InputError, ImportError):
    """A feature needs an optional dependency that is not installed."""


def closest_name(name: object, known: Iterable[object]) -> str | None:
    """The known name that `name` is most likely a slip for, if any is close."""
    folded = {str(other).strip().casefold(): str(other) for other in known}
    matches = get_close_matches(str(name).strip().casefold(), folded, n=1, cutoff=0.75)
    return folded[matches[0]] if matches else None


def unknown_name(what: str, name: object, known: Collection[object]) -> InputError:
    """The error for a name that is not among `known`; `what` is "column", "node", "state"..."""
    if (guess := closest_name(name, known)) is not None:
        return InputError(f"There is no {what} {name!r}. Did you mean {guess!r}?")
    choices = listed(known, most=20, last="or") if known else "none"
    return InputError(f"There is no {what} {name!r}. Choose from: {choices}.")


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value of `option` that is not one of `choices`."""
    if value not in tuple(choices):
        raise unknown_name(option, value, choices)


def check_share(option: str, value: float) -> None:
    """Refuse a value of `option`, such as alpha, that is not strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{option} must lie strictly between 0 and 1, but is {value!r}.")


def check_count(option: str, value: object, least: int = 0) -> None:
    """Refuse a value of `option` that is not a whole number of at least `least`."""
    if not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{option} must be a whole number of at least {least}, but is {value!r}.")
