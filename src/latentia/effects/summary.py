"""An answer as plain sentences."""

from collections.abc import Iterable, Iterator, Sequence

from latentia.discovery.results.record import chance_text
from latentia.effects.record import Contrast, EffectRecord, Interval
from latentia.latent.summary import described_scales
from latentia.runtime.wording import (
    bulleted,
    by_reason,
    counted,
    digits_for,
    figure,
    listed,
    wrapped,
)

MOST_LINES = 20
MOST_REASONS = 6
WHOM = {
    "ate": "",
    "att": " among the treated",
    "late": " among compliers",
    "cutoff": " at the cutoff",
}


def with_interval(estimate: float, interval: Interval) -> str:
    return f"{number(estimate, interval)} (95% interval {_span(interval)})"


def number(value: float, interval: Interval = (0, 0)) -> str:
    return figure(value, digits_for(*interval)).replace("inf", "infinity")


def _span(interval: Interval) -> str:
    return " to ".join(number(end, interval) for end in interval)


def p_text(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.2g}"


def headline(effect: EffectRecord) -> str:
    x, y = effect.treatment, effect.outcome
    if effect.contrasts:
        return _estimate_in_words(effect)
    if effect.verdict == "not_a_cause" and effect.confidence and effect.interval and effect.naive:
        return (
            f"{x} does not seem to be a cause of {y}: its effect is "
            f"{with_interval(effect.null, effect.interval)} for {effect.naive.label}."
        )
    if effect.verdict == "not_a_cause":
        return f"{x} is not a cause of {y}: its effect is zero."
    if effect.verdict == "confounded" and effect.formula:
        return f"Your graph identifies the effect of {x} on {y}, but these data cannot estimate it."
    if effect.verdict == "confounded":
        return f"The effect of {x} on {y} cannot be estimated: a hidden cause drives both."
    return f"These data cannot tell what {x} does to {y}."


def _estimate_in_words(effect: EffectRecord) -> str:
    x, y, first = effect.treatment, effect.outcome, effect.contrasts[0]
    value, label = with_interval(first.estimate, first.interval), first.label
    if effect.scale != "difference":
        value = f"{'an' if effect.measure[0] == 'o' else 'a'} {effect.measure} of {value}"
    if survival := effect.survival:
        y = f"the risk of {survival.event} by {y} = {survival.horizon:g}"
        label = label.removesuffix(f", on {y}")
    among = WHOM[effect.estimand]
    if effect.design and effect.verdict not in ("supported", "assumed"):
        return (
            f"The design gives {value} for {label}, but it fails a check, so that may not be the "
            f"effect of {x} on {y}."
        )
    if effect.verdict not in ("supported", "assumed"):
        return (
            f"The planned analysis of {x} and {y}{among} gives {value} for {label}, which should "
            "not be read as the effect."
        )
    proviso = ", if no hidden cause drives both" if effect.verdict == "assumed" else ""
    proviso = proviso.replace("no ", "no further ") if effect.design == "proxies" else proviso
    return f"The effect of {x} on {y}{among} is {value} for {label}{proviso}."


def describe(effect: EffectRecord) -> str:
    blocks = [
        wrapped(headline(effect)),
        wrapped(f"Verdict: {effect.verdict}{_how_sure(effect)}. {effect.reason}"),
        _section("The data contradict your graph:", effect.contradictions),
        _section("Against the plan:", effect.objections),
        wrapped(formula(effect)),
        _section("Checks of the design:", checks(effect)),
        _section(
            "All comparisons:", map(_compared, effect.contrasts) if effect.contrasts[1:] else ()
        ),
        *(_section(title, lines) for title, lines in beside_the_estimate(effect)),
        *(_section(title, lines) for title, lines in _further_analyses(effect)),
        _section(
            "Possible effects, unless a further hidden cause drives both:", _possibilities(effect)
        ),
        wrapped(" ".join(_figures(effect))),
        described_scales(effect.factors),
        _section("What would settle it:", effect.would_settle),
        _section("This assumes:", effect.assumptions),
        _section("Notes:", _notes(effect)),
    ]
    return "\n\n".join(block for block in blocks if block)


def formula(effect: EffectRecord) -> str:
    asked = f"P({effect.outcome} | do({effect.treatment}))"
    return f"In your graph, {asked} = {effect.formula}." if effect.formula else ""


def checks(effect: EffectRecord) -> list[str]:
    results = {True: "Passed", False: "FAILED", None: "Not tested"}
    return [f"{results[check.passed]}: {check.finding}" for check in effect.checks]


def _how_sure(effect: EffectRecord) -> str:
    if effect.confidence is None:
        return ""
    return f", with {chance_text(min(effect.confidence, 0.99))} confidence"


def tabulate(effects: Sequence[EffectRecord], refused: Iterable[tuple[str, str, str]]) -> str:
    rows = [("treatment", "outcome", "verdict", "effect")]
    rows += [(e.treatment, e.outcome, e.verdict, _in_brief(e)) for e in effects]
    widths = [max(len(row[i]) for row in rows) for i in range(3)]
    lines = ["  ".join([*map(str.ljust, row, widths), row[3]]) for row in rows]
    contradictions = dict.fromkeys(c for e in effects for c in e.contradictions)
    blocks = [
        "\n".join(lines),
        _section("The data contradict your graph:", contradictions),
        _section("Not estimated:", (f"{x} on {y}: {why}" for x, y, why in refused)),
        "An assumed effect holds only if no hidden cause drives both. Ask about one pair for its "
        "reasons.",
    ]
    return "\n\n".join(block for block in blocks if block)


def _in_brief(effect: EffectRecord) -> str:
    if effect.contrasts:
        first = effect.contrasts[0]
        return f"{with_interval(first.estimate, first.interval)} for {first.label}"
    if effect.confidence and effect.interval:
        return with_interval(effect.null, effect.interval)
    return f"{effect.null:g}" if effect.verdict == "not_a_cause" else "no estimate"


def _compared(contrast: Contrast) -> str:
    return f"{contrast.label}: {with_interval(contrast.estimate, contrast.interval)}"


def _further_analyses(effect: EffectRecord) -> Iterator[tuple[str, Iterable[str]]]:
    yield "In subgroups:", _subgroups(effect)
    if split := effect.mediation:
        title = f"Through {listed(split.through)} ({split.verdict}). {split.reason}"
        parts = split.direct, split.indirect, split.interaction, split.share
        yield title, [_compared(part) for part in parts if part] or ["No split is given."]
    if effect.doses:
        points = (
            f"{effect.treatment} = {at.dose:g}: {number(at.estimate, at.interval)} "
            f"({_span(at.interval)})"
            for at in effect.doses
        )
        yield f"{averaged(effect)} if all had each dose, with a 95% band for the whole:", points
    else:
        yield "The effect is not a straight line:", map(_compared, effect.curve)


def _subgroups(effect: EffectRecord) -> Iterator[str]:
    for group in effect.subgroups.values():
        head = f"{group.label} ({counted(group.rows, 'row')})"
        if group.estimate is None or not (group.interval and group.simultaneous):
            yield f"{head}: no estimate. {group.reason}"
        else:
            value = with_interval(group.estimate, group.interval)[:-1]
            yield f"{head}: {value}; {_span(group.simultaneous)} for all at once)"
    yield from heterogeneity(effect)


def heterogeneity(effect: EffectRecord) -> Iterator[str]:
    for column, p_value in effect.heterogeneity.items():
        if effect.modifiers is None or column in effect.modifiers:
            claim = (
                "The effect differs" if p_value < 0.05 else "The rows do not show that it differs"
            )
            yield f"{claim} by {column} ({p_text(p_value)})."


def averaged(effect: EffectRecord) -> str:
    """What the figures of the arms or the doses are."""
    label, y = effect.contrasts[0].label, effect.outcome
    if survival := effect.survival:
        return f"The risk of {survival.event} by {y} = {survival.horizon:g}"
    _, chance, level = label.rpartition(f", on the chance that {y} = ")
    return f"The chance that {y} = {level}" if chance else f"The mean of {y}"


def beside_the_estimate(effect: EffectRecord) -> Iterator[tuple[str, list[str]]]:
    """Titled lists on the arms, and on censored or missing outcomes."""
    if effect.arms:
        among = " among the treated" * (effect.estimand == "att")
        means = [
            f"{effect.treatment} = {level}: {with_interval(arm.estimate, arm.interval)}"
            for level, arm in effect.arms.items()
        ]
        yield f"{averaged(effect)}{among}, under each arm:", means
    if survival := effect.survival:
        by = f"{effect.outcome} = {survival.horizon:g}"
        free = "any event" if survival.competing else survival.event
        gained = list(map(_compared, survival.restricted_mean))
        yield f"The mean time free of {free} up to {by} (the restricted mean):", gained
        yield "The risk of a competing event:", list(map(_compared, survival.competing))
    if effect.missing and (bounds := effect.missing.bounds):
        low, high = map(figure, bounds.interval)
        cases = f"{figure(bounds.lower)} to {figure(bounds.upper)}"
        unseen = counted(effect.missing.rows, "missing outcome")
        title = f"Whatever the {unseen} would show, the difference is:"
        yield title, [f"{bounds.label}: {cases} ({low} to {high} with sampling error)"]


def _possibilities(effect: EffectRecord) -> Iterator[str]:
    for option in effect.possible:
        if option.adjustment is None:
            yield f"{effect.null:g}, if {option.condition}"
        else:
            value = with_interval(option.estimate, option.interval)
            yield f"{value}, adjusted for {listed(option.adjustment)}, if {option.condition}"


def held_fixed(effect: EffectRecord) -> list[str]:
    """The adjustment, and time, which is always adjusted for."""
    time = effect.row_structure.get("time")
    return list(dict.fromkeys([*(effect.adjustment or ()), *([time] if time else [])]))


def _figures(effect: EffectRecord) -> Iterator[str]:
    if effect.method:
        adjusted = listed(held_fixed(effect), most=20)
        rows = counted(effect.rows, "row")
        yield f"Estimated from {rows} by {effect.method}, adjusted for {adjusted}."
        if effect.p_value is not None:
            yield f"Against no effect, {p_text(effect.p_value)}."
        yield from balance(effect)
    if bounds := effect.bounds:
        bounded = "risk difference" if effect.null else "effect"
        yield (
            f"Whatever is hidden, the {bounded} lies between {figure(bounds.lower)} and "
            f"{figure(bounds.upper)} for {bounds.label} ({bounds.method}; "
            f"{figure(bounds.interval[0])} to {figure(bounds.interval[1])} with sampling error)."
        )
    if (naive := effect.naive) and effect.contrasts:
        yield f"The plain association is {number(naive.estimate)}."
    elif naive:
        yield (
            f"The plain association in {counted(effect.rows, 'row')}, {number(naive.estimate)} for "
            f"{naive.label}, should not be read as the effect."
        )
    if effect.sensitivity:
        yield from robustness(effect)
    if effect.stability:
        shares = (f"{verdict} in {share:.0%}" for verdict, share in effect.stability.items())
        yield f"On halves of the rows the verdict was {listed(shares)}."


def balance(effect: EffectRecord) -> Iterator[str]:
    if effect.covariates and effect.covariates[0].after is not None:
        before, after = (
            max(abs(getattr(c, f)) for c in effect.covariates) for f in ("before", "after")
        )
        sizes = (f"{arm.effective_rows:,.0f} of {arm.rows:,}" for arm in effect.arms.values())
        yield (
            f"Adjustment takes the largest difference between the arms from {before:.2f} to "
            f"{after:.2f} standard deviations. Their effective sizes are {listed(sizes)} rows."
        )


def robustness(effect: EffectRecord) -> Iterator[str]:
    if not (sensitivity := effect.sensitivity):
        return
    a, b = sensitivity.between
    to_doubt = sensitivity.interval_robustness_value
    if not to_doubt:
        held = "1" if effect.null else "zero"
        yield f"The interval holds {held}, so the data fit no effect even without a hidden cause."
        return
    yield (
        f"To explain the effect away, a hidden cause would have to account for "
        f"{sensitivity.robustness_value:.1%} of the remaining variance of both {a} and {b} "
        f"({to_doubt:.1%} to bring {'1' if effect.null else 'zero'} into the interval)."
    )
    if shares := sensitivity.strongest_shares:
        yield (
            f"The strongest measured one, {sensitivity.strongest}, accounts for {shares[0]:.1%} "
            f"and {shares[1]:.1%}."
        )
    if effect.e_value and effect.interval_e_value:
        step = "" if effect.arms else f", for one standard deviation of {a}"
        yield (
            f"As a risk ratio with both, it would take {number(effect.e_value)} (the "
            f"E-value{step}; {number(effect.interval_e_value)} for the interval)."
        )


def _notes(effect: EffectRecord) -> Iterator[str]:
    yield from effect.notes
    groups = by_reason(effect.left_out)
    if len(groups) > MOST_REASONS:
        groups = {"left_out gives the reason for each": list(effect.left_out)}
    for reason, columns in groups.items():
        yield f"Left out {listed(columns, most=6)}: {reason.rstrip('.')}."


def _section(title: str, items: Iterable[str]) -> str:
    lines = list(items)
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"... and {len(lines) - MOST_LINES:,} more (see to_dict() or --json)"]
    return bulleted(title, lines)
