"""Sequential non-ancestor pruning (Schubert, Claassen and Magliacane 2025).

The published rule prunes behind every collider, and on a sample that drops nearly all true
parents. So here a collider must be confirmed by strict tests unless the test is exact.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from latentia.discovery.constraint_based.rfci import check_colliders, collider_legs
from latentia.discovery.orientation.colliders import Colliders, by_stored_sets, toggled
from latentia.discovery.orientation.orient import Oriented, collider_marks
from latentia.discovery.skeleton.background import Constraints
from latentia.discovery.skeleton.scheduler import Scheduler
from latentia.discovery.skeleton.state import SearchState
from latentia.evidence.independence.batch import Batch, Indices
from latentia.evidence.sample import Sample
from latentia.evidence.screening import correlated_pairs
from latentia.graph.orientation.marks import Marks
from latentia.graph.paths.reachability import possible_ancestors
from latentia.runtime.wording import listed

# How many of a target's strongest companions are held fixed to uncover a masked cause.
MAX_UNMASKING = 8
# In a wide table, a test is expected to let this many columns pass by chance. At a fixed level the
# time would grow with the square of the columns, and 100,000 gave a target 20 false neighbours.
MAX_BY_CHANCE = 2
_PAIRS_AT_ONCE = 1_000_000


def strict_level(scheduler: Scheduler) -> float:
    return scheduler.alpha / len(scheduler.test.names) ** 2


def prune_marginally(
    scheduler: Scheduler,
    constraints: Constraints,
    targets: Sequence[int],
    sample: Sample | None = None,
) -> dict[int, str]:
    """Order 0 without testing all pairs: whatever depends on an ancestor of t depends on t.

    Gives the reason for each node that cannot be an ancestor of any target.
    """
    names = scheduler.test.names
    scheduler.task.name = "Finding possible causes of the targets"
    kept = _with_required_causes(targets, constraints)
    reasons: dict[int, str] = {}
    for target in sorted(kept):
        possible, colliders = _possible_causes(scheduler, target, sample)
        kept |= {node for node in possible if not constraints.precedes(target, node)}
        for node in possible:
            reasons.setdefault(node, f"it comes after {names[target]}")
        for node, witness in colliders.items():
            reasons[node] = _behind_collider(names, node, target, witness)
    kept = _with_required_causes(kept, constraints)
    unrelated = f"it shows no dependence on {listed((names[t] for t in targets), last='or')}"
    return {v: reasons.get(v, unrelated) for v in range(len(names)) if v not in kept}


def _possible_causes(
    scheduler: Scheduler, target: int, sample: Sample | None
) -> tuple[list[int], dict[int, int]]:
    """The nodes that may cause the target, and for each related one that cannot, the witness."""
    others = np.delete(np.arange(len(scheduler.test.names), dtype=np.int32), target)
    p_values = scheduler.p_values(_with_each(target, others))
    ranked = np.argsort(np.nan_to_num(p_values), kind="stable")
    unrelated = p_values[ranked] > scheduler.alpha
    related, strangers = others[ranked][~unrelated], others[ranked][unrelated]
    if scheduler.test.exact:
        colliders = _first_witnesses(scheduler, related.tolist(), strangers.tolist())
        return [node for node in related.tolist() if node not in colliders], colliders
    kept_below = MAX_BY_CHANCE / len(others) if sample and sample.wide else scheduler.alpha
    is_faint = p_values[ranked][~unrelated] > kept_below
    related, faint = related[~is_faint], related[is_faint]
    colliders = _confirmed_witnesses(scheduler, target, related, strangers, sample)
    possible = [node for node in related.tolist() if node not in colliders]
    # A cause whose paths cancel looks unrelated until the others are held fixed.
    clear = set(others[p_values < strict_level(scheduler)].tolist())
    if held := [node for node in possible if node in clear][:MAX_UNMASKING]:
        for nodes, level in ((strangers, scheduler.alpha / len(others)), (faint, kept_below)):
            unmasked = scheduler.p_values(_with_each(target, nodes, held), level) < level
            possible += nodes[unmasked].tolist()
    return possible, colliders


def _first_witnesses(
    scheduler: Scheduler, related: list[int], strangers: list[int]
) -> dict[int, int]:
    witnesses = {}
    for node in related:
        for at, stranger in enumerate(strangers):
            if not scheduler.separates(node, stranger, ()):
                witnesses[node] = stranger
                # One witness tends to serve for many nodes.
                strangers.insert(0, strangers.pop(at))
                break
    return witnesses


def _confirmed_witnesses(
    scheduler: Scheduler, target: int, related: Indices, strangers: Indices, sample: Sample | None
) -> dict[int, int]:
    """For each v, a u that surely depends on v and, given v, on the target. A chain fails that."""
    level = strict_level(scheduler)
    witnesses: dict[int, tuple[float, int]] = {}
    for u, v in _candidates(strangers, related, level, sample):
        linked = scheduler.p_values(Batch.marginal(np.column_stack([u, v])), level) < level
        u, v = u[linked], v[linked]
        p_values = scheduler.p_values(Batch.one_each(u, np.full_like(u, target), v[:, None]))
        for row in np.flatnonzero(p_values < level):
            found = float(p_values[row]), int(u[row])
            witnesses[int(v[row])] = min(found, witnesses.get(int(v[row]), found))
    return {node: witness for node, (_, witness) in witnesses.items()}


def _candidates(
    strangers: Indices, related: Indices, level: float, sample: Sample | None
) -> Iterator[tuple[Indices, Indices]]:
    """The pairs to test. A witness that the screen misses only leaves a column in the search."""
    # Series are tested on their changes, of which the correlations of levels say nothing.
    if sample and sample.wide and sample.coded and not sample.structure.serial:
        yield from correlated_pairs(sample.coded, strangers, related, level)
        return
    step = max(1, _PAIRS_AT_ONCE // max(len(related), 1))
    for some in (strangers[first : first + step] for first in range(0, len(strangers), step)):
        yield np.repeat(some, len(related)), np.tile(related, len(some))


def _with_each(target: int, nodes: Indices, given: Sequence[int] = ()) -> Batch:
    sets = np.tile(np.array(given, np.int32), (len(nodes), 1))
    return Batch.one_each(np.full_like(nodes, target), nodes, sets)


def _with_required_causes(nodes: Iterable[int], constraints: Constraints) -> set[int]:
    kept = set(nodes) | constraints.context
    while causes := {a for a, b in constraints.required if b in kept} - kept:
        kept |= causes
    return kept


def prune_behind_colliders(search: SearchState, targets: Sequence[int]) -> None:
    """SNAP's step after each order. An edge with two arrowheads keeps both, and passes nothing."""
    if search.exact and search.skeleton.order >= 2:
        check_colliders(search)
    found = by_stored_sets(search)
    triples = found.triples[found.support > 0]
    if not search.exact:
        triples = triples[_confirmed(search, triples)]
    colliders = Colliders(triples, np.ones(len(triples)), np.zeros(len(triples), bool))
    prune_behind(search, collider_marks(search, colliders)[0], targets)


def _confirmed(search: SearchState, triples: Indices) -> NDArray[np.bool_]:
    scheduler, level = search.scheduler, strict_level(search.scheduler)
    legs = scheduler.p_values(collider_legs(search, triples), level).reshape(2, -1)
    return (legs < level).all(axis=0) & (
        scheduler.p_values(toggled(search, triples), level) < level
    )


def prune_finally(search: SearchState, oriented: Oriented, targets: Sequence[int]) -> None:
    """The last pruning of SNAP(∞) reads the finished CPDAG, so Meek's rules count too."""
    marks = Marks.from_links(oriented.marks.links(), sufficient=True)
    marks.reasons = dict(oriented.marks.reasons)
    for nodes in oriented.disputed:
        for a, b in pairwise(nodes):
            marks.reopen(a, b)
            marks.reopen(b, a)
    prune_behind(search, marks, targets)


def prune_behind(search: SearchState, marks: Marks, targets: Sequence[int]) -> None:
    """Drop the nodes from which every path to a target runs against an arrowhead."""
    kept = possible_ancestors(marks.links(), _with_required_causes(targets, search.constraints))
    reasons = {}
    for node in set(np.flatnonzero(search.active).tolist()) - kept:
        cause = "every path from it to a target runs against an arrowhead"
        for other in sorted(marks.arrows[node] & kept)[:1]:
            cause = f"its edge with {search.names[other]} points at it"
            if (reason := marks.reasons[other, node]).rule == "collider":
                cause = _behind_collider(search.names, node, other, reason.nodes[2])
        reasons[node] = f"{cause} (with up to {max(search.skeleton.order, 0)} columns given)"
    search.prune(reasons)


def _behind_collider(names: Sequence[str], node: int, one: int, other: int) -> str:
    return f"it is a common effect of {names[one]} and {names[other]}, or of their causes"
