"""An intervention that moves a node from the value it would have had: `weight = weight + 10`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from latentia.models.equations.kernel import Equation
from latentia.models.kernels.base import Affine, Columns, Kernel, state_logs
from latentia.models.kernels.variable import Values
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Shift(Kernel):
    """`own` gives the natural value, and `rule` the new one. The parents are those of both, with
    `own`'s first."""

    kind = "shift"

    own: Kernel
    rule: Equation

    @classmethod
    def of(cls, own: Kernel, rule: Kernel) -> "Shift":
        assert isinstance(rule, Equation)
        taken = {own.node.name, *(parent.name for parent in own.parents)}
        others = (parent for parent in rule.parents if parent.name not in taken)
        return cls(own.node, (*own.parents, *others), own, rule)

    def moves(self, kernel: Kernel) -> bool:
        """Whether this kernel is another fit of the one that is shifted."""
        return kernel.kind == self.own.kind and kernel.parents == self.own.parents

    @property
    def formula(self) -> str:
        return self.rule.formula

    def _own_parents(self, parents: Columns) -> Columns:
        return parents[: len(self.own.parents)]

    def _rule_parents(self, natural: Values, parents: Columns) -> Columns:
        columns = {p.name: column for p, column in zip(self.parents, parents, strict=True)}
        return [columns.get(parent.name, natural) for parent in self.rule.parents]

    def sample(self, parents: Columns, rows: int, rng: Generator) -> Values:
        natural = self.own.sample(self._own_parents(parents), rows, rng)
        return self.rule.sample(self._rule_parents(natural, parents), rows, rng)

    @cached_property
    def has_density(self) -> bool:
        undone = self.rule.is_affine and not self.rule.noise_size
        return self.own.has_density and (self.rule.has_density if self.node.discrete else undone)

    def log_prob(self, values: Values, parents: Columns) -> Floats:
        rows, own = len(values), self._own_parents(parents)
        if not self.has_density:
            raise InputError(
                f"{self.node.name!r} cannot be both given and shifted by {self.formula}. Give it "
                "as a range, or shift it by a sum or a multiple."
            )
        if self.node.discrete:
            moved = [
                self.rule.log_prob(values, self._rule_parents(np.full(rows, k), parents))
                for k in range(len(self.node.states))
            ]
            return np.asarray(logsumexp(state_logs(self.own, own, rows) + np.transpose(moved), 1))
        start, end = (
            self.rule.apply(np.empty((rows, 0)), self._rule_parents(np.full(rows, at), parents))
            for at in (self.node.natural(0.0), self.node.natural(1.0))
        )
        natural = self.node.natural((values - start) / (end - start))
        return np.asarray(
            self.own.log_prob(natural, own) - np.log(abs(end - start) / self.node.scale)
        )

    @property
    def is_affine(self) -> bool:
        return self.own.is_affine and self.rule.is_affine

    @property
    def is_linear(self) -> bool:
        return self.own.is_linear and self.rule.is_affine

    def affine(self, parents: Columns, rows: int) -> Affine:
        own = self.own.affine(self._own_parents(parents), rows)
        rule = self.rule.affine(self._rule_parents(np.zeros(rows), parents), rows)
        read = [parent.name for parent in self.rule.parents if parent.continuous]
        by_name = dict(zip(read, rule.slopes.T, strict=True))
        factor, numeric = by_name[self.node.name], [p for p in self.parents if p.continuous]
        slopes = np.zeros((rows, len(numeric)))
        slopes[:, : own.slopes.shape[1]] = factor[:, None] * own.slopes
        for at, parent in enumerate(numeric):
            slopes[:, at] += by_name.get(parent.name, 0.0)
        spread = np.hypot(factor * own.spread, rule.spread)
        return Affine(rule.intercept + factor * own.intercept, slopes, spread)

    @property
    def has_posterior(self) -> bool:
        return self.own.has_posterior

    def redrawn(self, rng: Generator) -> Self:
        return replace(self, own=self.own.redrawn(rng))

    @property
    def caveat(self) -> str | None:
        return self.own.caveat

    @property
    def has_unseen(self) -> bool:
        return self.own.has_unseen

    @property
    def has_prior(self) -> bool:
        return self.own.has_prior

    def unseen(self, parents: Columns, rows: int) -> Flags:
        return self.own.unseen(self._own_parents(parents), rows)

    def __str__(self) -> str:
        return f"{self.own}\nThen {self.rule}"
