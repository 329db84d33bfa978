"""A graph's independences, as a sample that never lists them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from latentia.graph.graph import Graph
from latentia.runtime.progress import Task

DRAWS = 8192
# In a dense graph most searches find nothing, so their number is capped too.
MAX_SEARCHES = 3 * DRAWS


@dataclass(frozen=True)
class Relations:
    """Sets of evidence, each with one relation: given the rest of the evidence, the node
    `varied` says nothing about the nodes in `unmoved`. Where a set has no relation, `unmoved`
    is empty."""

    evidence: NDArray[np.bool_]
    varied: NDArray[np.intp]
    unmoved: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.varied)

    def take(self, which: NDArray[np.intp]) -> "Relations":
        return Relations(self.evidence[which], self.varied[which], self.unmoved[which])

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> "Relations":
        return self.take(rng.integers(len(self), size=shape))

    def distinct(self) -> "Relations":
        """Each relation once, without the sets that have none."""
        real = np.flatnonzero(self.unmoved.any(axis=1))
        keys = np.column_stack([self.varied[real], np.packbits(self.evidence[real], axis=1)])
        return self.take(real[np.unique(keys, axis=0, return_index=True)[1]])


def draw_evidence(
    shape: tuple[int, ...], nodes: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Random sets of evidence, in which every size is equally likely.

    A fair coin for each node, as in Rabaey et al., would never show a large network the commonest
    kind of question, with a few nodes observed.
    """
    return rng.random((*shape, nodes), np.float32) < rng.random((*shape, 1), np.float32)


def draw_relations(
    graph: Graph, nodes: Sequence[str], targets: int, rng: np.random.Generator
) -> Relations:
    """For random sets of evidence among `nodes`, one of each set's relations at random.

    Only the first `targets` nodes can be asked about. The graph's other nodes stay unobserved.
    """
    positions = {name: position for position, name in enumerate(nodes[:targets])}

    @cache
    def separated(varied: int, evidence: tuple[int, ...]) -> list[int]:
        given = [nodes[node] for node in evidence if node != varied]
        return [positions[n] for n in graph.separated_from(nodes[varied], given) if n in positions]

    evidence = draw_evidence((DRAWS,), len(nodes), rng)
    relations = Relations(evidence, np.zeros(DRAWS, np.intp), np.zeros((DRAWS, targets), bool))
    with Task("Sampling the graph's independences", total=DRAWS) as task:
        for draw, mask in enumerate(evidence):
            observed = np.flatnonzero(mask).tolist()
            for varied in rng.permutation(observed).tolist() if not mask[:targets].all() else ():
                if unmoved := separated(varied, tuple(observed)):
                    relations.varied[draw], relations.unmoved[draw, unmoved] = varied, True
                    break
            task.advance()
            if separated.cache_info().misses > MAX_SEARCHES:
                break
    return relations.take(np.arange(task.done))
