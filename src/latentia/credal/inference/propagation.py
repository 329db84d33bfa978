"""Guaranteed outer bounds for networks of any size, by passing intervals between small LPs.

This follows ARIEL (Marinescu et al. 2023), less its assumption that neighbours are independent.
Each step then uses only what every distribution of the network meets, so it can stop at any time.
"""

import math
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from latentia.credal.inference.buckets import Scope
from latentia.credal.inference.joint import MAX_ATOMS, JointProgramme
from latentia.credal.logic.formula import TRUE, Sentence, atom
from latentia.credal.semantics.credal_set import CredalQuery, Extreme
from latentia.optimize.program import Deadline, Interval, Linear, Programme, added, total
from latentia.optimize.solvers import minimise_linear
from latentia.runtime.errors import LimitError
from latentia.runtime.progress import Task

MAX_VISITS = 50
_SETTLED = 1e-6
# Rounding errors must not add up to a false proof of inconsistency.
_SLACK = 1e-8
# A question's LP takes in neighbouring sentences up to this many atoms.
_NEIGHBOURHOOD = 8


class Propagation:
    """`intervals` holds each atom's outer bounds, unless `contradiction` names atoms at which no
    distribution was left. Sentences on over MAX_ATOMS atoms are skipped, which widens them."""

    def __init__(self, atoms: Sequence[str], sentences: Iterable[Sentence]) -> None:
        self.intervals: dict[str, Interval] = dict.fromkeys(atoms, (0.0, 1.0))
        self.contradiction: Scope | None = None
        self._sentences: dict[Scope, list[Sentence]] = defaultdict(list)
        for sentence in sentences:
            if len(sentence.atoms) <= MAX_ATOMS:
                self._sentences[sentence.atoms].append(sentence)
        self._scopes: dict[str, list[Scope]] = {name: [] for name in atoms}
        for scope in self._sentences:
            for name in scope:
                self._scopes[name].append(scope)
        rank = {name: at for at, name in enumerate(atoms)}
        widest = (s for s in self._sentences if not any(s < t for t in self._touching(s)))
        self._factors = {scope: self._rows(scope) for scope in widest}
        self._waiting = deque(sorted(self._factors, key=lambda s: max([0, *(rank[a] for a in s)])))
        self._visits = dict.fromkeys(self._factors, 0)

    @property
    def finished(self) -> bool:
        return self.contradiction is not None or not self._waiting

    def run(self, deadline: Deadline) -> None:
        """Pass intervals until they settle. A later call goes on where the deadline stopped it."""
        queued = set(self._waiting)
        with Task("Propagating intervals") as task:
            while not self.finished and deadline.left:
                scope = self._waiting[0]
                moved = self._visit(scope, deadline)
                if moved is None:
                    return
                self._visits[scope] += 1
                for other in self._touching(moved):
                    if other not in queued and self._visits.get(other, MAX_VISITS) < MAX_VISITS:
                        queued.add(other)
                        self._waiting.append(other)
                queued.remove(self._waiting.popleft())
                task.advance()

    def least(self, question: CredalQuery, deadline: Deadline) -> Extreme:
        """An outer bound, from the intervals and the sentences around the question's atoms."""
        if self.contradiction is not None:
            return Extreme(math.inf)
        atoms = question.atoms
        for scope in sorted(self._touching(atoms), key=sorted):
            if len(question.atoms) > 1 and len(atoms | scope) <= _NEIGHBOURHOOD:
                atoms |= scope
        known = [Sentence(name, *self._loosened(name), atom(name)) for name in sorted(atoms)]
        joint = JointProgramme.linear(atoms, [*self._inside(atoms), *known], question.given)
        return Extreme(minimise_linear(joint.programme, joint.objective(question), deadline).bound)

    def _touching(self, atoms: Iterable[str]) -> Collection[Scope]:
        return dict.fromkeys(scope for name in sorted(atoms) for scope in self._scopes[name])

    def _inside(self, atoms: Scope) -> list[Sentence]:
        scopes = (scope for scope in [Scope(), *self._touching(atoms)] if scope <= atoms)
        return [sentence for scope in scopes for sentence in self._sentences.get(scope, ())]

    def _loosened(self, name: str) -> Interval:
        lower, upper = self.intervals[name]
        return max(lower - _SLACK, 0.0), min(upper + _SLACK, 1.0)

    def _rows(self, scope: Scope) -> list[tuple[Linear, float, float]]:
        return JointProgramme.linear(scope, self._inside(scope), TRUE).programme.rows

    def _visit(self, scope: Scope, deadline: Deadline) -> list[str] | None:
        """Narrow a factor's atoms, and name those that moved; None if the LP was not solved.

        A copy of the factor's LP serves each end of each atom, and all go in one call.
        """
        names = sorted(scope)
        truths = [total(np.flatnonzero(atom(name).table(names))) for name in names]
        rows = self._factors[scope] + [
            (truth, *self._loosened(name)) for name, truth in zip(names, truths, strict=True)
        ]
        programme, ends = Programme(), []
        for goal in [truth.times(sign) for truth in truths for sign in (1, -1)] or [total([])]:
            first = programme.variables(2 ** len(names))[0]
            programme.rows += [(form.shifted(first), low, high) for form, low, high in rows]
            ends.append(goal.shifted(first))
        solution = minimise_linear(programme, added(ends), deadline)
        if solution.infeasible:
            self.contradiction = scope
        if solution.point is None:
            return None
        moved = []
        for name, least, most in zip(names, ends[::2], ends[1::2], strict=False):
            lower, upper = self.intervals[name]
            found = np.clip([least.at(solution.point), -most.at(solution.point)], lower, upper)
            self.intervals[name] = float(found.min()), float(found.max())
            if upper - lower - np.ptp(found) > _SETTLED:
                moved.append(name)
        return moved


def obstacle(question: CredalQuery) -> LimitError | None:
    if len(question.atoms) <= MAX_ATOMS:
        return None
    return LimitError(
        f"The question names {len(question.atoms)} atoms, and propagation takes at most "
        f"{MAX_ATOMS} at once. Ask about fewer."
    )
