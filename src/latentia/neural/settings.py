"""How a network is shaped and trained."""

from dataclasses import dataclass
from math import inf

from latentia.runtime.errors import InputError, LimitError, check_count

MAX_LAYERS = 16
MAX_BATCH = 4096


@dataclass(frozen=True)
class Training:
    """The settings that the understudy and the neural kernels share.

    `hidden` gives the width of each hidden layer; None chooses them by the size of the problem.
    Training takes at most `steps` steps of AdamW, each on `batch` rows. It stops once the loss on
    the `held_out` share of the rows no longer falls; with a share of 0 it takes every step. With
    `average`, the result is a running mean of the weights, which removes the optimiser's noise.
    """

    hidden: tuple[int, ...] | None = None
    rate: float = 0.003
    weight_decay: float = 0.01
    batch: int = 128
    steps: int = 20_000
    held_out: float = 0.2
    average: bool = True

    def __post_init__(self) -> None:
        check_count("batch", self.batch, least=1)
        check_count("steps", self.steps, least=1)
        check_number("rate", self.rate)
        check_number("weight_decay", self.weight_decay)
        check_number("held_out", self.held_out, most=0.5)
        if self.batch > MAX_BATCH:
            raise LimitError(f"batch is {self.batch:,}; the limit is {MAX_BATCH:,}.")
        if self.rate == 0:
            raise InputError("rate must be above 0, or nothing is learned.")
        if self.hidden is not None:
            self._check_hidden(self.hidden)

    @staticmethod
    def _check_hidden(hidden: tuple[int, ...]) -> None:
        if not isinstance(hidden, tuple | list) or not hidden:
            raise InputError(f"hidden must list widths, such as (64, 64), but is {hidden!r}.")
        if len(hidden) > MAX_LAYERS:
            raise LimitError(f"hidden lists {len(hidden)} layers; the limit is {MAX_LAYERS}.")
        for width in hidden:
            check_count("Each width in hidden", width, least=1)


def check_number(option: str, value: float, most: float = inf) -> None:
    """Refuse a value of `option` that is not a finite number from 0 to `most`."""
    if not isinstance(value, int | float) or not 0 <= value <= most or value == inf:
        span = "of at least 0" if most == inf else f"from 0 to {most}"
        raise InputError(f"{option} must be a number {span}, but is {value!r}.")
