"""Where a question goes beyond the fitted rows, or rests on few of them."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from latentia.models.inference.likelihood_weighting import draw
from latentia.models.inference.problem import Kernels, Known, needed
from latentia.models.kernels.base import Kernel, Mechanism
from latentia.models.kernels.cpt import NO_COUNT, TableKernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Values, Variable
from latentia.models.network import BayesianNetwork
from latentia.runtime.errors import InputError
from latentia.runtime.progress import progress
from latentia.runtime.wording import counted, figure, listed

# A share of this many rows is still known only to within 18 points.
FEW_ROWS = 30
# A value lies among others if it is within this many standard deviations of their noise, and an
# answer is noted if more than this share of its cases do not.
_USUAL_NOISE, _NOTABLE_SHARE = 3.1, 0.05
_DRAWS = 2000


def outside(model: BayesianNetwork, known: Known) -> list[str]:
    """The numbers whose values lie beyond those of the fitted rows."""
    ranges = {node: model.kernels[node].node.seen for node in known}
    return [node for node, seen in ranges.items() if seen and not seen[0] <= known[node] <= seen[1]]


def on_values(model: BayesianNetwork, known: Known) -> Iterator[str]:
    """Notes on numbers that are given or set."""
    assert model.record
    for node, value in known.items():
        variable = model.kernels[node].node
        if not variable.seen:
            continue
        low, high = variable.seen
        if not low <= value <= high:
            yield (
                f"The data have {node} only from about {figure(low)} to {figure(high)}, "
                f"so at {figure(value)} this answer rests on the form of the kernels alone."
            )
        elif counts := model.record.histograms.get(node):
            part = min(int((value - low) / (high - low) * len(counts)), len(counts) - 1)
            near = sum(counts[max(part - 1, 0) : part + 2])
            if near < min(FEW_ROWS, sum(counts) / 20):
                rows = f"Only {counted(near, 'row')}" if near else "No row"
                yield (
                    f"{rows} {'have' if near > 1 else 'has'} {node} near {figure(value)}, so this "
                    "answer leans on the form of the kernels."
                )


def on_states(model: BayesianNetwork, known: Known, used: Collection[str]) -> Iterator[str]:
    """Notes on kernels of which the question needs a case that few rows show."""
    thin: dict[str, tuple[int, list[str]]] = {}
    for node in used:
        kernel = model.kernels.get(node)
        states = [p for p in kernel.parents if p.discrete and p.name in known] if kernel else []
        if (
            kernel
            and states
            and NO_COUNT < (rows := _rows_with(model, kernel, states, known)) < FEW_ROWS
        ):
            case = listed(f"{p.name} = {p.decode(known[p.name])}" for p in states)
            thin.setdefault(case, (round(rows), []))[1].append(node)
    for case, (count, nodes) in thin.items():
        yield (
            f"This answer rests on few rows: {listed(nodes)} {'is' if len(nodes) == 1 else 'are'} "
            f"seen in only about {counted(max(count, 1), 'row')} with {case}."
        )


def _rows_with(
    model: BayesianNetwork, kernel: Kernel, states: list[Variable], known: Known
) -> float:
    counts = getattr(kernel, "counts", None)
    at = tuple(known.get(p.name, slice(None)) for p in kernel.parents if p.discrete)
    if counts is not None and (
        isinstance(kernel, TableKernel) or getattr(kernel, "separate", False)
    ):
        shape = [len(parent.states) for parent in kernel.parents if parent.discrete]
        return float(counts.reshape(*shape, -1)[at].sum())
    histograms = model.record.histograms if model.record else {}
    return min(
        (histograms[p.name][known[p.name]] for p in states if p.name in histograms), default=0
    )


def on_actions(model: BayesianNetwork, changes: Kernels, asked: Collection[str]) -> Iterator[str]:
    """Notes on numbers that an action takes where the data, or cases like these, do not go."""
    after = {**model.kernels, **changes}
    reached = needed(after, asked)
    moved = [n for n in changes if n in reached and n not in asked and after[n].node.seen]
    order = needed(after, [*moved, *(p.name for n in moved for p in model.kernels[n].parents)])
    if not moved or any(after[node].node.shape for node in order):
        return
    rng = np.random.default_rng(0)
    try:
        with progress(None):
            values = draw(after, order, _DRAWS, rng)
    except InputError:
        return
    for node in moved:
        low, high = after[node].node.seen
        beyond = float(np.mean((values[node] < low) | (values[node] > high)))
        if beyond > _NOTABLE_SHARE / 5 and not isinstance(changes[node], Fixed):
            yield (
                f"The action takes {node} outside the data, about {figure(low)} to {figure(high)}, "
                f"in {beyond:.0%} of cases. For those the answer rests on the form of the kernels."
            )
        elif beyond < 1:
            yield from _on_overlap(model, after, node, asked, values, rng)


def _on_overlap(
    model: BayesianNetwork,
    after: Kernels,
    node: str,
    asked: Collection[str],
    values: Mapping[str, Values],
    rng: np.random.Generator,
) -> Iterator[str]:
    kernel = model.kernels[node]
    bypassing = set(needed(after, asked, [node]))
    causes = [
        n for n in needed(model.kernels, [node])[:-1] if n in bypassing and n not in model.hidden
    ]
    if not causes or not isinstance(kernel, Mechanism) or not kernel.has_density:
        return
    noise = kernel.abduct(values[node], [values[parent.name] for parent in kernel.parents], rng)
    if noise.ndim == 1 and (share := float(np.mean(abs(noise) > _USUAL_NOISE))) > _NOTABLE_SHARE:
        parents = listed(parent.name for parent in kernel.parents)
        yield (
            f"For {share:.0%} of cases, hardly any row with their {parents} has such a value of "
            f"{node}, so this answer extrapolates."
        )
