"""Random structural causal models, whose true answers come from listing every unit."""

from itertools import product

import numpy as np
import pandas as pd

import latentia as lt


class Scm:
    """Each node is a random function of its parents, its own noise and its hidden causes."""

    def __init__(self, text, rng, sizes=None, noise=3):
        self.graph = lt.Graph.parse(text)
        self.order = self.graph.topological_order()
        self.sizes = dict.fromkeys(self.order, 2) | (sizes or {})
        causes = [(node,) for node in self.order]
        causes += [(a, b) for a, glyph, b in self.graph.edges if glyph == "<->"]
        units = np.array(list(product(range(noise), repeat=len(causes)))).T
        shares = [rng.dirichlet([2] * noise)[values] for values in units]
        self.weights = np.prod(shares, axis=0)
        self.inputs, self.functions = {}, {}
        for node in self.order:
            self.inputs[node] = [u for u, c in zip(units, causes, strict=True) if node in c]
            shape = [self.sizes[p] for p in self.graph.parents(node)]
            shape += [noise] * len(self.inputs[node])
            # Every state occurs under every state of the parents.
            cells = np.arange(noise ** len(self.inputs[node])) % self.sizes[node]
            rows = np.tile(cells, (np.prod(shape) // len(cells), 1))
            self.functions[node] = rng.permuted(rows, axis=1).reshape(shape)

    def world(self, **do):
        values = {}
        for node in self.order:
            at = (*(values[p] for p in self.graph.parents(node)), *self.inputs[node])
            values[node] = np.full(len(self.weights), do.get(node, self.functions[node][at]))
        return values

    def truth(self, estimand):
        seen = self.world()
        x, y, y0, y1 = seen["X"] == 1, seen["Y"] == 1, *(self.world(X=k)["Y"] == 1 for k in (0, 1))
        value, among = {
            "ate": (1.0 * y1 - y0, True),
            "att": (1.0 * y1 - y0, x),
            "risk": (y1, True),
            "pn": (~y0, x & y),
            "ps": (y1, ~x & ~y),
            "pns": (y1 & ~y0, True),
        }[estimand]
        return np.average(value, weights=self.weights * among)

    def table(self, rows=10**13, rng=None):
        """Counts in a column `n`: a sample if there is an `rng`, and else the expected ones."""
        cells = pd.DataFrame(self.world() | {"n": self.weights}).groupby(list(self.order)).sum()
        shares = cells["n"] / cells["n"].sum()
        cells["n"] = rng.multinomial(rows, shares) if rng else np.round(shares * rows)
        return cells.reset_index()
