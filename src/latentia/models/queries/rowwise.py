"""The counterfactual of every row of a table."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.models.equations.shift import Shift
from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.likelihood_weighting import LEAST_EFFECTIVE_DRAWS, own_stream
from latentia.models.inference.problem import Kernels, Solution, needed
from latentia.models.interventions import Actions
from latentia.models.kernels.base import Columns, Kernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Values
from latentia.models.network import BayesianNetwork
from latentia.models.queries import counterfactuals, query
from latentia.models.queries.cases import CaseColumns, completions, read_cases
from latentia.models.queries.deferred import Deferred
from latentia.models.queries.result import Answer, Undetermined, interval_text, spelled
from latentia.models.queries.uncertainty import UNDETERMINED
from latentia.runtime.arrays import Flags, Floats
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names, as_names
from latentia.runtime.progress import Task
from latentia.runtime.results import Document, plain
from latentia.runtime.wording import counted, figure, listed

if TYPE_CHECKING:
    import pandas as pd

# Draws for each row, where its noise or its blanks leave room. A short table gets more.
_DRAWS, _DRAWS_IF_BLANK, _DRAWS_IN_ALL = 100, 1000, 20_000
_BATCH = 200_000
_POSTERIOR_DRAWS = 60


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RowCounterfactuals(Answer):
    """What the target would have been in each row, as `to_frame()` gives it.

    `mean` is the average over the rows, and `interval` its interval; for a discrete target both are
    by state. `observed` is the average that the rows really have, if none is blank.
    """

    rows: int
    mean: Any
    observed: Any
    interval: Deferred[Any] = field(default=Deferred(None))
    _labels: tuple[Any, ...] = ()
    _values: Floats = field(default_factory=lambda: np.empty(0))
    _ends: Deferred[Floats | None] = field(default=Deferred(None))
    _index: Any = None

    def to_frame(self) -> "pd.DataFrame":
        """A row for each row: "estimate", "low" and "high". A discrete target has the probability
        of each state under its name, and the ends under "<state> low" and "<state> high"."""
        import pandas as pd

        columns = {}
        for k, label in enumerate(self._labels or ["estimate"]):
            columns[label] = self._values[:, k]
            for name, end in zip(
                ("low", "high"), () if self._ends is None else self._ends, strict=False
            ):
                columns[f"{label} {name}" if self._labels else name] = end[:, k]
        return pd.DataFrame(columns, index=self._index)

    def to_dict(self) -> Document:
        return super().to_dict() | {"by_row": plain(self.to_frame().to_dict("list"))}

    def __str__(self) -> str:
        def line(mean: float, ends: Any, observed: float | None) -> str:
            limits = f" {interval_text(self.level, *(figure(e, 4) for e in ends))}" if ends else ""
            real = "" if observed is None else f", against {figure(observed, 4)} in fact"
            return f"{figure(mean, 4)}{limits}{real}"

        head = f"{self.targets[0]} had {spelled(self.do)}, in each of {counted(self.rows, 'row')}"
        if self._labels:
            ends, observed = self.interval or {}, self.observed or {}
            lines = [
                f"  share of {state}: {line(share, ends.get(state), observed.get(state))}"
                for state, share in self.mean.items()
            ]
        else:
            lines = [f"  mean {line(self.mean, self.interval, self.observed)}"]
        return self._with_remarks("\n".join([head, *lines]))


def counterfactual_rows(
    model: BayesianNetwork,
    targets: Names,
    data: Any,
    do: Actions,
    mechanism: counterfactuals.Choice,
    interval: Any,
    settings: SolverOptions,
) -> RowCounterfactuals | Undetermined:
    targets = as_names(targets)
    measured = model.measured
    model, _ = model.with_conditions(targets, None)
    asked, changes = query.read_targets(model, targets), model.changes(do)
    node, cases = model.kernels[asked[0]].node, read_cases(measured, data)
    worlds = _RowWorlds(model.kernels, node.name, changes, cases, mechanism)
    if asked[1:] or any(model.kernels[name].node.shape for name in worlds.order):
        raise InputError(
            "A table of cases takes one target, and no node that holds arrays. Ask about each "
            "target, or each case, in turn."
        )
    if settings.method == "exact":
        raise InputError('A table of cases is not solved by method="exact". Leave that out.')
    posed = query.Posed(asked, {}, changes, worlds.order, worlds.solve)
    question = query.describe(model, posed)
    question["assumptions"] += worlds.assumptions()
    own = question["notes"]
    question |= {"counterfactual": True, "notes": own.then(lambda n: (*worlds.notes(), *n))}
    found = query.work(
        model, worlds.solve, worlds.order, question, interval, settings, count=_POSTERIOR_DRAWS
    )
    if found.doubt.reason:
        return Undetermined(**found.fields, reason=found.doubt.reason)

    def natural(values: Floats) -> Floats:
        shaped = values.reshape(*values.shape[:-1], cases.rows + 1, -1)
        shaped = np.asarray(shaped.clip(0, 1) if node.discrete else node.natural(shaped))
        return np.where(np.append(worlds.unsettled, False)[:, None], np.nan, shaped)

    def average(values: Any) -> Any:
        return query.by_state([node], values) if node.discrete else values[0]

    values, seen = natural(found.solution.values), cases.columns.get(node.name)
    observed = None
    if seen is not None and not cases.blank(node.name).any():
        shares = (
            np.bincount(seen, minlength=len(node.states)) / cases.rows if node.discrete else None
        )
        observed = average([float(seen.mean())] if shares is None else shares.tolist())
    index = getattr(data, "index", None)
    return RowCounterfactuals(
        **found.fields,
        rows=cases.rows,
        mean=average(values[-1].tolist()),
        observed=observed,
        interval=found.limits(lambda ends: average([*map(tuple, natural(ends)[:, -1].T.tolist())])),
        _labels=node.states,
        _values=values[:-1],
        _ends=found.limits(lambda ends: natural(ends)[:, :-1]),
        _index=index if isinstance(index, Sized) and len(index) == cases.rows else None,
    )


class _RowWorlds:
    """Abduction, action and prediction for many rows at once."""

    def __init__(
        self,
        kernels: Kernels,
        target: str,
        changes: Kernels,
        cases: CaseColumns,
        mechanism: counterfactuals.Choice,
    ) -> None:
        self._kernels, self._target, self._changes, self._cases = kernels, target, changes, cases
        self._chosen = counterfactuals.choices(kernels, mechanism)
        after = {**kernels, **changes}
        self._moved: list[str] = []
        for node in needed(after, [target]):
            if node in changes or any(parent.name in self._moved for parent in after[node].parents):
                self._moved.append(node)
        self._rerun = [
            node
            for node in self._moved
            if (node not in changes or isinstance(changes[node], Shift))
            and any(parent.name in self._moved for parent in kernels[node].parents)
        ]
        noisy = [node for node in self._rerun if not counterfactuals.is_noiseless(kernels[node])]
        counterfactuals.require_mechanisms(kernels, noisy, self._chosen)
        members = (
            m.name
            for n in self._moved
            for k in (kernels[n], after[n])
            for m in (k.node, *k.parents)
            if n in self._rerun or k is after[n]
        )
        self._read = list(dict.fromkeys([target, *members]))
        self._complete = cases.complete(self._read)
        # A blank is inferred from all that its row records.
        self.order = (
            self._read if self._complete.all() else needed(kernels, [*self._read, *cases.columns])
        )
        self.unsettled = np.zeros(cases.rows, bool)
        self._first = True

    def assumptions(self) -> tuple[str, ...]:
        mechanisms = (
            counterfactuals.as_mechanism(self._kernels[n], self._chosen)
            for n in self._rerun
            if not counterfactuals.is_noiseless(self._kernels[n])
        )
        return tuple(filter(None, (mechanism.assumption for mechanism in mechanisms)))

    def notes(self) -> list[str]:
        notes, cases = [], self._cases
        if blank := int((~self._complete).sum()):
            nodes = listed(node for node in self._read if cases.blank(node).any())
            notes.append(
                f"In {counted(blank, 'row')}, blanks in {nodes} are inferred from the other cells."
            )
        if count := int(self.unsettled.sum()):
            notes.append(
                f"{counted(count, 'row')} got no answer, and count in no average: their cells are "
                "too unlikely, or need a case that the fitted rows lack. Ask about one to see why."
            )
        return notes

    def solve(self, kernels: Kernels, settings: SolverOptions) -> Solution:
        """Each row's expectation and then their average, in standard units or by state."""
        cases, node = self._cases, kernels[self._target].node
        values, errors = np.zeros((2, cases.rows, len(node.states) or 1))
        with Task("Counterfactuals, rows", cases.rows) as task:
            for complete in (True, False):
                if not len(rows := np.flatnonzero(self._complete == complete)):
                    continue
                draws = self._draws(rows, complete, settings)
                for start in range(0, len(rows), step := max(_BATCH // draws, 1)):
                    at = rows[start : start + step]
                    seed = settings.seed + 2 * start
                    values[at], errors[at], poor = self._batch(
                        kernels, cases.take(at), draws, seed, complete
                    )
                    self.unsettled[at] |= poor & self._first
                    task.advance(len(at))
        self._first, kept = False, ~self.unsettled
        if not kept.any():
            raise InputError(
                "No row could be answered: their cells are too unlikely in this model, or need a "
                "case that its fitted rows lack. Ask about one row alone to see why."
            )
        error = np.linalg.norm(errors[kept], axis=0) / kept.sum()
        values = np.vstack([values, values[kept].mean(axis=0)]).ravel()
        return Solution("sampling", values, error=np.vstack([errors, error]).ravel())

    def _draws(self, rows: Values, complete: bool, settings: SolverOptions) -> int:
        if complete and self._is_certain(self._cases.take(rows)):
            return 1
        usual = max(_DRAWS if complete else _DRAWS_IF_BLANK, _DRAWS_IN_ALL // self._cases.rows)
        return settings.draws or usual

    def _is_certain(self, cases: CaseColumns) -> bool:
        """Whether each row tells its noise, and the action adds none."""
        rules = (getattr(change, "rule", change) for change in self._changes.values())
        if not all(type(rule) is Fixed or counterfactuals.is_noiseless(rule) for rule in rules):
            return False
        for node in self._rerun:
            if not counterfactuals.is_noiseless(kernel := self._kernels[node]):
                mechanism = counterfactuals.as_mechanism(kernel, self._chosen)
                parents = [cases.columns[parent.name] for parent in kernel.parents]
                a, b = (
                    mechanism.abduct(cases.columns[node], parents, own_stream(k, node))
                    for k in (0, 1)
                )
                if not np.allclose(a, b, rtol=0, atol=1e-9):
                    return False
        return True

    def _batch(
        self, kernels: Kernels, cases: CaseColumns, draws: int, seed: int, complete: bool
    ) -> tuple[Floats, Floats, Flags]:
        if complete:
            real = {node: cases.columns[node].repeat(draws) for node in self._read}
            weights = np.full((cases.rows, draws), 1 / draws)
        else:
            real, weights = completions(kernels, self.order, cases, draws, seed)
        weights = np.nan_to_num(weights)
        other, unseen = dict(real), np.zeros(weights.size, bool)
        for node in self._moved:
            rng, change = own_stream(seed, node), self._changes.get(node)
            if node in self._rerun:
                kernel = kernels[node]
                before, after = (_columns(kernel, world) for world in (real, other))
                mechanism = counterfactuals.as_mechanism(kernel, self._chosen)
                again = mechanism.apply(mechanism.abduct(real[node], before, rng), after)
                same = np.all([a == b for a, b in zip(before, after, strict=True)], axis=0)
                other[node] = np.where(same, real[node], again)
                if kernel.has_unseen and not kernel.has_prior:
                    unseen |= ~same & (
                        kernel.unseen(before, len(same)) | kernel.unseen(after, len(same))
                    )
            if change:
                rule = getattr(change, "rule", change)
                other[node] = rule.sample(_columns(rule, other), weights.size, rng)
        target, ends = kernels[self._target].node, other[self._target].reshape(weights.shape)
        outcomes = [ends == k for k in range(len(target.states))] or [target.standard(ends)]
        means = np.column_stack([(weights * outcome).sum(axis=1) for outcome in outcomes])
        errors = [
            np.linalg.norm(weights * (o - means[:, [k]]), axis=1) for k, o in enumerate(outcomes)
        ]
        squares = (weights**2).sum(axis=1)
        poor = (squares == 0) | (squares * min(LEAST_EFFECTIVE_DRAWS, draws / 2) > 1)
        poor |= (weights * unseen.reshape(weights.shape)).sum(axis=1) > UNDETERMINED
        return means, np.column_stack(errors), poor


def _columns(kernel: Kernel, world: Mapping[str, Values]) -> Columns:
    return [world[parent.name] for parent in kernel.parents]
