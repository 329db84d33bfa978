"""An answer as tables, each a list of rows with named cells."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from latentia.effects.record import Contrast, Covariate, EffectRecord
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.wording import figure

Row = dict[str, object]

BALANCE_COLUMNS = ("covariate", "missing", "before", "after")
_NO_ARMS = "it needs a treatment with levels, and an estimate by adjustment"


def _row(effect: EffectRecord, kind: str, found: Contrast) -> Row:
    return {
        "kind": kind,
        "label": found.label,
        "estimate": found.estimate,
        "low": found.interval[0],
        "high": found.interval[1],
        "standard_error": found.standard_error,
        "p_value": found.p_value,
        "measure": effect.measure,
        "verdict": effect.verdict,
    }


def effects(effect: EffectRecord) -> Iterator[Row]:
    """An answer without an estimate still has a row, which gives its verdict."""
    for found in effect.contrasts:
        yield _row(effect, "effect", found) | {"rows": effect.rows}
    blank = _row(effect, "effect", Contrast("", 0, (0, 0), 0))
    blank |= dict.fromkeys(["estimate", "low", "high", "standard_error"])
    if not effect.contrasts:
        low, high = effect.interval or (None, None)
        label = effect.naive.label if effect.naive else effect.treatment
        yield blank | {"label": label, "estimate": effect.estimate, "low": low, "high": high}
    for option in effect.possible:
        found = Contrast(f"if {option.condition}", option.estimate, option.interval, 0)
        yield _row(effect, "possible", found) | {"standard_error": None}
    for group in effect.subgroups.values():
        row = blank | {"kind": "subgroup", "label": group.label, "rows": group.rows}
        if group.estimate is not None and group.interval and group.simultaneous:
            row |= {
                "estimate": group.estimate,
                "low": group.interval[0],
                "high": group.interval[1],
                "standard_error": group.standard_error,
                "p_value": group.p_value,
                "simultaneous_low": group.simultaneous[0],
                "simultaneous_high": group.simultaneous[1],
                "p_equal": effect.heterogeneity.get(group.column),
            }
        yield row | ({"note": group.reason} if group.reason else {})
    if split := effect.mediation:
        for kind, part in (("direct", split.direct), ("indirect", split.indirect)):
            unknown = blank | {"kind": kind, "label": kind, "note": split.reason}
            yield (_row(effect, kind, part) if part else unknown) | {"verdict": split.verdict}
    for found in effect.survival.restricted_mean if effect.survival else ():
        yield _row(effect, "restricted mean", found) | {"measure": "difference"}


def _arms(effect: EffectRecord) -> Iterator[Row]:
    for level, arm in effect.arms.items():
        yield {
            "arm": level,
            "estimate": arm.estimate,
            "low": arm.interval[0],
            "high": arm.interval[1],
            "standard_error": arm.standard_error,
            "rows": arm.rows,
            "effective_rows": arm.effective_rows,
        }


def balance(effect: EffectRecord) -> Iterator[Row]:
    for each in effect.covariates:
        row: Row = {"covariate": each.label}
        for arm, mean in each.means.items():
            row[f"mean, {effect.treatment} = {arm}"] = mean
            row[f"sd, {effect.treatment} = {arm}"] = each.deviations[arm]
        yield row | {"missing": each.missing, "before": each.before, "after": each.after}


def _described(covariate: Covariate, arm: str) -> str:
    if covariate.level is not None:
        return f"{covariate.means[arm]:.1%}"
    return f"{figure(covariate.means[arm])} ({figure(covariate.deviations[arm])})"


def _table_one(effect: EffectRecord) -> Iterator[Row]:
    """Means with standard deviations, and shares, as text."""
    gaps = any(each.missing for each in effect.covariates)
    for each in effect.covariates:
        row: Row = {"covariate": each.label}
        for level, arm in effect.arms.items():
            row[f"{effect.treatment} = {level} (n = {arm.rows:,})"] = _described(each, level)
        differences: Row = {"before": each.before, "after": each.after}
        yield row | ({"missing": each.missing} if gaps else {}) | differences


def _curve(effect: EffectRecord) -> Iterator[Row]:
    for point in effect.doses:
        yield {
            "dose": point.dose,
            "estimate": point.estimate,
            "low": point.interval[0],
            "high": point.interval[1],
            "standard_error": point.standard_error,
            "verdict": effect.verdict,
        }


def _survival(effect: EffectRecord) -> Iterator[Row]:
    if survival := effect.survival:
        for kind, curves in (("survival", survival.curves), ("risk", survival.incidence)):
            for curve in curves:
                for point in zip(curve.times, curve.values, curve.low, curve.high, strict=True):
                    cells = zip(("time", "estimate", "low", "high"), point, strict=True)
                    yield {"kind": kind, "arm": curve.arm, **dict(cells)}


def _overlap(effect: EffectRecord) -> Iterator[Row]:
    if overlap := effect.overlap:
        for at, (low, high) in enumerate(pairwise(overlap.bin_edges)):
            counts = {f"rows, {effect.treatment} = {a}": c[at] for a, c in overlap.counts.items()}
            yield {"bin_low": low, "bin_high": high, **counts}


def _sensitivity(effect: EffectRecord) -> Iterator[Row]:
    if found := effect.sensitivity:
        values = found.robustness_value, found.interval_robustness_value
        yield {"measure": "robustness value", "estimate": values[0], "interval": values[1]}
    if effect.e_value is not None:
        yield {
            "measure": "E-value",
            "estimate": effect.e_value,
            "interval": effect.interval_e_value,
        }


def _design(effect: EffectRecord) -> Iterator[Row]:
    for point in effect.profile.points if effect.profile else ():
        low, high = point.interval
        yield {"at": point.label or point.at, "estimate": point.estimate, "low": low, "high": high}


# Each table, and why an answer may lack it.
TABLES: dict[str, tuple[Callable[[EffectRecord], Iterator[Row]], str]] = {
    "forest": (effects, ""),
    "arms": (_arms, _NO_ARMS),
    "table_one": (_table_one, f"{_NO_ARMS} for some covariates"),
    "balance": (balance, f"{_NO_ARMS} for some covariates"),
    "overlap": (_overlap, "no propensity score was fitted"),
    "curve": (_curve, "it needs an estimate with `doses` (--doses)"),
    "survival": (_survival, "it needs an estimate for arms, with `event` (--event)"),
    "design": (_design, 'it needs a `design`, and that of a trial is "balance"'),
    "sensitivity": (_sensitivity, "it needs an estimate"),
}


def rows_of(effect: EffectRecord, show: str | None) -> list[Row]:
    show = show or ("curve" if effect.doses else "forest")
    check_choice("table", show, TABLES)
    if rows := list(TABLES[show][0](effect)):
        return rows
    raise InputError(f'This answer has no "{show}" to show: {TABLES[show][1]}.')
