"""A polytree with hidden nodes, from marginal tests and tests given one column.

It solves the problem of Sepehr and Materassi (2019) by an algorithm of our own. Label each node
with the set of roots above it. The label grows only at a collider, so the nodes with one label,
a block, form a directed tree. Blocks follow from the marginal tests, and their insides from the
conditional ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from latentia.latent.draft import Draft
from latentia.runtime.wording import listed

Label = frozenset[int]


class NoPolytree(Exception):
    """The answers contradict every polytree; the argument is a clause that says how."""


class Answers(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    def dependent(self) -> NDArray[np.bool_]:
        """For each pair of columns, whether they are dependent."""

    def separated(self, these: Sequence[int], those: Sequence[int], by: Sequence[int]) -> bool:
        """Whether one column of `by` separates one of `these` from one of `those`. Which two are
        asked about makes no difference in truth."""


@dataclass(frozen=True)
class _Block:
    """`members` have the block's label. The columns `below` descend from its top, and those
    `above` are related to its top by way of the parents."""

    members: list[int]
    below: list[int]
    above: list[int]


def recover(answers: Answers) -> Draft:
    """One DAG of the minimal polytree's pattern. Equal patterns give equal drafts."""
    labels = _root_labels(answers)
    blocks = _blocks(labels)
    children = _block_tree(blocks, answers.names)
    draft = Draft(len(labels))
    tops = {}
    exits: list[tuple[int, Label]] = []
    for label, block in blocks.items():
        ports = [blocks[child].below for child in children[label]]
        tops[label], anchors = _draw_block(answers, draft, block, ports)
        exits += zip(anchors, children[label], strict=True)
    for anchor, child in exits:
        draft.join([anchor], [tops[child]], decided=False)
    return draft


def _root_labels(answers: Answers) -> list[Label]:
    """Each maximal clique of dependent columns is the set of one root's descendants."""
    dependent = answers.dependent()
    cliques, witnesses = _maximal_cliques(dependent)
    if witnesses:
        raise NoPolytree(
            f"the dependences around {listed(answers.names[c] for c in witnesses)} form a cycle "
            "without a chord"
        )
    return [
        frozenset(i for i, clique in enumerate(cliques) if column in clique)
        for column in range(len(dependent))
    ]


def _maximal_cliques(joined: NDArray[np.bool_]) -> tuple[list[set[int]], list[int]]:
    """By maximum cardinality search. If the graph is not chordal, also nodes that show it."""
    seen = np.zeros(len(joined), bool)
    counts = np.zeros(len(joined), int)
    cliques: list[set[int]] = []
    for _ in joined:
        node = int(np.argmax(np.where(seen, -1, counts)))
        earlier = np.flatnonzero(joined[node] & seen)
        for i, j in np.argwhere(np.triu(~joined[np.ix_(earlier, earlier)], 1))[:1]:
            return cliques, [int(earlier[i]), node, int(earlier[j])]
        clique = {node, *earlier.tolist()}
        if cliques and cliques[-1] < clique:
            cliques.pop()
        cliques.append(clique)
        seen[node] = True
        counts += joined[node]
    return sorted(cliques, key=sorted), []


def _blocks(labels: Sequence[Label]) -> dict[Label, _Block]:
    """Two labels meet in that of the top of the path between them, which may be hidden."""
    found = {a & b for a, b in combinations_with_replacement(set(labels), 2) if a & b}
    return {
        label: _Block(
            members=[c for c, own in enumerate(labels) if own == label],
            below=[c for c, own in enumerate(labels) if own >= label],
            above=[c for c, own in enumerate(labels) if own & label and not own >= label],
        )
        for label in sorted(found, key=lambda label: (len(label), sorted(label)))
    }


def _block_tree(blocks: Mapping[Label, _Block], names: Sequence[str]) -> dict[Label, list[Label]]:
    children: dict[Label, list[Label]] = {label: [] for label in blocks}
    piece = {label: {label} for label in blocks}
    for label, block in blocks.items():
        inside = [other for other in blocks if other < label]
        parents = [a for a in inside if not any(a < b for b in inside)]
        where = listed((names[c] for c in block.members or block.below), most=5)
        if len(label) > 1 and frozenset().union(*parents) != label:
            raise NoPolytree(f"the causes of {where} do not split into independent sources")
        for parent in parents:
            if piece[parent] is piece[label]:
                raise NoPolytree(f"two separate paths lead to {where}, which closes a loop")
            united = piece[parent] | piece[label]
            piece.update(dict.fromkeys(united, united))
            children[parent].append(label)
    return children


def _draw_block(
    answers: Answers, draft: Draft, block: _Block, down_ports: list[list[int]]
) -> tuple[int, list[int]]:
    """Draw the block's tree away from its top. Return the top, and where each port leaves it.

    A port stands for an edge to or from another block, and is tested through any column beyond it.
    """
    ports = down_ports + ([block.above] if block.above else [])
    first_port = len(block.members)
    items = [[member] for member in block.members] + ports
    tree = _item_tree(answers, items, block.members)
    port_items = range(first_port, len(items))
    if tree is None or any(len(tree[i]) != 1 or tree[i][0] in port_items for i in port_items):
        where = listed((answers.names[c] for c in block.members or block.below), most=8)
        raise NoPolytree(
            f"the separations among {where} and their relatives are not those of a tree"
        )
    node = dict(enumerate(block.members))
    node |= {junction: draft.add_hidden() for junction in range(len(items), len(tree))}
    top = tree[len(items) - 1][0] if block.above else min(node)
    for parent, child in _walk(tree, top):
        if child in node:
            draft.join([node[parent]], [node[child]], decided=False)
    return node[top], [node[tree[first_port + i][0]] for i in range(len(down_ports))]


def _item_tree(
    answers: Answers, items: Sequence[Sequence[int]], members: Sequence[int]
) -> list[list[int]] | None:
    """Neighbour lists over the items and then the hidden junctions; None if they form no tree.

    A block has no two adjacent hidden nodes, so each shows as a clique that no member separates.
    """
    linked = np.zeros((len(items), len(items)), bool)
    for i, j in combinations(range(len(items)), 2):
        by = [member for at, member in enumerate(members) if at not in (i, j)]
        linked[i, j] = linked[j, i] = not answers.separated(items[i], items[j], by)
    cliques, witnesses = _maximal_cliques(linked)
    tree: list[list[int]] = [[] for _ in items]
    for clique in map(sorted, cliques):
        if len(clique) > 2 or not members:
            tree.append(clique)
            for item in clique:
                tree[item].append(len(tree) - 1)
        elif len(clique) == 2:
            tree[clique[0]].append(clique[1])
            tree[clique[1]].append(clique[0])
    spanning = len(list(_walk(tree, 0)))
    is_tree = sum(map(len, tree)) == 2 * spanning == 2 * (len(tree) - 1)
    return tree if is_tree and not witnesses else None


def _walk(neighbours: Sequence[Sequence[int]], top: int) -> Iterator[tuple[int, int]]:
    """The edges of a spanning tree, pointing away from `top`."""
    reached = [top]
    for node in reached:
        for other in neighbours[node]:
            if other not in reached:
                reached.append(other)
                yield node, other
