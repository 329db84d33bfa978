"""What graphs and tests say about a question, before anything is estimated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from latentia.effects.record import DesignCheck, Verdict
from latentia.effects.strategy import Backdoor, Strategy
from latentia.graph.graph import Graph
from latentia.graph.identification.ida import MAX_ORIENTATIONS, Candidate, possible_adjustments
from latentia.runtime.wording import listed

NO_CANCELLING = "Where two columns are independent, it is not because two paths happen to cancel."


@dataclass(frozen=True)
class Option:
    """A possible effect: what to adjust for if `condition` holds, or None if it is then zero."""

    condition: str
    adjustment: tuple[str, ...] | None


@dataclass(frozen=True)
class GraphDoubt:
    """The `confidence` in a verdict from data, and how far off the answer is if that is wrong.

    The effect may then be the one found by adjusting for `rival`. `bias` is the standard deviation,
    in standard errors, of what hidden causes or unseen edges may add.
    """

    confidence: float
    rival: tuple[str, ...] | None = None
    bias: float = 0.0


@dataclass(frozen=True)
class Finding:
    """A verdict, with the `strategies` to an estimate or the `options` that remain."""

    verdict: Verdict
    reason: str
    strategies: tuple[Strategy, ...] = ()
    options: tuple[Option, ...] = ()
    would_settle: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    stability: Mapping[str, float] = field(default_factory=dict)
    doubt: GraphDoubt | None = None
    # With a design, a failed check lowers the verdict. Without one, its strategy is passed over.
    design: str | None = None
    checks: tuple[DesignCheck, ...] = ()
    # A strategy that the data cannot rule out, and whose interval the answer's must hold.
    rival: Strategy | None = None
    formula: str | None = None


def options_of(graph: Graph, x: str, y: str) -> tuple[tuple[Option, ...], tuple[str, ...]]:
    """The effects that `graph` allows if nothing hidden confounds, and a note if there are more."""
    candidates = possible_adjustments(graph, x, y)
    options = tuple(Option(_condition(each, x), each.adjustment) for each in candidates.found)
    cut_short = (
        f"Only the first {MAX_ORIENTATIONS} ways to direct the edges at {x} were tried, so other "
        "effects may be possible."
    )
    return options, () if candidates.complete else (cut_short,)


def _condition(candidate: Candidate, x: str) -> str:
    parts = []
    if causes := candidate.causes:
        parts.append(f"{listed(causes)} {'cause' if causes[1:] else 'causes'} {x}")
    if candidate.effects:
        parts.append(f"{x} causes {listed(candidate.effects)}")
    return ", and ".join(parts) or "the graph's directions are right"


def an_instrument(x: str, y: str) -> str:
    return (
        f"Measure a strong cause of {x} that has no other link to {y}, such as a random nudge. "
        "It would show how much of the association is causal."
    )


def supported_by(
    witness: str, adjustment: Sequence[str], x: str, y: str, doubt: GraphDoubt
) -> Finding:
    """A witness against hidden confounding, as in Entner, Hoyer and Spirtes (2013)."""
    return Finding(
        "supported",
        f"{witness} is related to {y} only through {x}, which a hidden common cause of {x} and "
        f"{y} would not allow. That is evidence, not proof.",
        (Backdoor(tuple(adjustment)),),
        doubt=doubt,
    )


def confounded_by(witness: str, x: str, y: str, confidence: float) -> Finding:
    return Finding(
        "confounded",
        f"{witness} is related to {x}. If {x} were behind its association with {y}, {witness} "
        f"would be related to {y} too, and it is not. That points to a hidden common cause.",
        would_settle=(
            f"Measure the common causes of {x} and {y}, or randomise {x}.",
            f"If {witness} has no other link to {y}, pass design=lt.Instrument({witness!r}). If it "
            "has a direct effect, require that edge in `knowledge`.",
        ),
        doubt=GraphDoubt(confidence),
    )
