"""Two states of a treatment and one of an outcome, and the questions that can be put about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from latentia.bounds.districts import Event, World
from latentia.bounds.response_types import Quantity
from latentia.data.reference_level import reference_level
from latentia.data.table import State
from latentia.optimize.program import Interval
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, unknown_name
from latentia.runtime.wording import listed
from latentia.stats.binomial import share_interval

ESTIMANDS = ("ate", "att", "risk", "pn", "ps", "pns")


def position(name: str, state: object, states: Sequence[State]) -> int:
    """Where `state`, or its spelling on a command line, stands among the states of `name`."""
    for at, known in enumerate(states):
        if known == state or str(known) == str(state):
            return at
    raise unknown_name(f"state of {name!r} called", state, states)


@dataclass(frozen=True)
class Comparand:
    """`treated`, `control` and `event` are positions among the columns' states."""

    treatment: str
    outcome: str
    arms: Sequence[State]
    results: Sequence[State]
    treated: int
    control: int
    event: int

    @classmethod
    def choose(
        cls,
        treatment: str,
        outcome: str,
        arms: Sequence[State],
        results: Sequence[State],
        *,
        treated: State | None,
        control: State | None,
        event: State | None,
    ) -> "Comparand":
        """With two states, one named as a control or an absence is that; else the first is."""
        if len(arms) > 2 and (treated is None or control is None):
            raise InputError(
                f"Treatment {treatment!r} has the states {listed(arms)}. Name the two to compare "
                "with `treated` and `control`."
            )
        if len(results) > 2 and event is None:
            raise InputError(
                f"Outcome {outcome!r} has the states {listed(results)}. Name the one to count "
                "with `event`."
            )
        base = None if control is None else position(treatment, control, arms)
        active = (
            1 - (arms.index(reference_level(arms)) if base is None else base)
            if treated is None
            else position(treatment, treated, arms)
        )
        if base == active:
            raise InputError(f"`treated` and `control` are both {arms[active]!r}. Change one.")
        counted = (
            1 - results.index(reference_level(results))
            if event is None
            else position(outcome, event, results)
        )
        base = 1 - active if base is None else base
        return cls(treatment, outcome, arms, results, active, base, counted)

    def under(self, arm: int, result: int | None = None) -> World:
        """The world in which the treatment is set to `arm`, and the event (or `result`) occurs."""
        state = self.event if result is None else result
        return World({self.treatment: arm}, {self.outcome: state})

    def quantity(self, estimand: str) -> Quantity:
        helped, unaided = self.under(self.treated), self.under(self.control)
        if estimand == "risk":
            return Quantity((helped,))
        if estimand == "ate":
            return Quantity((helped,), (unaided,))
        if estimand == "att":
            took = World({}, {self.treatment: self.treated})
            return Quantity((took, helped), (took, unaided), (took,))
        spared = self.under(self.control, self.other_result(f"estimand {estimand!r}"))
        if estimand == "pns":
            return Quantity((helped, spared))
        actual, imagined = (helped, spared) if estimand == "pn" else (spared, helped)
        seen = World({}, {**actual.do, **actual.holds})
        return Quantity((seen, imagined), given=(seen,))

    def prevention(self) -> Event:
        """The unit has the event as a control, and would not have it if treated."""
        return self.under(self.control), self.under(self.treated, self.other_result("`monotone`"))

    def other_result(self, purpose: str) -> int:
        if len(self.results) > 2:
            raise InputError(
                f"{purpose} needs an outcome with two states, and {self.outcome!r} has "
                f"{listed(self.results)}. Recode it as the event against the rest."
            )
        return 1 - self.event

    def question(self, estimand: str) -> str:
        x1, x0 = (f"{self.treatment} = {self.arms[arm]}" for arm in (self.treated, self.control))
        y = f"{self.outcome} = {self.results[self.event]}"
        effect = f"effect of {x1} (against {self.arms[self.control]}) on P({y})"
        return {
            "ate": f"The average {effect}",
            "att": f"Among those with {x1}, the {effect}",
            "risk": f"P({y}), were everyone given {x1},",
            "pn": f"The probability of necessity (among those with {x1} and {y}, that {x0} "
            "would have averted it)",
            "ps": f"The probability of sufficiency (among those with {x0} and without {y}, "
            f"that {x1} would have brought it about)",
            "pns": f"The probability of necessity and sufficiency ({y} under {x1}, and not "
            f"under {x0})",
        }[estimand]

    def manski(self, counts: Floats, estimand: str, risk: float) -> tuple[Interval, Interval]:
        """Manski's (1990) bounds on an ate, att or risk from the counts of treatment by outcome,
        and an interval that misses them with probability at most `risk`."""
        rows, hits = counts.sum(), counts[:, self.event]
        misses = counts.sum(axis=1) - hits
        # Each end is a share of rows less a constant, so its interval is exact.
        below, above, less = hits[self.treated], rows - misses[self.treated], 0.0
        if estimand == "ate":
            below, above, less = below + misses[self.control], above - hits[self.control], 1.0
        elif estimand == "att":
            rows, above, less = counts[self.treated].sum(), below, 1.0
        lower, upper = share_interval([below, above], rows, risk)
        bounds = float(below / rows - less), float(above / rows)
        return bounds, (float(lower[0] - less), float(upper[1]))
