"""Listing the sets that might separate a pair.

A set grows from one end of the pair, the root. PC takes the root's neighbours. ICD and FCI also
take what a PDS-path reaches through the members chosen so far (Rohekar et al. 2021): a path on
which each inner node is a collider, or has adjacent path neighbours.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.skeleton.background import NO_TIER
from latentia.evidence.independence.batch import Batch, Indices
from latentia.graph.edges import ARROW
from latentia.runtime.compiled import compiled

Ends = NDArray[np.int8]
Integers = NDArray[np.int64]

# The rows of the state that lets a listing go on where a full batch stopped it.
_CANDIDATE, _LISTED, _MEMBER, _ANCESTOR, _POSITION, _END, _CURSOR = range(7)
_NO_LIMIT = 2**31


@dataclass(frozen=True)
class Neighbourhoods:
    """A graph as the listing reads it. `ends[a, b]` is the mark at b, or 0 without an edge."""

    starts: Integers
    nodes: Indices
    ends: Ends
    tier: Integers
    follow_paths: bool = False
    # Whether an arrowhead may rule out a neighbour. On a sample a false one would hide separators.
    trust_marks: bool = False

    def subsets(
        self, pairs: Indices, size: int, batch_size: int, largest_only: bool = False
    ) -> Iterator[Batch]:
        """The candidate sets of this size, for one pair after another."""
        if size == 0:
            for first in range(0, len(pairs), batch_size):
                yield Batch.marginal(pairs[first : first + batch_size], first)
            return
        state = np.zeros((7, max(len(self.ends), size, 4) + 1), np.int64)
        state[_CURSOR, 2] = -1
        steps = np.zeros((3, len(self.nodes) + 1), np.int64)
        graph = self.starts, self.nodes, self.ends, self.tier
        while (first := state[_CURSOR, 0]) < len(pairs):
            sets = np.empty((batch_size, size), np.int32)
            starts = np.empty(len(pairs) - first + 1, np.int64)
            asked = _list_sets(
                pairs, *graph, self.follow_paths, self.trust_marks, state, steps, starts, sets
            )
            if starts[asked]:
                covered = pairs[first : first + asked]
                yield Batch(
                    covered, starts[: asked + 1], sets[: starts[asked]], first, largest_only
                )


@compiled
def _list_sets(
    pairs: Indices,
    firsts: Integers,
    nodes: Indices,
    ends: Ends,
    tier: Integers,
    follow_paths: bool,
    trust_marks: bool,
    state: Integers,
    steps: Integers,
    starts: Integers,
    sets: Indices,
) -> int:
    """Fill `sets` and `starts`, and give the number of pairs that they cover.

    Depth first, each candidate is either taken or passed over for good, so no set comes twice.
    """
    candidates, listed, member = state[_CANDIDATE], state[_LISTED], state[_MEMBER]
    position, end, cursor = state[_POSITION], state[_END], state[_CURSOR]
    ancestor = state[_ANCESTOR]
    first, side, depth, reachable = cursor[0], cursor[1], cursor[2], cursor[3]
    size, count, question = sets.shape[1], 0, first
    follow_paths = follow_paths and size > 1
    starts[0] = 0
    while question < len(pairs):
        root, other = pairs[question, side], pairs[question, 1 - side]
        at_root, at_other = ends[root], ends[other]
        if depth < 0:
            tiered = min(tier[root], tier[other]) != NO_TIER
            latest = max(tier[root], tier[other]) if tiered else _NO_LIMIT
            if side == 0 and (follow_paths or trust_marks):
                _mark_possible_ancestors(root, other, firsts, nodes, ends, tier, latest, state)
            found = depth + 1  # A literal 0 would compile `_follow` twice.
            for at in range(firsts[root], firsts[root + 1]):
                w = np.uint32(nodes[np.uint64(at)])  # Unsigned indices need no check for wrapping.
                usable = ancestor[w] != 0 if trust_marks else tier[w] <= latest
                if usable and w != other and at_root[w]:
                    candidates[np.uint64(found)] = w
                    found += 1
            depth, position[0], end[0], reachable = 0, -1, found, found
            if follow_paths:
                for i in range(found):
                    listed[candidates[i]] = 1
                reachable = _follow(root, other, found, ancestor, firsts, nodes, ends, state, steps)
                for i in range(found, reachable):
                    listed[candidates[i]] = 0
        if depth == size - 1:
            # The first root has already offered the sets among its own neighbours.
            repeated = side == 1
            for d in range(depth):
                repeated &= at_other[candidates[position[d]]] != 0
            i, stop, begun = position[depth] + 1, end[depth], count
            while i < stop and count < len(sets):
                w = np.uint32(candidates[np.uint64(i)])
                if not (repeated and at_other[w]):
                    sets[np.uint64(count), np.uint64(depth)] = w
                    count += 1
                i += 1
            for d in range(depth):
                for row in range(begun, count):
                    sets[row, d] = candidates[position[d]]
            if i < stop:
                position[depth] = i - 1
                cursor[0], cursor[1], cursor[2], cursor[3] = question, side, depth, reachable
                starts[question - first + 1] = count
                return question - first + 1
            position[depth] = stop
        else:
            position[depth] += 1
        if position[depth] < end[depth] and reachable - position[depth] + depth >= size:
            member[candidates[position[depth]]] = 1
            end[depth + 1] = end[depth]
            if follow_paths and end[depth] < reachable:
                end[depth + 1] = _follow(
                    root, other, end[depth], member, firsts, nodes, ends, state, steps
                )
            depth += 1
            position[depth] = position[depth - 1]
            continue
        if follow_paths:
            for i in range(end[depth - 1] if depth else 0, end[depth]):
                listed[candidates[i]] = 0
        depth -= 1
        if depth >= 0:
            member[candidates[position[depth]]] = 0
        else:
            starts[question - first + 1] = count
            question, side = question + side, 1 - side
    cursor[0] = question
    return question - first


@compiled
def _mark_possible_ancestors(
    a: int,
    b: int,
    firsts: Integers,
    nodes: Indices,
    ends: Ends,
    tier: Integers,
    latest: int,
    state: Integers,
) -> None:
    """Only ancestors of a pair are ever needed to separate it."""
    ancestor, queue = state[_ANCESTOR], state[_CANDIDATE]
    for node in range(len(ancestor)):
        ancestor[node] = 0
    ancestor[a] = ancestor[b] = 1
    queue[0], queue[1] = a, b
    done, found = 0, 2
    while done < found:
        node = queue[done]
        done += 1
        for at in range(firsts[node], firsts[node + 1]):
            w = nodes[at]
            if not ancestor[w] and ends[node, w] and ends[node, w] != ARROW and tier[w] <= latest:
                ancestor[w], queue[found] = 1, w
                found += 1


@compiled
def _follow(
    root: int,
    other: int,
    found: int,
    through: Integers,
    firsts: Integers,
    nodes: Indices,
    ends: Ends,
    state: Integers,
    steps: Integers,
) -> int:
    """Add the possible ancestors that PDS-paths reach through the nodes flagged in `through`.

    Whether a path may go on depends on where it came from, so steps are visited, not nodes.
    """
    seen, origins, taken = steps[0], steps[1], steps[2]
    done, queued = -1, 0
    while done < queued:
        previous = root if done < 0 else origins[done]
        node = root if done < 0 else nodes[taken[done]]
        for at in range(firsts[node], firsts[node + 1]):
            w = nodes[at]
            if seen[at] or not state[_ANCESTOR, w] or not ends[node, w]:
                continue
            if w == root or w == other or w == previous:  # noqa: SIM109 (no tuples in a hot loop)
                continue
            if done < 0 or ends[previous, w] or ends[previous, node] == ends[w, node] == ARROW:
                if not state[_LISTED, w]:
                    state[_CANDIDATE, found], state[_LISTED, w] = w, 1
                    found += 1
                if through[w]:
                    seen[at], origins[queued], taken[queued] = 1, node, at
                    queued += 1
        done += 1
    for i in range(queued):
        seen[taken[i]] = 0
    return found
