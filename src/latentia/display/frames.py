"""`to_frame()` for the results that are tables and have no frame of their own."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.runtime.errors import InputError
from latentia.runtime.results import Result

if TYPE_CHECKING:
    import pandas as pd

Rows = Iterator[tuple[Any, ...]]


def frame_of(result: Result) -> "pd.DataFrame":
    import pandas as pd

    name = type(result).__name__
    if name == "RowAnswers":
        return getattr(result, "probabilities").copy()  # noqa: B009
    if name not in _TABLES:
        raise InputError(f"This {name} is no table. Use its to_dict() (--json).")
    columns, rows = _TABLES[name]
    return pd.DataFrame(rows(result), columns=columns.split())


def _edges(found: Any) -> Rows:
    confidences = [each.edge for each in found.confidences] or [None] * len(found.evidence)
    for each, confidence in zip(found.evidence, confidences, strict=True):
        yield *each.edge, each.strength, each.signed, each.p_value, confidence


def _independences(checked: Any) -> Rows:
    rejected = set(checked.violations)
    for each in checked.independences:
        given = ", ".join(each.given)
        yield each.a, each.b, given, each.p_value, each.adjusted, each in rejected


def _states(answer: Any) -> Rows:
    for state, probability in answer.items():
        yield state, probability, *(answer.interval[state] if answer.interval else (None, None))


def _means(answer: Any) -> Rows:
    means = np.ravel(answer.mean)
    names = answer.targets if len(answer.targets) == len(means) else range(len(means))
    ends = (
        [np.ravel(end) for end in answer.interval] if answer.interval else [[None] * len(means)] * 2
    )
    return zip(names, means, np.ravel(answer.sd), *ends, strict=True)


def _scores(compared: Any) -> Rows:
    for feature in ("adjacencies", "arrowheads", "tails"):
        yield feature, *asdict(getattr(compared, feature)).values()


# By name, so that one result's table does not import the modules of all the others.
_TABLES: dict[str, tuple[str, Callable[[Any], Rows]]] = {
    "Graph": ("a edge b", lambda graph: iter(graph.edges)),
    "Discovery": ("a edge b strength signed p_value confidence", _edges),
    "Check": ("a b given p_value p_corrected rejected", _independences),
    "Distribution": ("state estimate low high", _states),
    "Estimate": ("node estimate sd low high", _means),
    "Explanation": ("node value", lambda answer: iter(answer.items())),
    "Comparison": ("feature right false missed precision recall f1", _scores),
    "Marginals": (
        "atom lower upper exact",
        lambda found: ((atom, b.lower, b.upper, b.exact) for atom, b in found.bounds.items()),
    ),
}
