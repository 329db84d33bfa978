"""Columns outside the graph that explain its empty cells, and a wider graph that holds them."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy.special import chdtrc

from latentia.models.estimation.training_data import MISSING_STATE, TrainingData
from latentia.models.kernels.variable import Values, Variable
from latentia.runtime.arrays import Flags, Floats
from latentia.stats.linalg import scaled_whitener

Columns = Mapping[str, tuple[Variable, Values]]

MOST_AUXILIARIES, _MOST_FOR_A_NODE = 20, 6
_MOST_PARENTS, _MOST_STATES, _SEARCHED_ROWS = 10, 12, 20_000
# A column is taken if it explains a node's values beyond doubt, and may tell where they are
# missing. Only such a column removes bias. One that just adds precision is taken where it restores
# this share of the node's information.
_EXPLAINS, _TELLS_GAPS, _WORTHWHILE = 0.01, 0.1, 0.03
_IS_PARENT = 0.05


def with_auxiliaries(rows: TrainingData, others: Columns, hidden: frozenset[str]) -> TrainingData:
    """The rows with a node for each of the `others` that helps. It is a parent of the nodes that it
    explains, which are `wanted`. The wider graph only describes the rows, and is not causal."""
    own = {n: (v, rows.columns[n]) for n, v in rows.variables.items() if n not in hidden}
    search = _Search({n: pair for n, pair in {**own, **others}.items() if _is_usable(pair[0])})
    nodes, offered = ([n for n in group if n in search.features] for group in (own, others))
    helpers: dict[str, list[str]] = {}
    taken: set[str] = set()
    for node in sorted(nodes, key=lambda node: (-search.gaps[node].sum(), node)):
        allowed = offered if len(taken) < MOST_AUXILIARIES else sorted(taken)
        if search.gaps[node].any() and (found := search.helpers(node, nodes, allowed)):
            helpers[node] = found
            taken.update(found)
    parents: dict[str, tuple[str, ...]] = {}
    for node, own_parents in rows.parents.items():
        for name in helpers.get(node, ()):
            if name not in parents:
                parents[name] = search.parents(name, [], parents)
        # Given a helper, a node can depend on others than its causes, and a child on that helper.
        inherited = [name for parent in own_parents for name in helpers.get(parent, ())]
        if node in helpers:
            own_parents = search.parents(node, [*own_parents, *helpers[node]], parents)
        elif inherited and node in search.features:
            own_parents = search.parents(node, [*own_parents], dict.fromkeys(inherited))
        parents[node] = own_parents
    every = {**others, **{n: (v, rows.columns[n]) for n, v in rows.variables.items()}}
    variables = {node: every[node][0] for node in parents}
    columns = {node: every[node][1] for node in parents}
    return TrainingData(
        variables, parents, columns, rows.weights, rows.set_in, frozenset(helpers), rows.groups
    )


def _is_usable(variable: Variable) -> bool:
    return not variable.shape and len(variable.states) <= _MOST_STATES and len(variable.states) != 1


class _Search:
    """Forward selection by least squares, with each gap filled by its column's mean."""

    def __init__(self, columns: Columns) -> None:
        self.features: dict[str, Floats] = {}
        self.gaps: dict[str, Flags] = {}
        self.widths: dict[str, int] = {}
        for name, (variable, values) in columns.items():
            values = values[:: -(-len(values) // _SEARCHED_ROWS)]
            gaps = values == MISSING_STATE if variable.discrete else np.isnan(values)
            if variable.discrete:
                terms = (values[:, None] == np.arange(1, len(variable.states))) * 1.0
            else:
                standard = variable.standard(values)
                terms = np.column_stack([standard, np.sqrt(1 + standard**2)])
            terms = np.where(
                gaps[:, None], 0, terms - terms[~gaps].sum(axis=0) / max((~gaps).sum(), 1)
            )
            self.features[name], self.gaps[name] = terms, gaps
            # The terms that stand for the column when it is the one explained.
            self.widths[name] = terms.shape[1] if variable.discrete else 1

    def _values(self, name: str) -> Floats:
        return self.features[name][:, : self.widths[name]]

    def helpers(self, node: str, nodes: list[str], offered: list[str]) -> list[str]:
        gaps, everywhere = self.gaps[node], np.ones(len(self.gaps[node]), bool)
        offered = [name for name in offered if (gaps & ~self.gaps[name]).any()]
        given = [other for other in nodes if other != node]
        chosen: list[str] = []
        level = _EXPLAINS / max(len(offered), 1)
        while offered and len(chosen) < _MOST_FOR_A_NODE:
            values = self._tests(self._values(node), ~gaps, [*given, *chosen], offered)
            offered = [name for name in offered if values[name][0] < level]
            where = self._tests(gaps[:, None].astype(float), everywhere, [*given, *chosen], offered)
            useful = [
                name
                for name in offered
                if where[name][0] < _TELLS_GAPS
                or values[name][1] * (gaps & ~self.gaps[name]).mean() > _WORTHWHILE
            ]
            if not useful:
                break
            chosen.append(max(useful, key=lambda name: (values[name][1], name)))
            offered.remove(chosen[-1])
        return chosen

    def parents(self, name: str, chosen: list[str], earlier: Iterable[str]) -> tuple[str, ...]:
        """The `chosen`, and those of the earlier nodes that add to them."""
        offered = [node for node in earlier if node in self.features and node not in chosen]
        level = _IS_PARENT / max(len(offered), 1)
        while offered and len(chosen) < _MOST_PARENTS:
            given = [node for node in chosen if node in self.features]
            found = self._tests(self._values(name), ~self.gaps[name], given, offered)
            best = min(offered, key=lambda node: (found[node][0], -found[node][1], node))
            if found[best][0] > level:
                break
            chosen.append(best)
            offered.remove(best)
        return tuple(chosen)

    def _tests(
        self, targets: Floats, rows: Flags, given: Iterable[str], offered: Iterable[str]
    ) -> dict[str, tuple[float, float]]:
        """For each offer, the p-value and the share of what `given` leaves that it explains."""
        count = int(rows.sum())
        base = np.hstack([np.ones((count, 1)), *(self.features[name][rows] for name in given)])
        base = base @ scaled_whitener(base.T @ base)

        def freed(terms: Floats) -> Floats:
            left = terms - base @ (base.T @ terms)
            left = left[:, (left**2).sum(axis=0) > 1e-9 * (terms**2).sum(axis=0)]
            return np.asarray(left @ scaled_whitener(left.T @ left)) if left.size else left

        left, found = freed(targets[rows]), {}
        for name in offered:
            crossed = freed(self.features[name][rows]).T @ left
            share, spare = float((crossed**2).sum()), max(count - base.shape[1], 0)
            p = float(chdtrc(crossed.size, spare * share)) if crossed.size else 1.0
            found[name] = p, share / max(left.shape[1], 1)
        return found
