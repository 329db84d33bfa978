"""Which method answers a question, and what is known when the time is up."""

import math
from functools import cached_property
from typing import NamedTuple

from latentia.credal import joint, propagation
from latentia.credal.credal_set import CredalSet, Extreme, Question
from latentia.credal.factorised import FactorisedProgramme
from latentia.credal.formula import TRUE
from latentia.credal.polytree import PolytreeMarginals
from latentia.credal.programme import TOLERANCE, Deadline, Interval
from latentia.runtime.errors import InputError, LimitError, check_choice

METHODS = ("auto", "exact", "joint", "factorised", "propagation")
# With sentences that tie tables together, the joint programme has the tighter relaxation.
_JOINT_FIRST_ATOMS = 8


class Answer(NamedTuple):
    """The minima of a question and of its negation."""

    method: str
    sides: tuple[Extreme, ...]

    @property
    def empty(self) -> bool:
        """No distribution of the network makes the evidence possible."""
        return any(side.bound == math.inf for side in self.sides)

    @property
    def exact(self) -> bool:
        return all(
            s.value is not None and s.value - max(s.bound, 0.0) <= TOLERANCE for s in self.sides
        )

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


def _probabilities(values: list[float]) -> Interval:
    clipped = [min(max(float(value), 0.0), 1.0) + 0.0 for value in values]
    return min(clipped), max(clipped)


class Inference:
    """Answers questions about one credal set, and keeps the work that they share."""

    def __init__(self, beliefs: CredalSet) -> None:
        self.beliefs = beliefs

    @cached_property
    def polytree(self) -> PolytreeMarginals:
        return PolytreeMarginals(self.beliefs)

    @cached_property
    def propagation(self) -> propagation.Propagation:
        structure = self.beliefs.structure
        atoms = list(dict.fromkeys([*structure.order, *structure.nodes]))
        return propagation.Propagation(atoms, self.beliefs.binding)

    def answer(self, questions: list[Question], method: str, deadline: Deadline) -> Answer:
        """The minimum of a question, and of its negation if that follows it in the list."""
        first = questions[0]
        name, programme = self._programme(first, method)
        sides = [Extreme(0.0)] * len(questions)
        if programme is not None:
            solving = deadline.share(0.8)
            for at, question in enumerate(questions):
                sides[at] = programme.least(question, solving.share(1 / (len(questions) - at)))
                if sides[at].bound == math.inf:
                    break
        answer = Answer(name, tuple(sides))
        if answer.exact or answer.empty or len(first.atoms) > joint.MAX_ATOMS:
            return answer
        self.propagation.run(deadline.share(0.8))
        outer = (self._outer(question, deadline) for question in questions)
        narrowed = (s._replace(bound=max(s.bound, b)) for s, b in zip(sides, outer, strict=True))
        return Answer(name, tuple(narrowed))

    def polytree_answer(self, atom: str, witnesses: bool) -> Answer | None:
        """The exact marginal, if the atom's ancestors form a tree."""
        if (ends := self.polytree.interval(atom)) is None:
            return None
        sides = (
            Extreme(p, p, self.polytree.witness(atom, upper) if witnesses else None)
            for upper, p in ((False, ends[0]), (True, 1 - ends[1]))
        )
        return Answer("factorised", tuple(sides))

    def propagated_answer(self, atom: str) -> Answer:
        lower, upper = self.propagation.intervals[atom]
        ends = (math.inf,) if self.propagation.contradicted else (lower, 1 - upper)
        return Answer("propagation", tuple(map(Extreme, ends)))

    def _outer(self, question: Question, deadline: Deadline) -> float:
        if len(question.atoms) == 1 and question.given == TRUE:
            (atom,) = question.atoms
            if_false, if_true = question.formula.table([atom])
            if if_false != if_true and not self.propagation.contradicted:
                return self.propagated_answer(atom).sides[int(if_false)].bound
        return self.propagation.least(question, deadline).bound

    def _programme(
        self, question: Question, method: str
    ) -> tuple[str, FactorisedProgramme | joint.JointProgramme | None]:
        beliefs = self.beliefs
        if method == "propagation":
            propagation.check_width(question)
            return method, None
        core = beliefs.core(question.atoms)
        refusal = _too_many(len(core))
        joint_first = bool(beliefs.ties) and len(core) <= _JOINT_FIRST_ATOMS
        choosing = method in ("auto", "exact")
        if method == "factorised" or (choosing and beliefs.structure.is_dag and not joint_first):
            try:
                return "factorised", FactorisedProgramme(beliefs, question)
            except LimitError as error:
                refusal = error
        if (choosing or method == "joint") and len(core) <= joint.MAX_ATOMS:
            return "joint", joint.JointProgramme.of(beliefs.within(core), question.given)
        if method != "auto":
            raise refusal
        return self._programme(question, "propagation")

    def check_method(self, method: str, atoms: frozenset[str]) -> None:
        """Refuse at once a method that cannot serve questions about each of these atoms."""
        check_choice("method", method, METHODS)
        structure = self.beliefs.structure
        if method == "factorised" and not structure.is_dag:
            line = next((" ".join(edge) for edge in structure.edges if edge[1] == "---"), None)
            raise InputError(
                "The factorised programme needs a structure that is a DAG, and this one has "
                f'{line or "a directed cycle"}. Use method="auto".'
            )
        if method == "joint" or (method == "exact" and not structure.is_dag):
            for atom in sorted(atoms):
                if (size := len(self.beliefs.core([atom]))) > joint.MAX_ATOMS:
                    raise _too_many(size)


def _too_many(atoms: int) -> LimitError:
    return LimitError(
        f"{atoms:,} atoms bear on this question, and the joint programme takes at most "
        f'{joint.MAX_ATOMS}. Use method="auto", which gives outer bounds where it must.'
    )
