"""Which programme answers a question, and why one cannot."""

from functools import cached_property

from latentia.credal.inference import joint, propagation
from latentia.credal.inference.elimination_order import MAX_OPERATIONS, plan
from latentia.credal.semantics.credal_set import CredalQuery, CredalSet
from latentia.runtime.errors import InputError, LimitError, check_choice

METHODS = ("auto", "exact", "joint", "factorised", "propagation")
# With sentences that tie tables together, the joint programme has the tighter relaxation.
_JOINT_FIRST_ATOMS = 8


class Methods:
    """Sizes up questions about one credal set, without building anything large."""

    def __init__(self, beliefs: CredalSet) -> None:
        self._beliefs = beliefs

    def choose(self, question: CredalQuery, method: str) -> str:
        """The programme to use: "joint", "factorised" or "propagation"."""
        obstacles = {
            "joint": self._joint_obstacle,
            "factorised": self._factorised_obstacle,
            "propagation": propagation.obstacle,
        }
        candidates = [method]
        if method in ("auto", "exact"):
            candidates = ["joint"]
            if self._beliefs.structure.is_dag:
                small = self._beliefs.ties and self._size(question) <= _JOINT_FIRST_ATOMS
                candidates = ["joint"] if small else ["factorised", "joint"]
            candidates += ["propagation"] * (method == "auto")
        refusals = []
        for candidate in candidates:
            if (refusal := obstacles[candidate](question)) is None:
                return candidate
            refusals.append(refusal)
        raise refusals[-1 if method == "auto" else 0]

    def _size(self, question: CredalQuery) -> int:
        """The number of atoms that bear on the question, or a number past the joint limit."""
        least = len(self._base_core)
        return least if least > joint.MAX_ATOMS else len(self._beliefs.core(question.atoms))

    @cached_property
    def _base_core(self) -> list[str]:
        return self._beliefs.core([])

    def _joint_obstacle(self, question: CredalQuery) -> LimitError | None:
        if (size := self._size(question)) <= joint.MAX_ATOMS:
            return None
        return LimitError(
            f"At least {size:,} atoms bear on this question, and the joint programme takes at most "
            f'{joint.MAX_ATOMS}. Use method="auto", which gives outer bounds where it must.'
        )

    def _factorised_obstacle(self, question: CredalQuery) -> LimitError | None:
        structure = self._beliefs.structure
        try:
            plan(structure, question, spent=self._tie_operations)
        except LimitError as error:
            return error
        return None

    @cached_property
    def _tie_operations(self) -> int:
        """What the ties cost the factorised programme; past its limit if it cannot take them."""
        spent = 0
        try:
            for tie in self._beliefs.ties:
                spent += plan(
                    self._beliefs.structure, CredalQuery(tie.formula, tie.given), spent
                ).operations
        except LimitError:
            return MAX_OPERATIONS + 1
        return spent

    def check(self, method: str) -> None:
        check_choice("method", method, METHODS)
        structure = self._beliefs.structure
        if method == "factorised" and not structure.is_dag:
            line = next((" ".join(edge) for edge in structure.edges if edge[1] == "---"), None)
            raise InputError(
                "The factorised programme needs a structure that is a DAG, and this one has "
                f'{line or "a directed cycle"}. Use method="auto".'
            )
