"""A causal model: one kernel for each node of a DAG."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.models.equations.system import system
from latentia.models.fit_record import Record
from latentia.models.inference import likelihood_weighting
from latentia.models.inference.dispatch import SolverOptions
from latentia.models.inference.problem import Evidence, Part
from latentia.models.interventions import Actions
from latentia.models.io import bif, native
from latentia.models.kernels.base import Kernel
from latentia.models.network import BayesianNetwork
from latentia.models.queries.counterfactuals import counterfactual
from latentia.models.queries.query import most_probable, query
from latentia.models.queries.result import Distribution, Estimate, Explanation, Undetermined
from latentia.runtime.documents import write_document
from latentia.runtime.errors import check_count
from latentia.runtime.files import PathLike, write_text
from latentia.runtime.names import ByName, Names
from latentia.runtime.results import Document, Result, plain
from latentia.runtime.wording import counted, listed, wrapped

if TYPE_CHECKING:
    import pandas as pd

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
        given: Evidence = None,
        do: Actions = None,
        *,
        interval: float | bool | None = None,
        method: str = "auto",
        draws: int | None = None,
        seed: int = 0,
    ) -> Distribution | Estimate | Undetermined:
        """The distribution of `targets` after the interventions `do`, where `given` is then seen.

        Args:
            targets: The nodes to ask about.
            given: The values that are seen, by node.
            do: The interventions, as in `intervene`.
            interval: A level such as 0.95, to add the doubt that a sample of this size leaves.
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

    def most_probable(
        self, given: Evidence = None, do: Actions = None
    ) -> Explanation | Undetermined:
        """The most probable explanation: the likeliest joint values of all other nodes."""
        return most_probable(self, given, do)

    def counterfactual(
        self,
        targets: Names,
        given: Evidence = None,
        do: Actions = None,
        *,
        mechanism: str | ByName[str] | None = None,
        interval: float | bool | None = None,
        method: str = "auto",
        draws: int | None = None,
        seed: int = 0,
    ) -> Distribution | Estimate | Undetermined:
        """What `targets` would have been under `do`, in a case where `given` really happened.

        Args:
            targets: The nodes to ask about.
            given: The values that are seen, by node.
            do: The interventions, as in `intervene`.
            mechanism: A table fixes no counterfactual, so discrete nodes without an equation need
                "monotone" or "gumbel", for all of them or by node.
            interval: A level such as 0.95, to add the doubt that a sample of this size leaves.
            method: "exact", "sampling", or "auto" for exact wherever it applies.
            draws: The number of samples, where the answer is not exact.
            seed: The seed of everything random.

        Returns:
            For discrete targets a `Distribution`, which reads as `{state: probability}`; for
            numbers and arrays an `Estimate`; and `Undetermined` where the data do not settle it.

        Examples:
            >>> model = lt.Model.parse("X = normal(); Y = 2 * X + normal()")
            >>> round(model.counterfactual("Y", {"X": 0, "Y": 1}, do={"X": 1}).mean, 6)
            3.0
        """
        settings = SolverOptions(method, draws, seed).checked()
        return counterfactual(self, targets, given, do, mechanism, interval, settings)

    def intervene(self, do: Actions) -> "Model":
        """A new model in which the nodes of `do` have new kernels.

        For a node, give a value, `{state: probability}`, a policy such as
        `lambda age: "drug" if age == "old" else "none"`, or a kernel. Or give equations as text.
        """
        changes = self.changes(do)
        record = self.record
        if record:
            record = replace(record, fitted=tuple(n for n in record.fitted if n not in changes))
        return Model({**self.kernels, **changes}.values(), hidden=self.hidden, record=record)

    def sample(
        self, rows: int = 1000, seed: int = 0, *, do: Actions = None, given: Evidence = None
    ) -> "pd.DataFrame":
        """Rows of all nodes. With `given` they are resampled by weight, so some may repeat."""
        check_count("rows", rows)
        check_count("seed", seed)
        model, known = self.intervene(do) if do else self, self.encode(given)
        rng = np.random.default_rng(seed)
        if known:
            part = Part(model.order, tuple(n for n in model.order if n not in known), model.order)
            values = likelihood_weighting.resample(model.kernels, known, part, rows, rng)
        else:
            values = likelihood_weighting.draw(model.kernels, model.order, rows, rng)
        return likelihood_weighting.as_frame(list(model.variables.values()), values)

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
