"""From a draft in integers to a result in names."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from latentia.graph.graph import Graph, Kind
from latentia.graph.orientation import meek
from latentia.graph.orientation.equivalence import class_marks
from latentia.graph.orientation.marks import Marks, Reason
from latentia.latent.draft import Draft
from latentia.latent.record import LatentEffect
from latentia.latent.result import HiddenCauses
from latentia.latent.sem.fit import LinearModel
from latentia.latent.sem.standard_errors import Estimates
from latentia.runtime.arrays import Floats
from latentia.runtime.wording import listed


def _scores(
    estimates: Estimates, values: Any, nodes: list[int], index: Any, names: list[str]
) -> Any:
    import pandas as pd

    return pd.DataFrame(estimates.scores(values, nodes), index, names)


class Assembly:
    """`names` are the columns as the draft numbers them, and `shown` is the user's order of them.

    Hidden nodes are called L1, L2... from the earliest, passing over the names that are `taken`.
    """

    def __init__(
        self, draft: Draft, names: Sequence[str], shown: Sequence[str], taken: Collection[str]
    ) -> None:
        self._draft, self._shown = draft, shown
        self._marks = _pattern(draft)
        self._depth = _depths(draft, self._marks)
        self._hidden = sorted(draft.hidden, key=lambda node: (self._depth[node], self._first(node)))
        used = {*names, *taken, *draft.given_names.values()}
        fresh = (name for name in (f"L{i}" for i in count(1)) if name not in used)
        self._name = dict(enumerate(names))
        self._name |= {node: draft.given_names.get(node) or next(fresh) for node in self._hidden}

    def _first(self, node: int) -> int:
        return min(self._marks.adjacent[node])

    def _by_name(self, values: Mapping[int, Any]) -> dict[str, Any]:
        """In the order of the user's columns, and then of the hidden nodes."""
        named = {self._name[node]: value for node, value in values.items()}
        order = [*self._shown, *map(self._name.__getitem__, self._hidden)]
        return {name: named[name] for name in order if name in named}

    def structure(self, method: str) -> HiddenCauses:
        draft, name = self._draft, self._name
        kind: Kind = (
            "cpdag" if method == "polytree" else "mpdag" if any(self._marks.circles) else "dag"
        )
        hidden = [name[node] for node in self._hidden]
        graph = Graph.from_links(
            map(name.__getitem__, self._marks.nodes), self._marks.links(), kind, hidden=hidden
        ).replace(nodes=[*self._shown, *hidden])
        tiers = [
            tuple(name[node] for node in self._hidden if self._depth[node] == depth)
            for depth in sorted(set(self._depth.values()))
        ]
        alone = {c: why for c, why in draft.unplaced.items() if not self._marks.adjacent[c]}
        return HiddenCauses(
            graph,
            method,
            latents={h: tuple(n for n in graph.neighbours(h) if n not in hidden) for h in hidden},
            clustering=draft.clustering,
            order=tuple(tiers) if len(tiers) > 1 else (),
            blocks=tuple(tuple(sorted(name[node] for node in block)) for block in draft.blocks),
            unclustered=self._by_name(alone),
            impure=self._by_name({c: self._impurity(c) for c in draft.impure}),
            weak=self._by_name(draft.weak),
            notes=tuple(draft.notes),
        )

    def _impurity(self, column: int) -> str:
        sources, measured = self._draft.impure[column], self._draft.measured
        faults = {
            "also loads on": sorted(self._name[s] for s in sources if s >= measured),
            "shares noise with": sorted(self._name[s] for s in sources if s < measured),
        }
        return "; ".join(f"{fault} {listed(names)}" for fault, names in faults.items() if names)

    def with_numbers(
        self, found: HiddenCauses, model: LinearModel, values: Floats | None, index: Any
    ) -> HiddenCauses:
        """Add what the model estimates. `index` labels the rows of the scores."""
        estimates = Estimates(model)
        weights, gradients = estimates.weights()
        loadings: dict[int, dict[int, float]] = {node: {} for node in self._hidden}
        between, correlations = [], []
        for k, (a, b) in enumerate(model.edges):
            if min(a, b) < self._draft.measured:
                if max(a, b) in loadings and not np.isnan(weights[k]):
                    loadings[max(a, b)][min(a, b)] = float(weights[k])
            elif a in self._marks.circles[b]:
                ends = sorted((self._name[a], self._name[b]))
                correlations.append((ends[0], ends[1], estimates.correlation(a, b)))
            elif not np.isnan(weights[k]) and not self._has_open_edge(b):
                between.append(k)
        errors = estimates.standard_errors(gradients[between], values) if between else np.empty(0)
        effects = self._effects([model.edges[k] for k in between], weights[between], errors)
        scores = partial(_scores, estimates, values, self._hidden, index, list(found.latents))
        return replace(
            found,
            loadings=self._by_name({h: self._by_name(row) for h, row in loadings.items()}),
            effects=tuple(sorted(effects, key=lambda effect: (effect.cause, effect.effect))),
            correlations=tuple(sorted(correlations)),
            fit=model.fit,
            _scores=scores if values is not None and self._hidden else None,
        )

    def _has_open_edge(self, node: int) -> bool:
        """If so the node's parents are not known, and so neither are direct effects on it."""
        return bool(self._marks.circles[node])

    def _effects(
        self, edges: Sequence[tuple[int, int]], weights: Floats, errors: Any
    ) -> Iterator[LatentEffect]:
        for (a, b), weight, error in zip(edges, weights.tolist(), errors, strict=True):
            margin = float(ndtri(0.975) * error)
            p_value = float(2 * ndtr(-abs(weight) / error))
            interval = weight - margin, weight + margin
            yield LatentEffect(self._name[a], self._name[b], weight, interval, p_value)


def _pattern(draft: Draft) -> Marks:
    """The decided edges, the colliders, and the directions that follow from those."""
    marks = class_marks(draft.dag().links, "cpdag")
    for a, b in draft.edges:
        if (a, b) not in draft.undecided:
            marks.direct(a, b, Reason("knowledge"))
    meek.close(marks)
    return marks


def _depths(draft: Draft, marks: Marks) -> dict[int, int]:
    """For each hidden node, the most hidden nodes above it on a directed path."""

    def depth(node: int) -> int:
        if node not in known:
            known[node] = max(
                (depth(p) + (p >= draft.measured) for p in marks.parents(node)), default=0
            )
        return known[node]

    known: dict[int, int] = {}
    return {node: depth(node) for node in draft.hidden}
