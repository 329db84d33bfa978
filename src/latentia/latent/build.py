"""From a draft in integers to a result in names."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
from latentia.latent.indicators import Indicators
from latentia.latent.record import LatentEffect
from latentia.latent.reliability import reliabilities
from latentia.latent.result import HiddenCauses
from latentia.latent.sem.model import LinearModel, Pair
from latentia.latent.sem.scores import factor_scores
from latentia.latent.sem.standard_errors import Estimates
from latentia.runtime.wording import listed


def _scores(
    estimates: Estimates, values: Any, names: Mapping[int, str], index: Any, with_errors: bool
) -> Any:
    import pandas as pd

    scores, errors = factor_scores(estimates, values, list(names))
    columns: dict[str, Any] = {}
    for at, name in enumerate(names.values()):
        columns |= {
            name: scores[:, at],
            **({f"{name} error": errors[:, at]} if with_errors else {}),
        }
    return pd.DataFrame(columns, index)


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
        order = [*shown, *map(self._name.__getitem__, self._hidden)]
        self._place = {name: at for at, name in enumerate(order)}

    def _first(self, node: int) -> int:
        return min(self._columns(node) or self._marks.adjacent[node])

    def _by_name(self, values: Mapping[int, Any]) -> dict[str, Any]:
        """In the order of the user's columns, and then of the hidden nodes."""
        named = {self._name[node]: value for node, value in values.items()}
        return {name: named[name] for name in sorted(named, key=self._place.__getitem__)}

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
        reasons = draft.unplaced | draft.refused
        alone = {c: why for c, why in reasons.items() if not self._marks.adjacent[c]}
        possible = (tuple(self._by_name(dict.fromkeys(group))) for group in draft.possible)
        return HiddenCauses(
            graph,
            method,
            latents={
                name[h]: tuple(self._by_name(dict.fromkeys(self._columns(h)))) for h in self._hidden
            },
            clustering=draft.clustering,
            order=tuple(tiers) if len(tiers) > 1 else (),
            blocks=tuple(tuple(sorted(name[node] for node in block)) for block in draft.blocks),
            possible=tuple(sorted(possible)),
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
        self, found: HiddenCauses, model: LinearModel, indicators: Indicators, index: Any
    ) -> HiddenCauses:
        """Add what the model estimates. `index` labels the rows of the scores."""
        draft, name, estimates = self._draft, self._name, Estimates(model)
        weights, gradients = estimates.weights
        edges = {
            edge: k
            for k, edge in enumerate(model.layout.edges)
            if not np.isnan(weights[k]) and self._has_weight(*edge)
        }
        at = list(edges.values())
        errors = estimates.standard_errors(gradients[at], indicators.values) if at else np.empty(0)
        weight = dict(zip(edges, weights[at].tolist(), strict=True))
        error = dict(zip(edges, errors.tolist(), strict=True))
        own = {edge: w for edge, w in weight.items() if edge not in draft.cross_loadings}
        cross = self._by_latent({edge: w for edge, w in weight.items() if edge not in own})
        effects = (
            _effect(name[a], name[b], weight[a, b], error[a, b])
            for a, b in edges
            if min(a, b) >= draft.measured
        )
        open_edges = (
            (a, b) for a, b in draft.edges if min(a, b) >= draft.measured and self._is_open(a, b)
        )
        names = {node: name[node] for node in self._hidden}
        scores = partial(_scores, estimates, indicators.values, names, index)
        return replace(
            found,
            loadings=self._by_latent(own),
            cross_loadings={latent: loadings for latent, loadings in cross.items() if loadings},
            loading_errors=self._by_latent(error),
            residual_correlations=self._pairs(draft.shared_noise, estimates.noise_correlation),
            general=self._by_name(draft.general or self._drawn_general(estimates)),
            reliability=self._by_name(dict(reliabilities(indicators, estimates, self._items()))),
            effects=tuple(sorted(effects, key=lambda effect: (effect.cause, effect.effect))),
            correlations=self._pairs(open_edges, estimates.correlation),
            fit=model.fit,
            _scores=scores if indicators.values is not None and self._hidden else None,
        )

    def _is_open(self, a: int, b: int) -> bool:
        return a in self._marks.circles[b]

    def _has_weight(self, a: int, b: int) -> bool:
        """At an open edge a node's parents are not known, and so neither are effects on it."""
        measured = self._draft.measured
        return max(a, b) >= measured and (min(a, b) < measured or not self._marks.circles[b])

    def _by_latent(self, values: Mapping[Pair, float]) -> dict[str, dict[str, float]]:
        """Those of the edges between a hidden node and a column."""
        rows: dict[int, dict[int, float]] = {node: {} for node in self._hidden}
        for edge, value in values.items():
            if min(edge) < self._draft.measured:
                rows[max(edge)][min(edge)] = value
        return self._by_name({node: self._by_name(row) for node, row in rows.items()})

    def _pairs(
        self, pairs: Iterable[Pair], value: Callable[[int, int], float]
    ) -> tuple[tuple[str, str, float], ...]:
        named = ((self._name[a], self._name[b], value(a, b)) for a, b in pairs)
        return tuple(sorted((min(a, b), max(a, b), number) for a, b, number in named))

    def _columns(self, node: int) -> list[int]:
        near = (n for n in self._marks.adjacent[node] if n < self._draft.measured)
        return sorted(n for n in near if (node, n) not in self._draft.cross_loadings)

    def _items(self) -> dict[int, list[int]]:
        """The items of each latent that has some: for a higher one, all those beneath it."""
        items: dict[int, list[int]] = {}
        for node in self._draft.hidden if self._draft.clustering else ():
            own = self._columns(node)
            below = [item for n in self._marks.adjacent[node] for item in items.get(n, ())]
            items[node] = own if len(own) > 1 else sorted({*own, *below})
        mixed = {node for block in self._draft.blocks for node in block}
        return {node: own for node, own in items.items() if len(own) > 1 and node not in mixed}

    def _drawn_general(self, estimates: Estimates) -> dict[int, float]:
        for node in self._hidden if self._draft.clustering else ():
            others = set(self._hidden) - {node}
            if len(others) > 2 and set(self._marks.adjacent[node]) == others:
                return {other: estimates.correlation(node, other) for other in others}
        return {}


def _effect(cause: str, effect: str, weight: float, error: float) -> LatentEffect:
    margin, p_value = float(ndtri(0.975) * error), float(2 * ndtr(-abs(weight) / error))
    return LatentEffect(cause, effect, weight, (weight - margin, weight + margin), p_value)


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
