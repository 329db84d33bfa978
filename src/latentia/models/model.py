"""A causal model: one kernel for each node of a DAG."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.models.equations.shift import Shift
from latentia.models.equations.system import system
from latentia.models.fit_record import ALTERNATIVES, Record
from latentia.models.inference import likelihood_weighting
from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.problem import Evidence, Part
from latentia.models.interventions import Actions, applied
from latentia.models.io import bif, native
from latentia.models.kernels.base import Kernel
from latentia.models.network import BayesianNetwork
from latentia.models.queries.contrasts import contrast
from latentia.models.queries.counterfactuals import counterfactual
from latentia.models.queries.query import most_probable, query
from latentia.models.queries.result import (
    ContrastAnswer,
    Distribution,
    Estimate,
    Explanation,
    Undetermined,
)
from latentia.runtime.documents import write_document
from latentia.runtime.errors import check_count
from latentia.runtime.files import PathLike, write_text
from latentia.runtime.names import ByName, Name, Names
from latentia.runtime.results import Document, Result, plain
from latentia.runtime.wording import counted, listed, wrapped

if TYPE_CHECKING:
    import pandas as pd

    from latentia.data.api import Data
    from latentia.models.attribution.checking import KernelCheck
    from latentia.models.attribution.results import ArrowStrengths, RootCauses
    from latentia.models.queries.rowwise import RowCounterfactuals

MAX_PRINTED_KERNELS = 50


class Model(BayesianNetwork, Result):
    """The product of `kernels`. It comes from `lt.fit`, `lt.read_model` or `Model.parse`.

    `record` tells how the model was fitted, and is None for a model that was stated.
    """

    @classmethod
    def parse(cls, equations: str, *, hidden: Names = ()) -> "Model":
        """A structural causal model from equations: `"X = normal(); Y = 2 * X + normal(0, 3)"`."""
        return cls(system(equations), hidden=hidden)

    def query(
        self,
        targets: Names,
        given: Evidence | str = None,
        do: Actions = None,
        *,
        interval: float | bool | None = None,
        method: str = "auto",
        draws: int | None = None,
        seed: int = 0,
    ) -> Distribution | Estimate | Undetermined:
        """The distribution of `targets` after the interventions `do`, where `given` is then seen.

        Args:
            targets: The nodes to ask about, or a condition such as "bwt < 2500".
            given: The values that are seen, by node. A value may be a range, as in
                `{"bwt": "< 2500"}`, or all of it a condition, as in "20 <= age < 30".
            do: The interventions, as in `intervene`.
            interval: The level of the interval, or False for none. A fitted model has 0.95.
            method: "exact", "sampling", or "auto" for exact wherever it applies.
            draws: The number of samples, where the answer is not exact.
            seed: The seed of everything random.

        Returns:
            For discrete targets a `Distribution`, which reads as `{state: probability}`; for
            numbers and arrays an `Estimate`; and `Undetermined` where the data do not settle it.

        Examples:
            >>> model = lt.Model.parse("X = normal(); Y = 2 * X + normal()")
            >>> model.query("Y", do={"X": 1}).mean
            2.0
        """
        return query(
            self, targets, given, do, interval, SolverOptions(method, draws, seed).checked()
        )

    def contrast(
        self,
        target: Name,
        do: Actions,
        versus: Actions = None,
        given: Evidence | str = None,
        *,
        interval: float | bool | None = None,
        method: str = "auto",
        draws: int | None = None,
        seed: int = 0,
    ) -> ContrastAnswer | Undetermined:
        """How much `target` differs between two interventions.

        Args:
            target: A node, or a condition such as "bwt < 2500".
            do: The interventions, as in `intervene`.
            versus: Those to compare with. By default there are none, and things run their course.
            given: What is seen under both, as in `query`.
            interval: The level of the interval, or False for none. A fitted model has 0.95.
            method: "exact", "sampling", or "auto" for exact wherever it applies.
            draws: The number of samples, where the answer is not exact.
            seed: The seed of everything random.

        Returns:
            The difference as `estimate`, with its `interval`, by state for a discrete target; or
            `Undetermined` where the data do not settle it.

        Examples:
            >>> model = lt.Model.parse("X = normal(); Y = 2 * X + normal()")
            >>> model.contrast("Y", do={"X": 3}, versus={"X": 1}).estimate
            4.0
        """
        settings = SolverOptions(method, draws, seed).checked()
        return contrast(self, target, do, versus, given, interval, settings)

    def most_probable(
        self, given: Evidence | str = None, do: Actions = None
    ) -> Explanation | Undetermined:
        """The most probable explanation: the likeliest joint values of all other nodes."""
        return most_probable(self, given, do)

    def counterfactual(
        self,
        targets: Names,
        given: "Evidence | str | Data" = None,
        do: Actions = None,
        *,
        mechanism: str | ByName[str] | None = None,
        interval: float | bool | None = None,
        method: str = "auto",
        draws: int | None = None,
        seed: int = 0,
    ) -> "Distribution | Estimate | RowCounterfactuals | Undetermined":
        """What `targets` would have been under `do`, in a case where `given` really happened.

        Args:
            targets: The nodes to ask about.
            given: What is seen, as in `query`; or a frame's row, or a whole frame or `Path` to a
                table, whose other columns are ignored.
            do: The interventions, as in `intervene`.
            mechanism: A table fixes no counterfactual, so discrete nodes without an equation need
                "monotone" or "gumbel", for all of them or by node.
            interval: The level of the interval, or False for none. A fitted model has 0.95.
            method: "exact", "sampling", or "auto" for exact wherever it applies.
            draws: The number of samples, where the answer is not exact.
            seed: The seed of everything random.

        Returns:
            For discrete targets a `Distribution`, which reads as `{state: probability}`; for
            numbers and arrays an `Estimate`; and `Undetermined` where the data do not settle it.
            For a table, `to_frame()` of the result has the answer for each row.

        Examples:
            >>> model = lt.Model.parse("X = normal(); Y = 2 * X + normal()")
            >>> round(model.counterfactual("Y", {"X": 0, "Y": 1}, do={"X": 1}).mean, 6)
            3.0
        """
        settings = SolverOptions(method, draws, seed).checked()
        if given is not None and not isinstance(given, str | Mapping):
            from latentia.models.queries import cases, rowwise

            if cases.is_table(given):
                return rowwise.counterfactual_rows(
                    self, targets, given, do, mechanism, interval, settings
                )
            given = cases.read_row(self.measured, given)
        return counterfactual(self, targets, given, do, mechanism, interval, settings)

    def explain(
        self,
        row: "ByName[object] | Data",
        target: Name,
        *,
        mechanism: str | ByName[str] | None = None,
        interval: float | bool | None = None,
        draws: int | None = None,
        seed: int = 0,
    ) -> "RootCauses | Undetermined":
        """Why `target` has its value in this row: the part of each node's own noise.

        Args:
            row: The values by node, a frame's row, or a table of one row. Other columns are
                ignored, and blanks are inferred.
            target: The node whose value is to be explained.
            mechanism: For discrete nodes without an equation, "monotone" or "gumbel". By default
                the first where the states are two or ordered, and otherwise the second.
            interval: The level of the intervals, or False for none. A fitted model has 0.95.
            draws: The number of simulated cases.
            seed: The seed of everything random.

        Returns:
            `{node: contribution}`, the largest first. They are Shapley values in the target's
            units, and sum to its gap from what was expected.

        Examples:
            >>> model = lt.Model.parse("X = normal(); M = X + normal(); Y = 2 * M + normal()")
            >>> found = model.explain({"X": 0, "M": 5, "Y": 10}, "Y")
            >>> found.root_cause, round(found["M"])
            ('M', 10)
        """
        from latentia.models.attribution.outlier import explain

        settings = SolverOptions("auto", draws, seed).checked()
        return explain(self, row, target, mechanism, interval, settings)

    def strengths(
        self,
        targets: Names | None = None,
        *,
        interval: float | bool | None = None,
        draws: int | None = None,
        seed: int = 0,
    ) -> "ArrowStrengths | Undetermined":
        """How much of its child's variance each arrow carries.

        Args:
            targets: Only the arrows into these nodes.
            interval: The level of the intervals, or False for none. A fitted model has 0.95.
            draws: The number of simulated cases.
            seed: The seed of everything random.

        Returns:
            `{(parent, child): strength}`, the largest first.

        Examples:
            >>> model = lt.Model.parse("X = normal(); Y = 2 * X + normal()")
            >>> round(model.strengths()["X", "Y"], 1)
            0.8
        """
        from latentia.models.attribution.strengths import strengths

        return strengths(self, targets, interval, SolverOptions("auto", draws, seed).checked())

    def check(self, data: "Data", *, alpha: float = 0.05, seed: int = 0) -> "KernelCheck":
        """Whether each kernel has the mean, the spread and the noise that these rows show.

        Args:
            data: The fitted table or, for a sterner test, new rows. Other columns are ignored.
            alpha: The chance of any false alarm.
            seed: The seed of everything random.

        Returns:
            `{node: fit}`, with the nodes that do not fit in `faulty`.

        Examples:
            >>> data = lt.Model.parse("X = normal(); Y = X**2 + normal()").sample(500)
            >>> lt.fit("X --> Y", data, kernels="linear").check(data).faulty
            ('Y',)
        """
        from latentia.models.attribution.checking import check_kernels

        return check_kernels(self, data, alpha, seed)

    def intervene(self, do: Actions) -> "Model":
        """A new model in which the nodes of `do` have new kernels.

        For a node, give a value, `{state: probability}`, a policy such as
        `lambda age: "drug" if age == "old" else "none"`, or a kernel. Or give equations as text.
        One that names its own node shifts it: "weight = weight + 10".
        """
        changes = self.changes(do)
        record = self.record
        if record:
            shifts = {n: change for n, change in changes.items() if isinstance(change, Shift)}
            others: dict[str, Any] = {
                name: tuple(
                    applied(each, {n: s for n, s in shifts.items() if n in each})
                    for each in getattr(record, name)
                )
                for name in ALTERNATIVES
            }
            fitted = tuple(n for n in record.fitted if n not in changes or n in shifts)
            record = replace(record, fitted=fitted, **others)
        return Model({**self.kernels, **changes}.values(), hidden=self.hidden, record=record)

    def sample(
        self, rows: int = 1000, seed: int = 0, *, do: Actions = None, given: Evidence | str = None
    ) -> "pd.DataFrame":
        """Rows of all nodes. With `given` they are resampled by weight, so some may repeat."""
        check_count("rows", rows)
        check_count("seed", seed)
        own = self.intervene(do) if do else self
        model, given = own.with_conditions((), given)
        known, rng = model.encode(given), np.random.default_rng(seed)
        if known:
            part = Part(model.order, tuple(n for n in model.order if n not in known), model.order)
            values = likelihood_weighting.resample(model.kernels, known, part, rows, rng)
        else:
            values = likelihood_weighting.draw(model.kernels, model.order, rows, rng)
        return likelihood_weighting.as_frame(list(own.variables.values()), values)

    def save(self, path: PathLike) -> None:
        """Write BIF if the name ends in .bif, and otherwise our own JSON, which holds any model."""
        if Path(path).suffix.lower() == ".bif":
            write_text(path, bif.bif_text(self))
        else:
            write_document(path, native.to_document(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (list(self.kernels.values()), self.hidden, self.record)

    def to_dict(self) -> Document:
        """A summary for programs. `save` writes the form that loads again."""
        kernels = {
            node: {
                "kind": kernel.kind,
                "states": list(kernel.node.states),
                "parents": [parent.name for parent in kernel.parents],
                "probabilities": plain(getattr(kernel, "probabilities", None)),
                "text": str(kernel),
            }
            for node, kernel in self.kernels.items()
        }
        return {"graph": self.graph.to_dict(), "kernels": kernels, **plain(self.record or {})}

    def __str__(self) -> str:
        nodes, edges = counted(len(self.order), "node"), counted(len(self.graph.edges), "edge")
        head = f"A causal model with {nodes} and {edges}"
        remarks: list[str] = []
        if record := self.record:
            head += f", fitted to {counted(record.rows, 'row')}"
            if record.log_likelihood is not None:
                head += f" (log-likelihood {record.log_likelihood:,.2f})"
            remarks = [*record.notes, *(f"Assumed: {text}" for text in record.assumptions)]
        head += f". Hidden: {listed(sorted(self.hidden))}." if self.hidden else "."
        blocks = [str(self.kernels[node]) for node in self.order[:MAX_PRINTED_KERNELS]]
        if (more := len(self.order) - MAX_PRINTED_KERNELS) > 0:
            blocks.append(f"... and {more:,} more, which model.kernels holds by name.")
        body = ("\n\n" if any("\n" in block for block in blocks) else "\n").join(blocks)
        tail = "\n".join(wrapped(remark) for remark in remarks)
        return "\n\n".join(filter(None, [wrapped(head), body, tail]))


def _rebuilt(kernels: list[Kernel], hidden: Names, record: Record | None) -> Model:
    return Model(kernels, hidden=hidden, record=record)
