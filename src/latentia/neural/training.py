"""The one training loop: seeded, compiled, stopped early, and loud when it diverges.

This is the only module that imports JAX. NumPy draws every random number, so a seed gives the
same batches on any device and there is no random generator to compile.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from latentia.neural.layers import Array, Tree
from latentia.neural.settings import Training
from latentia.neural.stopping import History, Stopping
from latentia.runtime.errors import InputError
from latentia.runtime.extras import require
from latentia.runtime.progress import Task
from latentia.runtime.wording import figure

jax = require("jax", extra="neural", purpose="Training a neural network")
optax = require("optax", extra="neural", purpose="Training a neural network")

# Steps in one compiled call. Between calls come the held-out loss, progress and Ctrl-C.
ROUND = 50
MIN_ROWS = 20
MAX_HELD_OUT = 2000
# The mean of the weights leans on about the last 1 / AVERAGING of the steps taken.
AVERAGING = 6.0

Rows = NDArray[np.intp]
Loss = Callable[[Tree, Tree, Tree], Array]


class Course(Protocol):
    """What a network is to learn. `loss(weights, constants, batch)` is a module-level function,
    so that fits of the same shape share their compiled code."""

    subject: str
    loss: Loss
    constants: Tree

    def batches(self, rows: Rows, rng: np.random.Generator) -> Tree:
        """One batch for each line of `rows`, stacked."""

    def exam(self, rows: Rows, rng: np.random.Generator) -> Tree:
        """One batch that scores the network on these held-out rows."""


def train(
    course: Course, start: Tree, rows: int, settings: Training, rng: np.random.Generator
) -> tuple[Tree, History]:
    """The weights after training from `start` on rows 0 to `rows`.

    Held-out rows choose the number of steps. Where they are more than a tenth of the table,
    the network is then trained afresh on all rows, so that a small table loses none.
    """
    if rows < MIN_ROWS:
        raise InputError(
            f"Training {course.subject} needs at least {MIN_ROWS} rows, but has {rows}. "
            "Use more rows, or probability tables (lt.fit)."
        )
    shuffled = rng.permutation(rows)
    held = min(int(np.ceil(settings.held_out * rows)), MAX_HELD_OUT)
    run = _Run(course, start, settings, rng)
    if not held:
        return run.fixed(shuffled, settings.steps), History(settings.steps, 0, None, False)
    weights, history = run.until_no_gain(shuffled[held:], shuffled[:held])
    if held > rows / 10:
        weights = run.fixed(shuffled, history.steps)
    return weights, history


class _Run:
    def __init__(
        self, course: Course, start: Tree, settings: Training, rng: np.random.Generator
    ) -> None:
        self.course, self.settings, self.rng = course, settings, rng
        self.start = _single_precision(start)
        self.constants = jax.device_put(_single_precision(course.constants))

    def fixed(self, rows: Rows, steps: int) -> Tree:
        with Task(f"Training {self.course.subject} on all rows", total=steps) as task:
            for done, weights in self._rounds(rows, steps):  # noqa: B007
                task.advance(done - task.done)
        return jax.device_get(weights)

    def until_no_gain(self, rows: Rows, held_out: Rows) -> tuple[Tree, History]:
        exam = jax.device_put(_single_precision(self.course.exam(held_out, self.rng)))
        stopping = Stopping(len(held_out))
        with Task(f"Training {self.course.subject}, steps") as task:
            for done, weights in self._rounds(rows, self.settings.steps):
                task.advance(done - task.done)
                loss = float(_score(self.course.loss, weights, self.constants, exam))
                self._check(loss, np.inf, done)
                stopping.see(loss, done, weights)
                if stopping.stopped:
                    break
        loss, steps, weights = stopping.kept
        return jax.device_get(weights), History(steps, len(held_out), loss, stopping.stopped)

    def _rounds(self, rows: Rows, steps: int) -> Iterator[tuple[int, Tree]]:
        """The steps taken and the weights so far, after each round."""
        settings, ceiling = self.settings, None
        rates = np.float32(settings.rate), np.float32(settings.weight_decay)
        state = self.start, _new_moments(self.start), self.start
        for done in range(0, steps, ROUND):
            numbers = np.arange(done, min(done + ROUND, steps))
            shares = AVERAGING / (numbers + AVERAGING) if settings.average else numbers * 0 + 1.0
            picked = self.rng.choice(rows, (len(numbers), settings.batch))
            lessons = _single_precision((self.course.batches(picked, self.rng), shares))
            state, losses = _take_steps(self.course.loss, state, self.constants, lessons, *rates)
            losses = np.asarray(losses)
            # The first loss is that of random weights; the median ignores a batch of outliers.
            ceiling = ceiling or losses[0] + max(abs(losses[0]), 1.0)
            self._check(float(np.median(losses)), ceiling, done + len(numbers))
            yield done + len(numbers), state[-1]

    def _check(self, loss: float, ceiling: float, step: int) -> None:
        if not np.isfinite(loss) or loss > ceiling:
            raise InputError(
                f"Training {self.course.subject} diverged: the loss had grown to {figure(loss)} "
                f"by step {step:,}. Lower the learning rate (now {self.settings.rate:g})."
            )


def _single_precision(tree: Tree) -> Tree:
    def narrowed(leaf: Array) -> Array:
        leaf = np.asarray(leaf)
        return leaf.astype(np.int32 if leaf.dtype.kind == "i" else np.float32, copy=False)

    return jax.tree.map(narrowed, tree)


def _optimiser(rate: Array, weight_decay: Array) -> Tree:
    # Biases carry the base rates, which decay would pull towards uniform.
    matrices = partial(jax.tree.map, lambda leaf: leaf.ndim > 1)
    return optax.chain(
        optax.clip_by_global_norm(1.0),
        optax.adamw(rate, weight_decay=weight_decay, mask=matrices),
    )


@jax.jit
def _new_moments(weights: Tree) -> Tree:
    return _optimiser(0.0, 0.0).init(weights)


@partial(jax.jit, static_argnums=0)
def _score(loss: Loss, weights: Tree, constants: Tree, batch: Tree) -> Array:
    return loss(weights, constants, batch)


@partial(jax.jit, static_argnums=0)
def _take_steps(
    loss: Loss, state: Tree, constants: Tree, lessons: Tree, rate: Array, weight_decay: Array
) -> tuple[Tree, Array]:
    optimiser = _optimiser(rate, weight_decay)

    def step(state: Tree, lesson: Tree) -> tuple[Tree, Array]:
        (weights, moments, mean), (batch, share) = state, lesson
        value, gradient = jax.value_and_grad(loss)(weights, constants, batch)
        change, moments = optimiser.update(gradient, moments, weights)
        weights = optax.apply_updates(weights, change)
        return (weights, moments, optax.incremental_update(weights, mean, share)), value

    return jax.lax.scan(step, state, lessons)
