"""Whether the data determine an answer.

Each test solves the same question again with other kernels from the model's record.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from latentia.models.fit_record import Record
from latentia.models.inference.problem import NEGLIGIBLE, Gap, Kernels, Solution
from latentia.models.network import BayesianNetwork
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError
from latentia.runtime.wording import figure, listed

Solve = Callable[[Kernels], Solution]

# An answer that equally good models move by more than this is refused. The unit is probability,
# or a standard deviation of the target's column.
UNDETERMINED = 0.05
# The probes are 1e-4 apart. An answer that the data fix differs by less than 1e-12 between them.
_PROBE_TOLERANCE = 1e-10


@dataclass
class Doubt:
    """`reason` is set if the answer is not determined; `bounds` may then hold its range."""

    reason: str | None = None
    bounds: tuple[Floats, Floats] | None = None
    rests_on_prior: bool = False
    notes: list[str] = field(default_factory=list)


def examine(model: BayesianNetwork, solve: Solve, solution: Solution) -> Doubt:
    doubt = Doubt()
    if solution.gap:
        _weigh_gap(doubt, solution.gap)
    if model.record and model.record.em and not doubt.reason:
        _weigh_alternatives(doubt, model, model.record, solve, solution)
    return doubt


def _weigh_gap(doubt: Doubt, gap: Gap) -> None:
    cause = f"No row shows {gap.kernel.node.name} where {gap.case}"
    if gap.leeway <= UNDETERMINED:
        size = "carry a weight of" if gap.bounds is None else "could move a probability by up to"
        doubt.notes.append(f"{cause}. Such unseen cases {size} {figure(gap.leeway, 2)}.")
    elif gap.kernel.has_prior:
        doubt.rests_on_prior = True
        doubt.notes.append(f"{cause}, so for that case this answer rests on the prior alone.")
    else:
        doubt.reason = (
            f"{cause}, and the answer rests on that case. Add such rows, or fill the gap by an "
            'assumption: prior="bdeu" for a table, or a "linear" or "logistic" kernel.'
        )
        doubt.bounds = gap.bounds


def _weigh_alternatives(
    doubt: Doubt, model: BayesianNetwork, record: Record, solve: Solve, solution: Solution
) -> None:
    found = np.array([s.values for s in (solution, *_solved(model, record.rivals, solve))])
    noise = 0 if solution.error is None else 4 * solution.error
    # It is not reported as a range: the starts cover only a small part of a ridge.
    spread = float((np.ptp(found, axis=0) - noise).max())
    if _probes_differ(model, record, solve, solution, spread):
        doubt.reason = _why_unidentified(sorted(model.hidden))
    elif spread > UNDETERMINED:
        doubt.reason = (
            "EM found models that fit these rows about equally well and give different answers. "
            "More rows, or fewer empty cells, may settle this."
        )
    elif spread >= 10 * NEGLIGIBLE:
        doubt.notes.append(f"Fits that are about equally good differ here by {figure(spread, 2)}.")


def _why_unidentified(hidden: list[str]) -> str:
    claim = "models that give exactly the same distribution of the data give different answers"
    if not hidden:
        return (
            f"Some columns are never filled together, and {claim}. Rows that fill them would help."
        )
    return (
        f"With {listed(hidden)} hidden, {claim}. More rows would not help; a measurement of what "
        "is hidden, or an experiment, would. For bounds on an effect, see lt.causal_bounds."
    )


def _probes_differ(
    model: BayesianNetwork, record: Record, solve: Solve, solution: Solution, spread: float
) -> bool:
    if not record.probes:
        return False
    if solution.error is not None:
        # Sampling cannot see a step as small as the probes', so any sign from the rivals counts.
        return spread >= NEGLIGIBLE or not record.rivals
    solved = list(_solved(model, record.probes, solve))
    if len(solved) < 2:
        return False
    a, b = (np.append(s.values, () if s.variance is None else s.variance) for s in solved)
    return bool((abs(a - b) > _PROBE_TOLERANCE * np.maximum(1, abs(a))).any())


def _solved(model: BayesianNetwork, others: Iterable[Kernels], solve: Solve) -> Iterator[Solution]:
    """The solution under each set of kernels that allows the evidence."""
    fitted = set(model.record.fitted if model.record else ())
    for other in others:
        with suppress(InputError):
            yield solve({**model.kernels, **{n: k for n, k in other.items() if n in fitted}})
