"""The choice of how to solve a question: elimination, Gaussian conditioning or sampling."""

from contextlib import suppress
from typing import NamedTuple

from latentia.models.inference.discrete import Enumeration, is_enumerable
from latentia.models.inference.gaussian import condition, is_gaussian
from latentia.models.inference.likelihood_weighting import weigh
from latentia.models.inference.problem import Kernels, Known, Part, Solution, split
from latentia.models.inference.shared_plan import SharedPlan
from latentia.models.kernels.cpt import TableKernel
from latentia.runtime.errors import InputError, LimitError, check_choice, check_count
from latentia.runtime.wording import listed


class SolverOptions(NamedTuple):
    """`paired` solutions give each node the same random numbers, so that they can be compared."""

    method: str = "auto"
    draws: int | None = None
    seed: int = 0
    paired: bool = False

    def checked(self) -> "SolverOptions":
        check_choice("method", self.method, ("auto", "exact", "sampling"))
        check_count("seed", self.seed)
        if self.draws is not None:
            check_count("draws", self.draws, least=1)
        return self


class Solver:
    """One question's plan, for any kernels of the same form and any values of the evidence."""

    def __init__(
        self,
        kernels: Kernels,
        targets: tuple[str, ...],
        given: tuple[str, ...],
        fixed: tuple[str, ...],
        method: str,
        shared: SharedPlan | None = None,
    ) -> None:
        self.part, others = split(kernels, targets, given, fixed)
        self._enumeration = self._guard = None
        counted = method != "sampling" and is_enumerable(kernels, self.part)
        self._gaussian = method != "sampling" and not counted and is_gaussian(kernels, self.part)
        if counted:
            self._enumeration = Enumeration(kernels, self.part, shared)
        elif method == "exact" and not self._gaussian:
            raise InputError(
                f"No exact method applies, since the unknown nodes ({listed(self.part.unknown)}) "
                'are not all discrete or linear-Gaussian. Use method="sampling".'
            )
        # The other parts cancel from the answer. They are solved only to catch impossible evidence.
        others = [part for part in others if not _allows_anything(kernels, part)]
        countable = [part for part in others if is_enumerable(kernels, part)]
        self._linear = [p for p in others if p not in countable and is_gaussian(kernels, p)]
        if countable:
            nodes = tuple(node for part in countable for node in part.nodes)
            unknown = tuple(node for part in countable for node in part.unknown)
            with suppress(LimitError):
                self._guard = Enumeration(kernels, Part(nodes, unknown), shared)

    def solve(self, kernels: Kernels, known: Known, settings: SolverOptions) -> Solution:
        if self._guard:
            self._guard.solve(kernels, known)
        for part in self._linear:
            condition(kernels, known, part)
        if self._enumeration:
            return self._enumeration.solve(kernels, known)
        if self._gaussian:
            return condition(kernels, known, self.part)
        return weigh(kernels, known, self.part, settings.draws, settings.seed, settings.paired)


def _allows_anything(kernels: Kernels, part: Part) -> bool:
    return all(type(k := kernels[node]) is TableKernel and k.is_positive for node in part.nodes)
