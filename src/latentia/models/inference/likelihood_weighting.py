"""Drawing from a model, and answering any question by likelihood weighting."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf, prod
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np
from numpy.random import Generator

from latentia.models.inference.problem import (
    Gap,
    Kernels,
    Known,
    Part,
    Solution,
    described,
    weighted_gap,
)
from latentia.models.kernels.base import Columns, Kernel, state_logs
from latentia.models.kernels.variable import Values, Variable, combination, sizes
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.memory import require_memory
from latentia.runtime.progress import Task

if TYPE_CHECKING:
    import pandas as pd

DRAWS = 100_000
ARRAY_DRAWS = 256
LEAST_EFFECTIVE_DRAWS = 20
MAX_SAMPLED_CELLS = 1_000_000_000
_BATCH_CELLS = 5_000_000
# The error of a difference is measured over this many groups of paired draws.
_GROUPS = 40
_MOST_AVERAGED_STATES = 30

Streams = Mapping[str, Generator]


def draw(kernels: Kernels, order: Sequence[str], rows: int, rng: Generator) -> dict[str, Values]:
    """Rows from the model, for nodes listed parents first."""
    check_cells(kernels, order, rows)
    values: dict[str, Values] = {}
    with Task("Sampling nodes", len(order)) as task:
        for node in order:
            kernel = kernels[node]
            values[node] = kernel.sample([values[p.name] for p in kernel.parents], rows, rng)
            task.advance()
    return values


def _cells(kernels: Kernels, nodes: Sequence[str]) -> int:
    return sum(prod(kernels[node].node.shape) for node in nodes)


def check_cells(kernels: Kernels, nodes: Sequence[str], rows: int) -> None:
    if rows * _cells(kernels, nodes) > MAX_SAMPLED_CELLS:
        raise LimitError(
            f"{rows:,} rows would be more than {MAX_SAMPLED_CELLS:,} values. Ask for fewer."
        )
    # The columns, their copy in a frame, and a few for the node in hand.
    size = 8 * rows * (2 * _cells(kernels, nodes) + 4)
    require_memory(size, f"Drawing {rows:,} rows", "Ask for fewer.")


def as_frame(variables: Sequence[Variable], values: Mapping[str, Values]) -> "pd.DataFrame":
    """Stored values as the user's own. Text states become a Categorical, arrays objects."""
    import pandas as pd

    names = [variable.name for variable in variables]
    if all(variable.continuous for variable in variables):
        return pd.DataFrame(np.array([values[n] for n in names]).T, columns=names, copy=False)
    columns: dict[str, Any] = {}
    for v in variables:
        column = values[v.name]
        if any(isinstance(state, str) for state in v.states):
            columns[v.name] = pd.Categorical.from_codes(column, v.states, ordered=v.ordered)
        elif v.discrete:
            columns[v.name] = np.array(v.states)[column]
        else:
            columns[v.name] = pd.Series(list(column), dtype=object) if v.shape else np.array(column)
    return pd.DataFrame(columns)


def own_stream(seed: int, node: str) -> Generator:
    """A node's random numbers, whichever other nodes are drawn."""
    return np.random.default_rng([seed, crc32(node.encode(errors="replace"))])


def _batches(
    kernels: Kernels, known: Known, part: Part, draws: int, streams: Streams
) -> Iterator[tuple[dict[str, Values], Floats]]:
    """Draws of the unknown nodes, each with the log-likelihood of the evidence."""
    check_cells(kernels, part.targets, draws)
    batch = max(1, _BATCH_CELLS // max(_cells(kernels, part.nodes), 1))
    with Task("Sampling", draws) as task:
        for start in range(0, draws, batch):
            rows = min(batch, draws - start)
            values = {node: kernels[node].node.repeated(known[node], rows) for node in known}
            logs = np.zeros(rows)
            for node in part.nodes:
                kernel = kernels[node]
                parents = [values[parent.name] for parent in kernel.parents]
                if node in known:
                    logs += _likelihood(kernel, values[node], parents, known, streams[node])
                else:
                    values[node] = kernel.sample(parents, rows, streams[node])
            yield values, logs
            task.advance(rows)


def _likelihood(
    kernel: Kernel, values: Values, parents: Columns, known: Known, rng: Generator
) -> Floats:
    if kernel.node.discrete and not kernel.has_density:
        return np.where(kernel.sample(parents, len(values), rng) == values, 0.0, -inf)
    varying = [i for i, parent in enumerate(kernel.parents) if parent.name not in known]
    variables = [kernel.parents[i] for i in varying]
    if kernel.node.shape and 0 < prod(sizes(variables)) <= len(values):
        # An array's likelihood is dear, and here it takes only a few distinct values.
        cases = combination(variables, [parents[i] for i in varying], len(values))
        _, first, back = np.unique(cases, return_index=True, return_inverse=True)
        return kernel.log_prob(values[first], [column[first] for column in parents])[back]
    return kernel.log_prob(values, parents)


def _weighted(
    kernels: Kernels, known: Known, part: Part, draws: int, streams: Streams, wanted: Sequence[str]
) -> tuple[list[Values], Floats, Gap | None]:
    """Draws of the `wanted` nodes, weights that sum to 1, and their reliance on unseen cases."""
    doubtful = [kernels[n] for n in {*part.nodes, *part.targets} if kernels[n].has_unseen]
    doubtful.sort(key=lambda kernel: kernel.node.name)
    names = {*wanted, *(p.name for kernel in doubtful for p in kernel.parents if p.discrete)}
    kept, flags, logs = [], [], []
    for values, batch_logs in _batches(kernels, known, part, draws, streams):
        kept.append({name: values[name] for name in names})
        parents = {k.node.name: [values[p.name] for p in k.parents] for k in doubtful}
        flags.append({n: kernels[n].unseen(own, len(batch_logs)) for n, own in parents.items()})
        logs.append(batch_logs)
    weights, columns = _normalised(np.concatenate(logs), kernels, known, part), joined(kept)
    gap = weighted_gap(kernels, joined(flags), weights, columns)
    return [columns[node] for node in wanted], weights, gap


def joined(batches: Sequence[Mapping[str, Values]]) -> dict[str, Values]:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _normalised(logs: Floats, kernels: Kernels, known: Known, part: Part) -> Floats:
    evidence = described(kernels, known, (node for node in part.nodes if node in known))
    if logs.max() == -inf:
        raise InputError(
            f"None of {len(logs):,} draws agrees with the evidence {evidence}, which may be "
            "impossible. If it is only rare, raise `draws`. A number that is observed needs "
            "noise in its own equation, as in Y = X**2 + normal()."
        )
    weights = np.exp(logs - logs.max())
    weights /= weights.sum()
    if 1 / (weights @ weights) < min(LEAST_EFFECTIVE_DRAWS, len(logs) / 2):
        raise LimitError(
            f"The evidence {evidence} is so unlikely that {len(logs):,} draws are worth only "
            f"{1 / (weights @ weights):.0f}. Raise `draws`, or give less evidence."
        )
    return weights


def _default_draws(kernels: Kernels, part: Part) -> int:
    return ARRAY_DRAWS if any(kernels[node].node.shape for node in part.unknown) else DRAWS


def weigh(
    kernels: Kernels, known: Known, part: Part, draws: int | None, seed: int, paired: bool = False
) -> Solution:
    """Likelihood weighting, with the delta-method standard error of each estimate."""
    targets = [kernels[node].node for node in part.targets]
    cells = prod(sizes(targets))
    draws = draws or _default_draws(kernels, part)
    if paired:
        streams = {node: own_stream(seed, node) for node in part.nodes}
    else:
        streams = dict.fromkeys(part.nodes, np.random.default_rng(seed))
    if _is_averaged(kernels, part, paired):
        return _averaged(kernels, known, part, draws, streams, paired)
    columns, weights, gap = _weighted(kernels, known, part, draws, streams, part.targets)
    strays: Any = None
    squares = weights**2
    if cells:
        at = combination(targets, columns, draws)
        values, own = np.bincount(at, weights, cells), np.bincount(at, squares, cells)
        variance = None
        error = np.sqrt(np.maximum(own * (1 - 2 * values) + values**2 * squares.sum(), 0))
        if paired:
            groups = np.arange(draws) * _GROUPS // draws
            strays = np.bincount(groups * cells + at, weights, _GROUPS * cells).reshape(-1, cells)
            strays = strays - strays.sum(axis=1, keepdims=True) * values
    else:
        numbers = np.column_stack(
            [v.standard(c).reshape(draws, -1) for v, c in zip(targets, columns, strict=True)]
        )
        # Measured from one draw, a value that never varies comes out exact.
        origin = numbers[weights.argmax()]
        values = origin + weights @ (numbers - origin)
        off = numbers - values
        variance = weights @ off**2 if targets[0].shape else (off.T * weights) @ off
        error = np.sqrt(squares @ off**2)
        strays = _strays(weights, off) if paired else None
    return Solution("sampling", values, variance, error, 1 / squares.sum(), gap, strays)


def _strays(weights: Floats, off: Floats) -> Floats:
    starts = np.searchsorted(np.arange(len(off)) * _GROUPS // len(off), range(_GROUPS))
    return np.add.reduceat(weights[:, None] * off, starts.clip(max=len(off) - 1))


def _is_averaged(kernels: Kernels, part: Part, paired: bool) -> bool:
    """Whether the one target can give its expectation in each draw, in place of a noisy value."""
    node, *others = part.targets
    if others or any(p.name == node for other in part.nodes for p in kernels[other].parents):
        return False
    kernel = kernels[node]
    counted = kernel.has_density and 0 < len(kernel.node.states) <= _MOST_AVERAGED_STATES
    return kernel.has_moments or (paired and counted)


def _averaged(
    kernels: Kernels, known: Known, part: Part, draws: int, streams: Streams, paired: bool
) -> Solution:
    kernel = kernels[part.targets[0]]
    rest = part._replace(nodes=tuple(node for node in part.nodes if node != kernel.node.name))
    names = [parent.name for parent in kernel.parents]
    parents, weights, gap = _weighted(kernels, known, rest, draws, streams, names)
    within = None
    if kernel.node.discrete:
        means = np.exp(state_logs(kernel, parents, draws))
    else:
        mean, within = kernel.moments(parents, draws)
        means = mean[:, None]
    off = means - (values := weights @ means)
    variance = None if within is None else np.array([[weights @ (off[:, 0] ** 2 + within)]])
    error, strays = np.sqrt(weights**2 @ off**2), _strays(weights, off) if paired else None
    return Solution("sampling", values, variance, error, 1 / float(weights @ weights), gap, strays)


def resample(
    kernels: Kernels, known: Known, part: Part, rows: int, rng: Generator
) -> dict[str, Values]:
    """Rows of the targets given the evidence, picked by weight from many more draws."""
    draws = max(_default_draws(kernels, part), 20 * rows)
    streams = dict.fromkeys(part.nodes, rng)
    columns, weights, _ = _weighted(kernels, known, part, draws, streams, part.targets)
    picked = rng.choice(draws, rows, p=weights)
    return {node: column[picked] for node, column in zip(part.targets, columns, strict=True)}
