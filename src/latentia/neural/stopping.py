"""When to stop training, judged by the loss on held-out rows."""

from dataclasses import dataclass
from math import inf

from latentia.neural.layers import Tree
from latentia.runtime.wording import counted, figure

# Steps for which the loss may stay clearly above its least value, or level with it.
PATIENCE_WHEN_WORSE = 300
PATIENCE_WHEN_LEVEL = 4000
MAX_TOLERANCE = 0.02


@dataclass(frozen=True)
class History:
    """How training went. `held_out_loss` is None where no rows were held out."""

    steps: int
    held_out_rows: int
    held_out_loss: float | None
    stopped_early: bool

    def __str__(self) -> str:
        steps = counted(self.steps, "step")
        if self.held_out_loss is None:
            return f"Training took {steps}, with no rows held out."
        loss = f"the loss on {self.held_out_rows:,} held-out rows ({figure(self.held_out_loss)})"
        if self.stopped_early:
            return f"Training took {steps}, after which {loss} no longer fell."
        return f"Training ended at {steps} while {loss} was still falling; more steps may help."


class Stopping:
    """Keeps the best weights if the loss turns upwards, and the latest if it only levels off.

    A few held-out rows cannot show the slow gains on rare states, so on a level stretch the
    least loss comes at a random, usually early, step. Stopping there nearly doubled the
    understudy's error on Asia. Losses count as level when they differ by less than one nat
    over all the held-out rows together.
    """

    def __init__(self, held_out_rows: int) -> None:
        self.tolerance = min(1 / held_out_rows, MAX_TOLERANCE)
        self.best: tuple[float, int, Tree] = (inf, 0, None)
        self.kept = self.best
        self.stopped = False
        self._last_gain = (inf, 0)
        self._last_level_step = 0

    def see(self, loss: float, step: int, weights: Tree) -> None:
        """Take in a held-out loss. Then `kept` is the loss, step and weights to end with."""
        if loss < self.best[0]:
            self.best = loss, step, weights
        if loss < self._last_gain[0] - self.tolerance / 4:
            self._last_gain = loss, step
        if loss <= self.best[0] + self.tolerance:
            self.kept, self._last_level_step = (loss, step, weights), step
        else:
            self.kept = self.best
        self.stopped = (
            step - self._last_level_step >= PATIENCE_WHEN_WORSE
            or step - self._last_gain[1] >= PATIENCE_WHEN_LEVEL
        )
