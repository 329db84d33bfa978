"""Tests of what a candidate polytree implies beyond the answers that it was built from."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

import numpy as np

from latentia.latent.draft import Draft
from latentia.latent.polytree.evidence import Evidence, Query

_MOST_ANCESTORS = 4
# Separating sets are sought among this many nearby columns, up to this size. On a sample, larger
# sets of its own children would screen a true hidden cause too well.
_EXACT_SEARCH = 8, 4
_SAMPLE_SEARCH = 6, 2


class Checks:
    def __init__(self, evidence: Evidence, draft: Draft) -> None:
        self._evidence, self._draft = evidence, draft
        self._dag = draft.dag()

    def _measured(self, nodes: Sequence[str]) -> tuple[int, ...]:
        return tuple(node for node in map(int, nodes) if node < self._draft.measured)

    def broken_independence(self, alpha: float) -> str | None:
        queries: list[Query] = []
        p_values = [np.ones(1)]
        for batch in self._independences():
            queries += batch
            p_values.append(self._evidence.ask(batch))
        found = np.concatenate(p_values)
        if found.min() * len(found) >= alpha / 10:
            return None
        return (
            "the best candidate implies the independence of "
            f"{self._evidence.worded(*queries[found.argmin() - 1])}, which fails "
            f"(p = {found.min():.2g})"
        )

    def _independences(self) -> Iterator[list[Query]]:
        """For each column, those given none, one or all of its parents, neighbours or ancestors."""
        dag = self._dag
        for x in range(self._draft.measured):
            near, parents = self._measured(dag.neighbours(x)), self._measured(dag.parents(x))
            above = tuple(z for z in self._measured(dag.ancestors(x)) if z != x)
            for given in sorted({(), near, parents, above[:_MOST_ANCESTORS], *zip(near)}):
                yield [(x, y, given) for y in self._measured(dag.separated_from(x, given))]

    def separations(self, alpha: float) -> Iterator[tuple[int, str]]:
        """Each node that joins two columns which nearby columns separate, with those in words.

        Loops among measured columns can pass all tests given one column, as a hidden node would.
        """
        exact = self._evidence.test.exact
        width, most = _EXACT_SEARCH if exact else _SAMPLE_SEARCH
        for node in range(len(self._dag.nodes)) if exact else self._draft.hidden:
            nearby = list(islice(self._nearest(node), width + 2))
            for x, y in self._joined_by(node):
                pool = [z for z in nearby if z not in (x, y)][:width]
                sets = [given for size in range(most) for given in combinations(pool, size + 1)]
                p_values = self._evidence.ask([(x, y, given) for given in sets])
                if len(passed := np.flatnonzero(p_values >= min(5 * alpha, 0.5))):
                    yield node, self._evidence.worded(x, y, sets[passed[0]])
                    break

    def false_colliders(self, alpha: float) -> Iterator[tuple[int, str]]:
        """Each hidden node whose child does not act as the collider that it is drawn as.

        A faint dependence that was missed at the ends of a chain gives rise to such a node.
        """
        dag = self._dag
        for node in self._draft.hidden:
            for child in self._measured(dag.children(node)):
                own = [y for y in self._first_measured(node) if y != child]
                for parent in self._measured(dag.parents(child)):
                    p_values = self._evidence.ask([(parent, y, (child,)) for y in own])
                    if p_values.min() >= min(5 * alpha, 0.5):
                        yield node, self._evidence.worded(parent, own[0], (child,))

    def _joined_by(self, node: int) -> Iterator[tuple[int, int]]:
        """The pairs of columns with an open path through `node` that no column can block."""
        branches = [self._first_measured(int(child)) for child in self._dag.children(node)]
        if node < self._draft.measured:
            return ((node, y) for branch in branches for y in branch)
        return (pair for two in combinations(branches, 2) for pair in product(*two))

    def _first_measured(self, node: int) -> list[int]:
        if node < self._draft.measured:
            return [node]
        return [y for child in self._dag.children(node) for y in self._first_measured(int(child))]

    def _nearest(self, node: int) -> Iterator[int]:
        reached = [node]
        for near in reached:
            reached += [other for other, _, _ in self._dag.links[near] if other not in reached]
            if near < self._draft.measured:
                yield near
