"""Exact answers where every unknown node is discrete. Evidence may be of any type."""

from collections.abc import Sequence
from functools import cached_property
from math import exp, inf, prod

import numpy as np

from latentia.models.inference.problem import (
    NEGLIGIBLE,
    Gap,
    Kernels,
    Known,
    Part,
    Solution,
    impossible,
    unseen_case,
)
from latentia.models.inference.shared_plan import SharedPlan
from latentia.models.inference.variable_elimination import UNKNOWN, EliminationPlan, Ints
from latentia.models.kernels.base import LOG_OF_POINT_MASS
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.variable import Values, Variable, check_table_size, grid, sizes
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import LimitError


def is_enumerable(kernels: Kernels, part: Part) -> bool:
    return all(kernels[node].node.discrete for node in part.unknown) and all(
        kernels[node].has_density for node in part.nodes
    )


class Enumeration:
    """One part of a question, planned for any kernels of the same form and any evidence."""

    def __init__(self, kernels: Kernels, part: Part, shared: SharedPlan | None = None) -> None:
        self._kernels, self._part = kernels, part
        self._shared = shared if shared and shared.serves(kernels, part) else None
        if not self._shared:
            _ = self._plan  # A question that is too large is refused before any work.

    @cached_property
    def _scopes(self) -> list[list[Variable]]:
        """A table enters whole, so that it is never copied; other kernels are evaluated anew."""
        unknown = set(self._part.unknown)
        return [
            [
                member
                for member in (*kernel.parents, kernel.node)
                if member.name in unknown or isinstance(kernel, TableKernel)
            ]
            for kernel in map(self._kernels.__getitem__, self._part.nodes)
        ]

    @cached_property
    def _places(self) -> dict[str, int]:
        names = dict.fromkeys(member.name for scope in self._scopes for member in scope)
        return {name: i for i, name in enumerate(names)}

    def _planned(self, kept: Sequence[str]) -> EliminationPlan:
        places, unknown = self._places, set(self._part.unknown)
        members = {member.name: member for scope in self._scopes for member in scope}
        return EliminationPlan(
            list(places),
            sizes(list(members.values())),
            [tuple(places[member.name] for member in scope) for scope in self._scopes],
            [i for name, i in places.items() if name not in unknown],
            tuple(places[node] for node in kept),
        )

    @cached_property
    def _plan(self) -> EliminationPlan:
        for node, scope in zip(self._part.nodes, self._scopes, strict=True):
            check_table_size(node, prod(sizes(scope)), 'Use method="sampling".')
        try:
            return self._planned(self._part.targets)
        except LimitError as error:
            raise LimitError(f'{error} Ask about fewer nodes, or use method="sampling".') from None

    def _evidence(self, known: Known) -> Ints:
        return np.array([known.get(name, UNKNOWN) for name in self._places], np.int64)

    def _joint(self, factors: Sequence[Floats], known: Known) -> Floats:
        if self._shared:
            return self._shared.joint(self._part, factors, known)
        return self._plan.joint(factors, self._evidence(known))

    def _columns(self, kernels: Kernels, known: Known, i: int) -> list[Values]:
        """The parents and the node of factor `i`, with a row for each of its cells."""
        kernel, scope = kernels[self._part.nodes[i]], self._scopes[i]
        varying = dict(zip((member.name for member in scope), grid(scope), strict=True))
        return [
            varying[v.name] if v.name in varying else v.repeated(known[v.name], prod(sizes(scope)))
            for v in (*kernel.parents, kernel.node)
        ]

    def _factors(self, kernels: Kernels, known: Known) -> list[Floats]:
        factors = []
        for i, node in enumerate(self._part.nodes):
            kernel = kernels[node]
            if type(kernel) is TableKernel:
                factors.append(kernel.logs)
            else:
                *parents, values = self._columns(kernels, known, i)
                factors.append(np.asarray(kernel.log_prob(values, parents), np.float64))
        return factors

    def solve(self, kernels: Kernels, known: Known) -> Solution:
        factors = self._factors(kernels, known)
        logs = self._joint(factors, known)
        top = logs.max()
        if top == -inf:
            raise impossible(kernels, known, self._part)
        odds = np.exp(logs - top)
        gap = self._gap(kernels, known, factors) if self._part.targets else None
        return Solution("exact", odds / odds.sum(), gap=gap)

    def best(self, kernels: Kernels, known: Known) -> Solution:
        """The most probable states of the unknown nodes, followed by their joint probability."""
        factors, evidence = self._factors(kernels, known), self._evidence(known)
        top, states = self._plan.best(factors, evidence)
        if top == -inf:
            raise impossible(kernels, known, self._part)
        gap = None
        if masks := self._unseen(kernels, known):
            hopeful, rival = self._plan.best(self._filled(kernels, factors, masks, True), evidence)
            if hopeful > self._plan.best(self._filled(kernels, factors, masks, False), evidence)[0]:
                gap = self._culprit(
                    kernels, known, self._filled(kernels, factors, masks, True), masks, rival
                )
        probability = exp(top - self._plan.joint(factors, evidence)[0])
        chosen = [states[self._places[node]] for node in self._part.unknown]
        return Solution("exact", np.array([*chosen, probability]), gap=gap)

    def _unseen(self, kernels: Kernels, known: Known) -> dict[int, Values]:
        """For each factor that has some, the cells that the data say nothing of."""
        masks = {}
        for i, node in enumerate(self._part.nodes):
            kernel = kernels[node]
            if kernel.has_unseen and type(kernel) is TableKernel:
                masks[i] = kernel.unseen_cells
            elif kernel.has_unseen:
                *parents, values = self._columns(kernels, known, i)
                masks[i] = kernel.unseen(parents, len(values))
        return masks

    def _filled(
        self, kernels: Kernels, factors: Sequence[Floats], masks: dict[int, Values], high: bool
    ) -> list[Floats]:
        """The factors with every unseen cell at its least, or at its greatest."""
        filled = list(factors)
        for i, mask in masks.items():
            ceiling = 0.0 if kernels[self._part.nodes[i]].node.discrete else LOG_OF_POINT_MASS
            filled[i] = np.where(mask, ceiling if high else -inf, factors[i])
        return filled

    def _gap(self, kernels: Kernels, known: Known, factors: list[Floats]) -> Gap | None:
        if not (masks := self._unseen(kernels, known)):
            return None
        raised = self._filled(kernels, factors, masks, True)
        most = self._joint(raised, known)
        least = self._joint(self._filled(kernels, factors, masks, False), known)
        least, most = np.exp(least - most.max()), np.exp(most - most.max())
        low, high = _share(least, most.sum() - most, 0.0), _share(most, least.sum() - least, 1.0)
        leeway = float((high - low).max())
        if leeway < NEGLIGIBLE or len(most) == 1:
            return None
        gap = self._culprit(kernels, known, raised, masks, self._evidence(known))
        return gap._replace(leeway=leeway, bounds=(low, high))

    def _culprit(
        self,
        kernels: Kernels,
        known: Known,
        factors: list[Floats],
        masks: dict[int, Values],
        evidence: Ints,
    ) -> Gap:
        """The unseen cell that has the most weight."""
        _, flows = self._whole.posteriors(factors, evidence[None], np.ones(1))
        i = max(masks, key=lambda i: (flows[i] * masks[i]).max())
        cell, kernel = (flows[i] * masks[i]).argmax(), kernels[self._part.nodes[i]]
        columns = zip(kernel.parents, self._columns(kernels, known, i), strict=False)
        states = {parent.name: column[cell] for parent, column in columns}
        return Gap(kernel, unseen_case(kernel, states), 1.0)

    @cached_property
    def _whole(self) -> EliminationPlan:
        """The plan that sums the targets out too."""
        return self._planned(())


def _share(own: Floats, others: Floats, of_nothing: float) -> Floats:
    total = own + others
    return np.divide(own, total, out=np.full(len(own), of_nothing), where=total > 0)
