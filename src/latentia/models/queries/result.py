"""What a query returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

import numpy as np

from latentia.models.inference.problem import stated
from latentia.models.kernels.cpt import aligned
from latentia.models.queries.deferred import Deferred
from latentia.runtime.errors import InputError
from latentia.runtime.results import Document, Result, plain
from latentia.runtime.wording import figure, listed, wrapped

MAX_PRINTED_STATES = 60

Range = tuple[float, float]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Answer(Result):
    """The question, and how it was answered: "exact", or by "sampling".

    In a `counterfactual`, `given` is what happened and `do` what might have been done instead.
    """

    determined: ClassVar[bool] = True

    targets: tuple[str, ...]
    given: Mapping[str, Any] = field(default_factory=dict)
    do: Mapping[str, Any] = field(default_factory=dict)
    counterfactual: bool = False
    method: str = "exact"
    effective_draws: float | None = None
    # The level of `interval`, where there is one.
    level: float | None = None
    assumptions: tuple[str, ...] = ()
    notes: Deferred[tuple[str, ...]] = field(default=Deferred(()))

    def to_dict(self) -> Document:
        return {"determined": self.determined, **super().to_dict()}

    def _question(self, operator: str, actions: Mapping[str, Any] | None = None) -> str:
        given, do = map(spelled, (self.given, self.do if actions is None else actions))
        asked = ", ".join(self.targets) or "the other nodes"
        if self.counterfactual:
            asked, do = f"{asked} had {do}" if do else asked, ""
        conditions = ", ".join(filter(None, [given, do and f"do({do})"]))
        return f"{operator}({asked}{' | ' if conditions else ''}{conditions})"

    def _with_remarks(self, body: str) -> str:
        remarks = [*self.notes, *(f"Assumed: {sentence}" for sentence in self.assumptions)]
        error = getattr(self, "error", None)
        errors = [*error.values()] if isinstance(error, Mapping) else error
        if self.effective_draws and errors is not None and (largest := np.max(errors)) > 1e-12:
            remarks.insert(
                0,
                f"Computed by simulation, from {self.effective_draws:,.0f} effective draws, to "
                f"within about {figure(2 * float(largest), 1)}.",
            )
        return "\n".join([body, *(wrapped(remark) for remark in remarks)])


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Distribution(Answer, Mapping[Any, float]):
    """`{state: probability}`; for several targets the keys are tuples of states.

    `interval` is the doubt that the data leave, and `mean_interval` that about the `mean`. `error`
    is the standard error of a simulation, which more `draws` would remove.
    """

    probabilities: Mapping[Any, float]
    error: Mapping[Any, float] | None = None
    interval: Deferred[Mapping[Any, Range] | None] = field(default=Deferred(None))
    mean_interval: Deferred[Range | None] = field(default=Deferred(None))
    rests_on_prior: bool = False

    def __getitem__(self, state: Any) -> float:
        return self.probabilities[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.probabilities)

    def __len__(self) -> int:
        return len(self.probabilities)

    @property
    def most_probable(self) -> Any:
        return max(self, key=self.__getitem__)

    @property
    def mean(self) -> float:
        """The expected value of a single node whose states are numbers."""
        if not all(isinstance(state, int | float) for state in self):
            raise InputError(f"{listed(self.targets)} has no mean, as its states are not numbers.")
        return float(sum(state * p for state, p in self.items()))

    def to_dict(self) -> Document:
        return _with_state_lists(self, ("probabilities", "error", "interval"), super().to_dict())

    def __str__(self) -> str:
        lines = []
        for state, p in list(self.items())[:MAX_PRINTED_STATES]:
            lines.append([f"  {_label(state)}", _probability(p)])
            if self.interval:
                lines[-1].append(
                    interval_text(self.level, *map(_probability, self.interval[state]))
                )
        more = len(self) - MAX_PRINTED_STATES
        tail = f"\n  ... and {more:,} more" if more > 0 else ""
        if len(self) > 2 and (ends := self.mean_interval):
            limits = interval_text(self.level, *(figure(end, 4) for end in ends))
            tail += f"\n  mean {figure(self.mean, 4)}  {limits}"
        return self._with_remarks(f"{self._question('P')}\n{aligned(lines)}{tail}")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Estimate(Answer):
    """The mean and standard deviation of a number.

    For several targets, or an array node, they are arrays. `interval` is the doubt about the mean
    that the data leave. `error` is the standard error of a simulation, which more `draws` remove.
    """

    mean: Any
    sd: Any
    covariance: Any = None
    error: Any = None
    interval: Deferred[tuple[Any, Any] | None] = field(default=Deferred(None))

    def __str__(self) -> str:
        if np.size(self.mean) != len(self.targets):
            body = f"  an array of shape {self.mean.shape}: see .mean and .sd"
            return self._with_remarks(f"{self._question('E')}\n{body}")
        lines = []
        for i, node in enumerate(self.targets):
            lines.append([f"  {node}", f"mean {_element(self.mean, i)}"])
            if self.interval:
                lines[-1].append(
                    interval_text(self.level, *(_element(e, i) for e in self.interval))
                )
            lines[-1].append(f"standard deviation {_element(self.sd, i)}")
        return self._with_remarks(f"{self._question('E')}\n{aligned(lines)}")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ContrastAnswer(Answer):
    """What `do` changes against `versus`: the target under the one, less that under the other.

    For a number, `estimate` and `interval` are of its mean. For a discrete target they map each
    state to the change in its probability, and `mean` is there too if the states are numbers.
    `arms` holds the two answers that are compared.
    """

    versus: Mapping[str, Any]
    estimate: Any
    arms: tuple[Any, Any]
    mean: float | None = None
    error: Any = None
    interval: Deferred[Any] = field(default=Deferred(None))
    mean_interval: Deferred[Range | None] = field(default=Deferred(None))
    rests_on_prior: bool = False

    def __str__(self) -> str:
        def line(label: str, values: tuple[float, ...], ends: Range | None) -> list[str]:
            change, first, second = (figure(value, 4) for value in values)
            limits = interval_text(self.level, *(figure(end, 4) for end in ends)) if ends else ""
            return [f"  {label}", change, limits, f"{first} against {second}"]

        if isinstance(self.estimate, Mapping):
            operator, ends = "P", self.interval or {}
            lines = [
                line(_label(state), (change, *(arm[state] for arm in self.arms)), ends.get(state))
                for state, change in list(self.estimate.items())[:MAX_PRINTED_STATES]
            ]
            if self.mean is not None and len(self.estimate) > 2:
                means = (sum(k * p for k, p in arm.items()) for arm in self.arms)
                lines.append(line("mean", (self.mean, *means), self.mean_interval))
        else:
            operator = "E"
            lines = [line("difference", (self.estimate, *self.arms), self.interval)]
        head = f"{self._question(operator)} - {self._question(operator, self.versus)}"
        return self._with_remarks(f"{head}\n{aligned(lines)}")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Explanation(Answer, Mapping[str, Any]):
    """`{node: value}`: the jointly most probable values of all nodes that were not given."""

    world: Mapping[str, Any]
    # Given the evidence. None for numbers, which have only a density.
    probability: float | None

    def __getitem__(self, node: str) -> Any:
        return self.world[node]

    def __iter__(self) -> Iterator[str]:
        return iter(self.world)

    def __len__(self) -> int:
        return len(self.world)

    def __str__(self) -> str:
        chance = (
            "" if self.probability is None else f", with probability {figure(self.probability)}"
        )
        lines = [f"  {node} = {_short(value)}" for node, value in self.items()]
        return self._with_remarks(
            "\n".join([f"The peak of {self._question('P')}{chance}:", *lines])
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Undetermined(Answer):
    """The data do not settle the question. Asking this answer for a number raises its `reason`.

    `possible` holds, where they are known, bounds on the probability of each state.
    """

    determined = False

    reason: str
    possible: Mapping[Any, Range] | None = None

    def _refuse(self, *arguments: object) -> NoReturn:
        raise InputError(f"The data do not determine {self._question('P')}. {self.reason}")

    __getitem__ = __iter__ = get = keys = values = items = _refuse
    estimate = mean = sd = interval = probabilities = probability = most_probable = property(
        _refuse
    )

    def to_dict(self) -> Document:
        return _with_state_lists(self, ("possible",), super().to_dict())

    def __str__(self) -> str:
        text = f"The data do not determine {self._question('P')}.\n{wrapped(self.reason)}"
        if self.possible:
            shown = list(self.possible.items())[:MAX_PRINTED_STATES]
            ranges = [[f"  {_label(key)}", f"{figure(a)} to {figure(b)}"] for key, (a, b) in shown]
            text += (
                f"\nWhatever happens in unseen cases, it lies in these ranges:\n{aligned(ranges)}"
            )
        return self._with_remarks(text)


def _with_state_lists(
    answer: Answer, fields: tuple[str, ...], stored: dict[str, Any]
) -> dict[str, Any]:
    """JSON has no tuples as keys, so a joint answer becomes a list of states and values."""
    for name in fields:
        values = getattr(answer, name)
        if values and isinstance(next(iter(values)), tuple):
            stored[name] = [{"states": list(k), "value": plain(v)} for k, v in values.items()]
    return stored


def spelled(values: Mapping[str, Any]) -> str:
    return ", ".join(stated(n, True if v is True else _short(v)) for n, v in values.items())


def _label(state: Any) -> str:
    return ", ".join(map(str, state)) if isinstance(state, tuple) else str(state)


def _short(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return "an array"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _probability(p: float) -> str:
    return f"{p:.4f}" if p == 0 or p >= 0.001 else f"{p:.2e}"


def _element(values: Any, i: int, digits: int = 4) -> str:
    return figure(float(np.ravel(values)[i]), digits)


def interval_text(level: float | None, low: str, high: str) -> str:
    return f"({100 * (level or 0):g}% interval {low} to {high})"
