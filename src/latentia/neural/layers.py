"""Dense layers, written once for NumPy and JAX.

Training traces these functions with JAX. A trained network runs the same functions on NumPy
arrays, so that a query compiles nothing.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from latentia.runtime.errors import LimitError

# A NumPy or JAX array, and any nesting of such arrays in dicts, lists and tuples.
Array = Any
Tree = Any

# In one stack. A saved network of this size still fits in a file that can be read back.
MAX_WEIGHTS = 2**22


def new_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[dict[str, Array]]:
    """Random weights for a stack of layers, from `sizes[0]` inputs to `sizes[-1]` outputs."""
    count = sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    if count > MAX_WEIGHTS:
        raise LimitError(
            f"A network with layers of {list(sizes)} has {count:,} weights; the limit is "
            f"{MAX_WEIGHTS:,}. Use narrower layers, smaller arrays or fewer states."
        )
    return [
        {
            "matrix": rng.uniform(-1, 1, (inputs, outputs)) / np.sqrt(max(inputs, 1)),
            "bias": np.zeros(outputs),
        }
        for inputs, outputs in pairwise(sizes)
    ]


def run_layers(layers: Sequence[dict[str, Array]], signal: Array) -> Array:
    """The output of the stack. Every layer but the last is followed by a SiLU."""
    return last_inputs(layers, signal) @ layers[-1]["matrix"] + layers[-1]["bias"]


def last_inputs(layers: Sequence[dict[str, Array]], signal: Array) -> Array:
    xp = signal.__array_namespace__()
    for layer in layers[:-1]:
        half = (signal @ layer["matrix"] + layer["bias"]) / 2
        signal = half + half * xp.tanh(half)
    return signal


def all_finite(tree: Tree) -> bool:
    if isinstance(tree, dict | list | tuple):
        return all(map(all_finite, tree.values() if isinstance(tree, dict) else tree))
    return bool(np.isfinite(tree).all())


def squashed(signal: Array, low: float, high: float) -> Array:
    """`signal` bent smoothly into (low, high), where low < 0 < high. Zero stays zero."""
    xp = signal.__array_namespace__()
    reach = xp.where(signal < 0, -low, high).astype(signal.dtype)
    return reach * xp.tanh(signal / reach)


def log_sum_exp(logs: Array) -> Array:
    """Along the last axis, which is kept with length 1."""
    xp = logs.__array_namespace__()
    top = logs.max(axis=-1, keepdims=True)
    return top + xp.log(xp.exp(logs - top).sum(axis=-1, keepdims=True))
