"""Repeating any work on random halves of the rows.

Halves are drawn without replacement, since repeated rows would make every test too eager.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from latentia.evidence.sample import Sample
from latentia.runtime.executor import Executor
from latentia.runtime.progress import Task, progress

Outcome = TypeVar("Outcome")


def on_halves(
    sample: Sample, work: Callable[[Sample], Outcome], count: int, seed: int, executor: Executor
) -> Iterator[Outcome]:
    """`work` of each of `count` halves. For a cluster, it must be picklable."""
    with Task("Resampling", count) as task:
        for outcome in executor.map(_on_half, (sample, work, seed), range(count)):
            yield outcome
            task.advance()


def _on_half(job: tuple[Sample, Callable[[Sample], Outcome], int], number: int) -> Outcome:
    sample, work, seed = job
    with progress(None):
        return work(sample.half(seed, number))
