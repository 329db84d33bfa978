"""Which further terms a small study can afford: those that its rows speak for."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from scipy.special import fdtrc

from latentia.runtime.arrays import Floats
from latentia.stats.linalg import whitener

# Each needless term costs a little power, and each missed one brings bias. At this level for a
# family of terms, both stay small in the small studies of benchmarks/analyses.py.
LEVEL = 0.2

Key = TypeVar("Key")


def telling(blocks: Mapping[Key, Floats], left: Floats, room: int, freedom: int) -> list[Key]:
    """The blocks that explain part of any column of `left`, chosen one by one.

    Both are what the terms so far leave, with so many degrees of `freedom`. A term that tells of
    the treatment or of the outcome is taken, as in Belloni, Chernozhukov and Hansen (2014).
    """
    chosen, open_blocks, level = list[Key](), dict(blocks), LEVEL / max(len(blocks), 1) ** 0.5
    while True:
        best: tuple[float, Key, Floats] | None = None
        totals = np.square(left).sum(axis=0)
        for key, block in open_blocks.items():
            if np.square(block).sum() < 1e-8:
                continue
            axes = block @ whitener(block.T @ block)
            if (width := axes.shape[1]) > min(room, freedom - 2):
                continue
            gains = np.square(axes.T @ left).sum(axis=0)
            statistic = (gains / (totals - gains + 1e-12)).max() * (freedom - width) / width
            p_value = float(fdtrc(width, freedom - width, max(statistic, 0)))
            if p_value < (best[0] if best else level / left.shape[1]):
                best = p_value, key, axes
        if not best:
            return chosen
        _, key, axes = best
        chosen.append(key)
        room, freedom = room - axes.shape[1], freedom - axes.shape[1]
        left = left - axes @ (axes.T @ left)
        open_blocks = {k: b - axes @ (axes.T @ b) for k, b in open_blocks.items() if k != key}
