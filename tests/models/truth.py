"""Slow answers from the definitions, and small builders."""

from itertools import product

import numpy as np
import pandas as pd

import latentia as lt
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.variable import Variable

SURVEY = "A --> E; S --> E; E --> O; E --> R; O --> T; R --> T"
BASE = "A --> C; B --> C; C --> D; D --> E"


def table(name, parents, probabilities, states=None):
    probabilities = np.array(probabilities, float)
    node = Variable(name, tuple(states or range(probabilities.shape[-1])))
    return TableKernel(node, tuple(parent.node for parent in parents), probabilities)


def worlds(model, do=()):
    """Every joint state of a model of tables, with its probability."""
    do, names = dict(do), list(model.kernels)
    for codes in product(*(range(len(model.variables[n].states)) for n in names)):
        at = dict(zip(names, codes, strict=True))
        world = {n: model.variables[n].states[at[n]] for n in names}
        p = float(all(world[n] == value for n, value in do.items()))
        for n, kernel in model.kernels.items():
            if n not in do:
                p *= kernel.probabilities[(*(at[v.name] for v in kernel.parents), at[n])]
        yield world, p


def enumerated(model, targets, given=(), do=()):
    totals = {}
    for world, p in worlds(model, do):
        key = tuple(world[n] for n in targets) if len(targets) > 1 else world[targets[0]]
        agrees = all(world[n] == value for n, value in dict(given).items())
        totals[key] = totals.get(key, 0) + p * agrees
    return {key: p / sum(totals.values()) for key, p in totals.items()}


def random_tables(seed, nodes=6):
    return lt.simulate(nodes, 0, kind="categorical", levels=(2, 3), degree=3, seed=seed).model


def repeated(columns, counts):
    """A frame in which each tuple of values has its count of rows."""
    rows = [values for values, count in counts.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=list(columns))


def with_gaps(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)
