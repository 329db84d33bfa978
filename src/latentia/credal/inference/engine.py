"""Questions put to a credal set, and what is known when the time is up."""

import math
from collections import deque
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from latentia.credal.inference import joint, propagation
from latentia.credal.inference.dispatch import Methods
from latentia.credal.inference.factorised import FactorisedProgramme
from latentia.credal.inference.joint_search import JointSearch
from latentia.credal.inference.polytree import Polytree
from latentia.credal.logic.formula import TRUE, Formula, atom
from latentia.credal.semantics.credal_set import CredalQuery, CredalSet, Extreme
from latentia.optimize.program import TOLERANCE, Deadline, Interval
from latentia.runtime.progress import Task

# By core. They last for one call, so that no answer depends on what was asked before.
_Searches = dict[tuple[str, ...], JointSearch]


class QueryBounds(NamedTuple):
    """The minima of a question and of its negation."""

    method: str
    sides: tuple[Extreme, ...]

    @property
    def empty(self) -> bool:
        """No distribution of the network makes the evidence possible."""
        return any(side.bound == math.inf for side in self.sides)

    @property
    def exact(self) -> bool:
        return all(side.gap <= TOLERANCE for side in self.sides)

    @property
    def inner(self) -> Interval | None:
        """The range of the question's values at the witnesses."""
        least, most = (side.value for side in self.sides)
        values = [p for p in (least, None if most is None else 1 - most) if p is not None]
        return _probabilities(values) if values else None

    @property
    def outer(self) -> Interval:
        # Where rounding puts a witness past a bound, the bound gives way.
        return _probabilities([self.sides[0].bound, 1 - self.sides[1].bound, *(self.inner or ())])

    def with_best_of(self, other: "QueryBounds") -> "QueryBounds":
        return QueryBounds(self.method, tuple(map(Extreme.with_best_of, self.sides, other.sides)))


def _probabilities(values: list[float]) -> Interval:
    clipped = [min(max(float(value), 0.0), 1.0) + 0.0 for value in values]
    return min(clipped), max(clipped)


class BoundsEngine:
    """Answers questions about one credal set, and keeps the work that they share."""

    def __init__(self, beliefs: CredalSet) -> None:
        self.beliefs = beliefs
        self._methods = Methods(beliefs)

    @cached_property
    def propagation(self) -> propagation.Propagation:
        structure = self.beliefs.structure
        atoms = list(dict.fromkeys([*structure.order, *structure.nodes]))
        return propagation.Propagation(atoms, self.beliefs.binding)

    def bounds(self, question: CredalQuery, method: str, deadline: Deadline) -> QueryBounds:
        self._methods.check(method)
        tree = self._polytree(question.given, method)
        quick = _by_polytree(tree, question, True, deadline.share(0.5))
        return quick or self.minima([question, question.negated()], method, deadline)

    def marginals(self, given: Formula, method: str, deadline: Deadline) -> dict[str, QueryBounds]:
        """The answers by atom, up to the first that is empty."""
        self._methods.check(method)
        questions = {name: CredalQuery(atom(name), given) for name in self.beliefs.structure.nodes}
        tree, early = self._polytree(given, method), deadline.share(0.5)
        quick = {name: _by_polytree(tree, q, False, early) for name, q in questions.items()}
        answers = {name: answer for name, answer in quick.items() if answer}
        hard = {name: question for name, question in questions.items() if name not in answers}
        for name, question in hard.items():
            # A leaf is harder than all above it, so a refusal comes before any solving.
            if not self.beliefs.structure.onward[name] or name == next(iter(hard)):
                self._methods.choose(question, method)
        if hard:
            self.propagation.run(deadline.share(0.9 if method == "propagation" else 0.6))
        return answers | self._in_turn(hard, method, deadline)

    def _in_turn(
        self, questions: Mapping[str, CredalQuery], method: str, deadline: Deadline
    ) -> dict[str, QueryBounds]:
        """Each gets an equal share of the time left, and a second go if that share has doubled."""
        answers: dict[str, QueryBounds] = {}
        searches: _Searches = {}
        waiting = deque((name, 0.0) for name in questions)
        with Task("Bounding atoms", total=len(questions)) as task:
            while waiting:
                name, earlier = waiting.popleft()
                rivals = len(waiting) if earlier else len(questions) - len(answers) - 1
                seconds, question = deadline.left / (rivals + 1), questions[name]
                if seconds < 2 * earlier:
                    continue
                sides = [question, question.negated()]
                answer = self.minima(sides, method, Deadline(seconds), searches)
                answers[name] = answer.with_best_of(answers.get(name, answer))
                if answer.empty:
                    break
                if seconds and not (earlier or answer.exact or answer.method == "propagation"):
                    waiting.append((name, seconds))
                task.advance(not earlier)
        return answers

    def minima(
        self,
        questions: list[CredalQuery],
        method: str,
        deadline: Deadline,
        searches: _Searches | None = None,
    ) -> QueryBounds:
        """The minimum of a question, and of its negation if that follows it in the list."""
        first = questions[0]
        chosen = self._methods.choose(first, method) if deadline.left else "propagation"
        sides = [Extreme(0.0)] * len(questions)
        if chosen != "propagation":
            solving, programme = (
                deadline.share(0.9),
                self._programme(first, chosen, {} if searches is None else searches),
            )
            for at, question in enumerate(questions):
                sides[at] = programme.least(question, solving.share(1 / (len(questions) - at)))
                if sides[at].bound == math.inf:
                    break
        answer = QueryBounds(chosen, tuple(sides))
        if answer.exact or answer.empty or len(first.atoms) > joint.MAX_ATOMS:
            return answer
        self.propagation.run(deadline.share(0.9))
        outer = (self._outer(question, deadline) for question in questions)
        narrowed = (s._replace(bound=max(s.bound, b)) for s, b in zip(sides, outer, strict=True))
        return QueryBounds(chosen, tuple(narrowed))

    def _polytree(self, given: Formula, method: str) -> Polytree | None:
        applies = self.beliefs.is_separate and method not in ("joint", "propagation")
        observed = given.literals
        return Polytree(self.beliefs, observed) if applies and observed is not None else None

    def _outer(self, question: CredalQuery, deadline: Deadline) -> float:
        literal = _literal(question)
        if literal and question.given == TRUE and self.propagation.contradiction is None:
            lower, upper = self.propagation.intervals[literal[0]]
            return lower if literal[1] else 1 - upper
        return self.propagation.least(question, deadline).bound

    def _programme(
        self, question: CredalQuery, method: str, searches: _Searches
    ) -> FactorisedProgramme | JointSearch:
        if method == "factorised":
            return FactorisedProgramme(self.beliefs, question)
        core = tuple(self.beliefs.core(question.atoms))
        if core not in searches:
            searches[core] = JointSearch(self.beliefs.within(core), question.given)
        return searches[core]


def _literal(question: CredalQuery) -> tuple[str, bool] | None:
    """The atom and the truth value that the question asks about, if it is that simple."""
    literals = question.formula.literals
    return next(iter(literals.items())) if literals and len(literals) == 1 else None


def _by_polytree(
    tree: Polytree | None, question: CredalQuery, witnesses: bool, deadline: Deadline
) -> QueryBounds | None:
    if tree is None or (literal := _literal(question)) is None:
        return None
    sides = tree.minima(literal[0], witnesses, deadline)
    return QueryBounds("factorised", tuple(sides if literal[1] else sides[::-1])) if sides else None
