"""Times to an event, of which some were cut short."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from latentia.data.reference_level import named_references
from latentia.data.rows.cells import Cells
from latentia.data.table import State
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.wording import figure, listed

CENSORED, CAUSE, COMPETING = 0, 1, 2
MAX_KINDS = 10

_DURATION = re.compile(
    r"(.* )?(t|\w*time\w?|(day|week|month|year|hour|yr)s|week|month|dur|duration|surv|survival|"
    r"follow ?up|fu|fup|tte|os|pfs|dfs|rfs|efs|tenure|spell|stop|exit|los)( .*)?"
)
_CENSORING = re.compile(r"(.* )?(cens|cnsr|censor\w*)( .*)?")
_EVENT = re.compile(r"(.* )?events?( .*)?|(f|(os|pfs|dfs|rfs|vital|surv\w*) )?(status|stat)|delta")
_ENDING = re.compile(
    r"(.* )?(died|dead|death|deceased|fail\w*|relapse\w*|recur\w*|churn\w*|observed)( .*)?"
)
_UNENDED = re.compile(r"(right )?censor\w*|alive|living|ongoing|active|lost.*|event free")


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each row's time, and its `status`: CENSORED, CAUSE or COMPETING. Both are NaN if either is.

    `cause` is the level of the column `event` that is asked about.
    """

    event: str
    cause: State
    competing: tuple[State, ...]
    times: Floats
    status: Floats

    @property
    def phrase(self) -> str:
        return (
            self.event if self.cause == 1 and not self.competing else f"{self.event} = {self.cause}"
        )


def _words(name: object) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _levels(cells: Cells, name: str) -> list[State]:
    """Whole numbers as such, and under their labels where a file gives them."""
    labels = cells.source.labels.get(name, {})
    values = [labels.get(value, value) for value in cells.labels(name)[1].tolist()]
    return [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]


def read_follow_up(
    cells: Cells, outcome: str, event: str, cause: State | None, censored: State | None
) -> FollowUp:
    cells.require(event)
    times, codes, levels = cells.numbers(outcome), cells.labels(event)[0], _levels(cells, event)
    for row in np.flatnonzero(times < 0)[:1]:
        raise InputError(
            f"Column {outcome!r} has the negative time {figure(times[row])} in {cells.place(row)}. "
            "Count time from the start of follow-up."
        )
    if len(levels) > MAX_KINDS:
        raise InputError(
            f"Column {event!r} has {len(levels):,} values, but `event` says how each row's time "
            "ended: 1 for the event, 0 if censored, and other numbers for competing events."
        )
    wanted = None if cause is None else _level(event, cause, levels)
    unended = _censored_levels(event, levels, wanted, censored)
    kinds = [level for level in levels if level not in unended]
    if not kinds:
        raise InputError(f"Column {event!r} marks every row as censored, so no event was seen.")
    if (
        wanted is None
        and (wanted := next((k for k in kinds if k == 1 or not kinds[1:]), None)) is None
    ):
        raise InputError(
            f"Column {event!r} has several kinds of event. Pass the one that you ask about as "
            f"`cause` (--cause): {listed(map(repr, kinds), last='or')}."
        )
    if wanted not in kinds:
        raise InputError(f"{wanted!r} cannot be both the `cause` and the mark of `censored` rows.")
    status = [CAUSE if k == wanted else COMPETING if k in kinds else CENSORED for k in levels]
    known = np.where(np.isnan(times), np.nan, np.array([*status, np.nan])[codes])
    others = tuple(sorted((kind for kind in kinds if kind != wanted), key=str))
    return FollowUp(event, wanted, others, np.where(np.isnan(known), np.nan, times), known)


def _level(event: str, value: State, levels: list[State]) -> State:
    for level in levels:
        if level == value or str(level).casefold() == str(value).casefold():
            return level
    raise unknown_name(f"{event} value", value, levels)


def _censored_levels(
    event: str, levels: list[State], cause: State | None, censored: State | None
) -> list[State]:
    if censored is not None:
        # Where nobody was censored, the usual mark does not occur.
        absent = str(censored) == "0" and 0 not in levels
        return [] if absent else [_level(event, censored, levels)]
    words = [level for level in levels if _UNENDED.fullmatch(_words(level))]
    unended = words or [*named_references(levels), *(level for level in levels if level == "0")]
    if _CENSORING.fullmatch(_words(event)) and not words:
        if cause is not None and len(levels) == 2:
            return [level for level in levels if level != cause]
    elif unended or len(levels) == 1:
        return unended
    raise InputError(
        f"Neither the name nor the values of {event!r} tell which rows were censored. Pass their "
        f"value as `censored` (--censored): {listed(map(repr, sorted(levels, key=str)), last='or')}"
        + ("." if 0 in levels else "; or 0 if there are none.")
    )


def refuse_unmarked_follow_up(cells: Cells, outcome: str, others: Collection[str]) -> None:
    """Refuse an outcome that looks like one half of a time to an event.

    The data cannot settle that, nor which value means the event, so the user is asked.
    """
    if flags := list(_flags_beside(cells, outcome, others)):
        raise InputError(
            f"{outcome!r} looks like a follow-up time, and {listed(map(repr, flags), last='or')} "
            "like the mark of whether it ended in an event. A mean would take censored times for "
            f"complete ones. Pass event={flags[0]!r} (--event), where 1 means that the event was "
            "seen. If no time was cut short, pass event=False (--event '')."
        )
    if times := list(_times_beside(cells, outcome, others)):
        own = "its own time" if times[1:] else repr(times[0])
        raise InputError(
            f"{outcome!r} looks like the mark of an event, and rows without it were followed for "
            f"unequal times, by {listed(map(repr, times), last='or')}. A plain share would take "
            f"those who left early for survivors. Ask about {own} with event={outcome!r} "
            "(--event). If every row was followed to the end, pass event=False (--event '')."
        )


def _durations(cells: Cells, name: str) -> Floats | None:
    try:
        times = cells.numbers(name)
    except InputError:
        return None
    return None if (times < 0).any() or len(np.unique(times[times > 0])) < 3 else times


def _is_flag(cells: Cells, name: str, most: int) -> bool:
    try:
        return 2 <= len(cells.labels(name)[1]) <= most
    except InputError:
        return False


def _flags_beside(cells: Cells, outcome: str, others: Collection[str]) -> Iterator[str]:
    timely = cells.kinds[outcome] == "m" or bool(_DURATION.fullmatch(_words(outcome)))
    names = {name: _words(name) for name in others}
    marks = [n for n, w in names.items() if _CENSORING.fullmatch(w) or _EVENT.fullmatch(w)]
    endings = [n for n, w in names.items() if _ENDING.fullmatch(w) and n not in marks]
    if not (timely or marks or endings) or (times := _durations(cells, outcome)) is None:
        return
    # Times to an event vary widely, unlike blood pressures or weights.
    wide = np.nanstd(times) > 0.4 * np.nanmean(times)
    last = times == np.nanmax(times)
    heaped = last.sum() >= max(10, 0.03 * len(times))
    for name in dict.fromkeys([*marks, *endings, *(others if timely and heaped else ())]):
        if not _is_flag(cells, name, 4):
            continue
        codes = cells.labels(name)[0] + 1
        # At the end of a study, all who remain are censored.
        closing = codes == np.bincount(codes[last]).argmax()
        ends = heaped and closing[last].mean() > 0.97 and closing[~last].mean() < 0.7
        said = name in marks and (wide or _CENSORING.fullmatch(names[name]))
        if ends or said or (timely and (name in marks or name in endings)):
            yield name
            if name not in marks and name not in endings:
                return


def _times_beside(cells: Cells, outcome: str, others: Collection[str]) -> Iterator[str]:
    words = _words(outcome)
    named = any(each.fullmatch(words) for each in (_CENSORING, _EVENT, _ENDING))
    if not (named and _is_flag(cells, outcome, 4)):
        return
    codes = cells.labels(outcome)[0]
    for name in (name for name in others if _DURATION.fullmatch(_words(name))):
        if (times := _durations(cells, name)) is None:
            continue
        by_level = (times[(codes == code) & (times >= 0)] for code in range(codes.max() + 1))
        if all(len(each) and each.std() > 0.1 * each.mean() for each in by_level):
            yield name
