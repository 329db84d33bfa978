"""The figures of a paper: forest, balance, overlap, curve, survival, design and sensitivity."""

from collections.abc import Callable
from functools import partial
from math import isfinite
from typing import Any

import numpy as np

from latentia.display.charts import GROUP_COLOURS, Chart, group_look, legend, short
from latentia.display.legend import INK, MUTED, PAPER
from latentia.effects import summary
from latentia.effects.paper import tables
from latentia.effects.record import EffectRecord, Sensitivity
from latentia.runtime.errors import InputError, check_choice

ERASED, DOUBTFUL = "#f0c9b8", "#fcf0d2"
MAX_LINES = 60
_MAIN, _LINE_HEIGHT = GROUP_COLOURS[0], 0.25


def chart(effect: object, show: str) -> Chart:
    check_choice("picture", show, CHARTS)
    if not isinstance(effect, EffectRecord):
        raise InputError(f'show="{show}" is for the answer of lt.effect about one pair of columns.')
    rows = tables.rows_of(effect, show)
    if show == "forest":
        rows = [row for row in rows if row["kind"] != "restricted mean"]
    draw = partial(CHARTS[show], effect, rows[:MAX_LINES] if show == "forest" else rows)
    if show not in ("forest", "balance"):
        return Chart(show, draw)
    height = 1.1 + _LINE_HEIGHT * min(len(rows), MAX_LINES)
    return Chart(show, draw, (6.8 if show == "forest" else 4.8, height))


def _forest(effect: EffectRecord, rows: list[Any], axes: Any) -> None:
    known = [row for row in rows if row["estimate"] is not None]
    ends = [effect.null, *(row[end] for row in known for end in ("low", "estimate", "high"))]
    ends = [end for end in ends if isfinite(end) and (end > 0 or not effect.null)]
    low, high = np.log([min(ends), max(ends)]) if effect.null else (min(ends), max(ends))
    limits = np.array([low, high]) + np.array([-1, 1]) * (0.08 * (high - low) or 1)
    limits = np.exp(limits) if effect.null else limits
    texts = []
    for at, row in enumerate(rows):
        if row["estimate"] is None:
            texts.append("no estimate")
            continue
        figures = row["estimate"], row["low"], row["high"]
        texts.append("{} ({} to {})".format(*map(summary.number, figures)).replace("-", "−"))
        value, *interval = np.clip(figures, *limits)
        colour, marker = (INK, "D") if row["kind"] == "effect" else (_MAIN, "s")
        axes.plot(interval, [at, at], color=colour, linewidth=1.3)
        axes.plot([value] * int(value == row["estimate"]), [at] * int(value == row["estimate"]),
                  marker, color=colour, markersize=5)  # fmt: skip
        for end, own, arrow in zip(interval, figures[1:], "<>", strict=True):
            if end != own:
                axes.plot(end, at, arrow, color=colour, markersize=5, clip_on=False)
    axes.axvline(effect.null, color=MUTED, linewidth=0.8, linestyle="--")
    if effect.null:
        _ratio_axis(axes, limits)
    names = [short(_forest_label(effect, row), 40) for row in rows]
    axes.set(xlim=limits, ylim=(len(rows) - 0.4, -0.6), yticks=range(len(rows)), yticklabels=names)
    right = axes.secondary_yaxis("right")
    right.set_ticks(range(len(rows)), texts)
    for side, owner in (("left", axes), ("right", right)):
        owner.spines[side].set_visible(False)
        owner.tick_params(axis="y", length=0)
    pair = f"{short(effect.treatment, 18)} on {short(effect.outcome, 18)}"
    axes.set_xlabel(f"{effect.measure.capitalize()}, with 95% interval\n{pair} ({effect.verdict})")


def _forest_label(effect: EffectRecord, row: Any) -> str:
    if row["kind"] == "effect" and len(effect.contrasts) == 1:
        whole = "Total" if effect.mediation else "Overall"
        return whole if effect.subgroups or effect.mediation else row["label"].split(", on the ")[0]
    count = f" (n = {row['rows']:,})" if row["kind"] == "subgroup" else ""
    return short(row["label"], 40 - len(count)) + count


def _ratio_axis(axes: Any, limits: Any) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    axes.set_xscale("log")
    decades = np.log10(limits[1] / limits[0])
    steps = (1, 2, 5) if decades < 2 else (1,)
    locator = MaxNLocator(5) if decades < 0.7 else LogLocator(subs=steps, numticks=7)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


def _balance(effect: EffectRecord, rows: list[Any], axes: Any) -> None:
    rows = sorted(rows, key=lambda row: -abs(row["before"]))[:MAX_LINES]
    before, after = (np.abs(np.array([r[k] for r in rows], float)) for k in ("before", "after"))
    places, marks = np.arange(len(rows)), {"markersize": 5, "clip_on": False, "zorder": 3}
    axes.hlines(places, before, after, color="#c9d0d7", linewidth=1)
    (old,) = axes.plot(before, places, "o", color=MUTED, markerfacecolor=PAPER, **marks)
    (new,) = axes.plot(after, places, "o", color=_MAIN, **marks)
    axes.axvline(0.1, color=MUTED, linewidth=0.8, linestyle="--")
    axes.set(yticks=places, yticklabels=[short(row["covariate"]) for row in rows])
    axes.set(xlabel="Absolute standardised difference", ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlim(0, 1.08 * np.nanmax([0.12, *before, *after]))
    legend(axes, {"Before adjustment": old} | ({} if np.isnan(after[0]) else {"After": new}))


def _overlap(effect: EffectRecord, rows: list[Any], axes: Any) -> None:
    overlap = effect.overlap
    assert overlap
    x, entries = short(effect.treatment, 16), {}
    for number, (level, counts) in enumerate(overlap.counts.items()):
        look, shares = group_look(number), np.divide(counts, max(1, sum(counts)))
        axes.stairs(shares, overlap.bin_edges, fill=True, color=look["color"], alpha=0.22)
        name = f"{x} = {short(level, 14)} (n = {sum(counts):,})"
        entries[name] = axes.stairs(shares, overlap.bin_edges, linewidth=1.4, **look)
    axes.set(xlabel=f"Fitted chance of {x} = {short(overlap.level)}", ylabel="Share of the group")
    _in_percent(axes)
    axes.margins(x=0)
    legend(axes, entries, 1 + (max(map(len, entries)) < 26))


def _curve(effect: EffectRecord, rows: list[Any], axes: Any) -> None:
    doses, means, low, high = ([r[k] for r in rows] for k in ("dose", "estimate", "low", "high"))
    band = axes.fill_between(doses, low, high, color=_MAIN, alpha=0.18, linewidth=0)
    axes.vlines(doses, low, high, color=_MAIN, alpha=0.3 * (len(doses) < 8))
    (line,) = axes.plot(doses, means, "o-", color=_MAIN, markersize=3)
    axes.set(xlabel=short(effect.treatment, 44), ylabel=short(summary.averaged(effect), 40))
    legend(axes, {"If all had this dose": line, "95% band for the whole": band})


def _survival(effect: EffectRecord, rows: list[Any], axes: Any) -> None:
    survival = effect.survival
    assert survival
    start, entries = float(not survival.competing), {}
    for number, curve in enumerate(survival.curves if start else survival.incidence):
        look, times = group_look(number), [0, *curve.times]
        limits = [start, *curve.low], [start, *curve.high]
        axes.fill_between(times, *limits, color=look["color"], alpha=0.16, linewidth=0)
        name = f"{short(effect.treatment, 16)} = {short(curve.arm, 14)}"
        (entries[name],) = axes.plot(times, [start, *curve.values], linewidth=1.5, **look)
    what = "Share free of" if start else "Cumulative incidence of"
    axes.set(xlabel=short(effect.outcome, 44), ylabel=f"{what} {short(survival.event, 18)}")
    axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.6g}%")
    axes.set(xlim=(0, survival.horizon), ylim=(0, 1.02 if start else None))
    legend(axes, entries)


def _design(effect: EffectRecord, rows: list[Any], axes: Any) -> None:
    profile = effect.profile
    assert profile
    at = [point.at for point in profile.points]
    axes.vlines(
        at, *([row[end] for row in rows] for end in ("low", "high")), color=_MAIN, alpha=0.5
    )
    axes.plot(at, [row["estimate"] for row in rows], "o", color=_MAIN, markersize=4)
    for line in profile.lines:
        axes.plot(*zip(*line, strict=True), color=INK, linewidth=1.4)
    if profile.divide is not None:
        axes.axvline(profile.divide, color=MUTED, linewidth=0.8, linestyle="--")
    if profile.null:
        axes.axhline(0, color=MUTED, linewidth=0.8)
    if profile.points[0].label:
        axes.set_xticks(at, [short(point.label, 16) for point in profile.points])
        axes.margins(x=0.3)
    elif profile.null:
        axes.xaxis.get_major_locator().set_params(integer=True)
    measure = f"Effect on {profile.measure}" if profile.null else profile.measure
    axes.set(xlabel=short(profile.across, 48), ylabel=short(measure, 40))
    axes.set_title(f"{profile.title}, with 95% intervals", fontsize=9.5)


def bias_margins(sensitivity: Sensitivity, x: np.ndarray, y: np.ndarray) -> tuple[Any, Any]:
    """What is left of the estimate, and of the interval's near end, after a hidden cause that
    explains the shares x and y; in units of the partial Cohen's f (Cinelli and Hazlett 2020)."""
    whole, spare = (
        value / np.sqrt(1 - min(value, 0.9999))
        for value in (sensitivity.robustness_value, sensitivity.interval_robustness_value)
    )
    estimate = whole - np.sqrt(x * y / (1 - x))
    return estimate, estimate - (whole - spare) * np.sqrt((1 - y) / (1 - x))


def _sensitivity(effect: EffectRecord, rows: list[Any], axes: Any) -> None:
    from matplotlib.patches import Patch

    sensitivity = effect.sensitivity
    assert sensitivity
    shares, entries = sensitivity.strongest_shares, dict[str, Any]()
    reach = min(0.99, max(2.5 * sensitivity.robustness_value, 1.25 * max(shares or [0]), 0.02))
    x, y = np.meshgrid(*[np.linspace(0, reach, 80)] * 2)
    estimate, near_end = bias_margins(sensitivity, x, y)
    if sensitivity.interval_robustness_value:
        axes.contourf(x, y, near_end, levels=[-1e9, 0], colors=[DOUBTFUL])
        entries["Could put no effect in the interval"] = Patch(color=DOUBTFUL)
    axes.contourf(x, y, estimate, levels=[-1e9, 0], colors=[ERASED])
    entries["Could explain the estimate away"] = Patch(color=ERASED)
    if shares:
        name = f"{short(sensitivity.strongest or '')}, for comparison"
        (entries[name],) = axes.plot(*shares, "o", color=_MAIN, clip_on=False, zorder=3)
    for axis, name in zip((axes.xaxis, axes.yaxis), sensitivity.between, strict=True):
        axis.set_label_text(f"Share it explains of {short(name, 18)}")
    _in_percent(axes)
    axes.set(xlim=(0, reach), ylim=(0, reach))
    axes.set_title("A hidden cause", fontsize=9.5)
    legend(axes, entries, 1)


def _in_percent(axes: Any) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{100 * value:.6g}%")
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])


CHARTS: dict[str, Callable[[EffectRecord, list[Any], Any], None]] = {
    "forest": _forest,
    "balance": _balance,
    "overlap": _overlap,
    "curve": _curve,
    "survival": _survival,
    "design": _design,
    "sensitivity": _sensitivity,
}
