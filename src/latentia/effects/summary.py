"""An answer as plain sentences."""

from collections.abc import Iterable, Iterator, Sequence

from latentia.discovery.results.record import chance_text
from latentia.effects.record import Contrast, EffectRecord, Interval, Sensitivity
from latentia.runtime.wording import bulleted, by_reason, counted, figure, listed, wrapped

MOST_LINES = 20
MOST_REASONS = 6


def with_interval(estimate: float, interval: Interval) -> str:
    return f"{figure(estimate)} (95% interval {figure(interval[0])} to {figure(interval[1])})"


def headline(effect: EffectRecord) -> str:
    x, y = effect.treatment, effect.outcome
    if effect.verdict == "not_a_cause" and effect.confidence and effect.interval and effect.naive:
        return (
            f"{x} does not seem to be a cause of {y}: its effect is "
            f"{with_interval(0, effect.interval)} for {effect.naive.label}."
        )
    if effect.verdict == "not_a_cause":
        return f"{x} is not a cause of {y}: its effect is zero."
    if effect.verdict == "confounded":
        return f"The effect of {x} on {y} cannot be estimated: a hidden cause drives both."
    if effect.verdict == "ambiguous":
        return f"These data cannot tell what {x} does to {y}."
    first = effect.contrasts[0]
    among = " among the treated" if effect.estimand == "att" else ""
    proviso = ", if no hidden cause drives both" if effect.verdict == "assumed" else ""
    return (
        f"The effect of {x} on {y}{among} is {with_interval(first.estimate, first.interval)} "
        f"for {first.label}{proviso}."
    )


def describe(effect: EffectRecord) -> str:
    blocks = [
        wrapped(headline(effect)),
        wrapped(f"Verdict: {effect.verdict}{_how_sure(effect)}. {effect.reason}"),
        _section("The data contradict your graph:", effect.contradictions),
        _section(
            "All comparisons:", map(_compared, effect.contrasts) if effect.contrasts[1:] else ()
        ),
        *(_section(title, lines) for title, lines in beside_the_estimate(effect)),
        _section("The effect is not a straight line:", map(_compared, effect.curve)),
        _section(
            "Possible effects, unless a further hidden cause drives both:", _possibilities(effect)
        ),
        wrapped(" ".join(_figures(effect))),
        _section("What would settle it:", effect.would_settle),
        _section("This assumes:", effect.assumptions),
        _section("Notes:", _notes(effect)),
    ]
    return "\n\n".join(block for block in blocks if block)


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
        return with_interval(0, effect.interval)
    return "0" if effect.verdict == "not_a_cause" else "no estimate"


def _compared(contrast: Contrast) -> str:
    return f"{contrast.label}: {with_interval(contrast.estimate, contrast.interval)}"


def beside_the_estimate(effect: EffectRecord) -> Iterator[tuple[str, list[str]]]:
    """Titled lists on censored or missing outcomes."""
    if survival := effect.survival:
        by = f"{effect.outcome} = {survival.horizon:g}"
        risks = [
            f"{effect.treatment} = {c.arm}: {with_interval(c.values[-1], (c.low[-1], c.high[-1]))}"
            for c in survival.incidence
        ]
        yield f"The risk of {survival.event} by {by}, under each arm:", risks
        free = "any event" if survival.competing else survival.event
        gained = list(map(_compared, survival.restricted_mean))
        yield f"The mean time free of {free} up to {by} (the restricted mean):", gained
        yield "The risk of a competing event:", list(map(_compared, survival.competing))
    if effect.missing and (bounds := effect.missing.bounds):
        low, high = map(figure, bounds.interval)
        cases = f"{figure(bounds.lower)} to {figure(bounds.upper)}"
        title = f"Whatever the {counted(effect.missing.rows, 'missing outcome')} would show:"
        yield title, [f"{bounds.label}: {cases} ({low} to {high} with sampling error)"]


def _possibilities(effect: EffectRecord) -> Iterator[str]:
    for option in effect.possible:
        if option.adjustment is None:
            yield f"0, if {option.condition}"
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
    if bounds := effect.bounds:
        yield (
            f"Whatever is hidden, the effect lies between {figure(bounds.lower)} and "
            f"{figure(bounds.upper)} for {bounds.label} ({bounds.method}; "
            f"{figure(bounds.interval[0])} to {figure(bounds.interval[1])} with sampling error)."
        )
    if (naive := effect.naive) and effect.contrasts:
        yield f"The plain association is {figure(naive.estimate)}."
    elif naive:
        yield (
            f"The plain association in {counted(effect.rows, 'row')}, {figure(naive.estimate)} for "
            f"{naive.label}, should not be read as the effect."
        )
    if effect.sensitivity:
        yield from robustness(effect.sensitivity)
    if effect.stability:
        shares = (f"{verdict} in {share:.0%}" for verdict, share in effect.stability.items())
        yield f"On halves of the rows the verdict was {listed(shares)}."


def robustness(sensitivity: Sensitivity) -> Iterator[str]:
    a, b = sensitivity.between
    to_doubt = sensitivity.interval_robustness_value
    if not to_doubt:
        yield "The interval holds zero, so the data fit no effect even without a hidden cause."
        return
    yield (
        f"To explain the effect away, a hidden cause would have to account for "
        f"{sensitivity.robustness_value:.1%} of the remaining variance of both {a} and {b} "
        f"({to_doubt:.1%} to bring zero into the interval)."
    )
    if shares := sensitivity.strongest_shares:
        yield (
            f"The strongest measured one, {sensitivity.strongest}, accounts for {shares[0]:.1%} "
            f"and {shares[1]:.1%}."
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
