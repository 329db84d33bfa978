"""A causal model: one kernel for each node of a DAG."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.graph.graph import Graph
from latentia.models import interventions
from latentia.models.fit_record import Record
from latentia.models.inference import likelihood_weighting
from latentia.models.inference.problem import Evidence, Kernels, Part
from latentia.models.interventions import Actions, Fixed
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.variable import Variable
from latentia.runtime.errors import InputError, check_count
from latentia.runtime.files import PathLike
from latentia.runtime.names import Names, as_names
from latentia.runtime.results import Result, plain
from latentia.runtime.wording import counted, listed, wrapped

if TYPE_CHECKING:
    import pandas as pd

MAX_PRINTED_KERNELS = 50
REMEMBERED_PLANS = 1024


class Model(Result):
    """The product of `kernels`. It comes from `lt.fit`, `lt.read_model` or `Model.parse`.

    `record` tells how the model was fitted, and is None for a model that was stated.
    """

    def __init__(
        self, kernels: Iterable[Kernel], *, hidden: Names = (), record: Record | None = None
    ) -> None:
        self.kernels: Kernels = MappingProxyType(_by_node(kernels))
        self.record = record
        self.graph = _graph(self.kernels, as_names(hidden))
        self.hidden = self.graph.hidden
        self.order = self.graph.topological_order()
        self._plans: dict[Hashable, Any] = {}

    @classmethod
    def parse(cls, equations: str, *, hidden: Names = ()) -> "Model":
        """A structural causal model from equations: `"X = normal(); Y = 2 * X + normal(0, 3)"`."""
        from latentia.models.equations.system import system

        return cls(system(equations), hidden=hidden)

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        return {name: kernel.node for name, kernel in self.kernels.items()}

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
    ) -> Any:
        """The distribution of `targets` after the interventions `do`, where `given` is then seen.

        Discrete targets give a `Distribution`, which reads as `{state: probability}`; numbers and
        arrays give an `Estimate`; and what the data do not settle gives `Undetermined`.
        `interval=0.95` adds the doubt that a sample of this size leaves. `method` is "exact",
        "sampling" (with `draws` and `seed`), or "auto" for exact wherever it applies.
        """
        from latentia.models.inference.dispatch import SolverOptions
        from latentia.models.queries.query import query

        return query(
            self, targets, given, do, interval, SolverOptions(method, draws, seed).checked()
        )

    def most_probable(self, given: Evidence = None, do: Actions = None) -> Any:
        """The most probable explanation: the likeliest joint values of all other nodes."""
        from latentia.models.queries.query import most_probable

        return most_probable(self, given, do)

    def counterfactual(
        self,
        targets: Names,
        given: Evidence = None,
        do: Actions = None,
        *,
        mechanism: str | Mapping[Any, str] | None = None,
        interval: float | bool | None = None,
        method: str = "auto",
        draws: int | None = None,
        seed: int = 0,
    ) -> Any:
        """What `targets` would have been under `do`, in a case where `given` really happened.

        A table does not fix this, so discrete nodes without an equation need a `mechanism`:
        "monotone" or "gumbel", for all of them or by node. The other options are as in `query`.
        """
        from latentia.models.inference.dispatch import SolverOptions
        from latentia.models.queries.counterfactuals import counterfactual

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
        from latentia.models.io import bif, native

        write = bif.write_bif if Path(path).suffix.lower() == ".bif" else native.save
        write(self, path)

    def encode(self, given: Evidence) -> dict[str, Any]:
        """Evidence as it is stored."""
        if given is not None and not hasattr(given, "items"):
            raise InputError('`given` maps nodes to their values, as in given={"X": 1}.')
        pairs = () if given is None else given.items()
        return {str(n): interventions.variable(self.kernels, n).encode(v) for n, v in pairs}

    def changes(self, do: Actions) -> Kernels:
        """The kernels that `do` puts in place of the model's own."""
        changes = interventions.replacements(self.kernels, do)
        if any(kernel.parents for kernel in changes.values()):
            _graph({**self.kernels, **changes}, ())
        for node in changes:
            if self.record and node in self.hidden:
                raise InputError(
                    f"{node!r} was never measured, so its values have no known meaning and cannot "
                    "be set. Intervene on a measured node."
                )
        return changes

    @cached_property
    def held(self) -> Kernels:
        """The kernels that hold their node at one value."""
        return {node: kernel for node, kernel in self.kernels.items() if type(kernel) is Fixed}

    @cached_property
    def caveats(self) -> Mapping[str, str]:
        return {node: text for node, kernel in self.kernels.items() if (text := kernel.caveat)}

    def remembered(self, form: Hashable, plan: Callable[[], Any]) -> Any:
        """The plan for a question of this form, made on its first use."""
        if (found := self._plans.get(form)) is None:
            if len(self._plans) >= REMEMBERED_PLANS:
                self._plans.clear()
            found = self._plans[form] = plan()
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (list(self.kernels.values()), self.hidden, self.record)

    def to_dict(self) -> dict[str, Any]:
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


def _by_node(kernels: Iterable[Kernel]) -> dict[str, Kernel]:
    found: dict[str, Kernel] = {}
    for kernel in kernels:
        if found.setdefault(kernel.node.name, kernel) is not kernel:
            raise InputError(f"{kernel.node.name!r} has two kernels. Keep one of them.")
    if not found:
        raise InputError("A model needs at least one node.")
    for kernel in found.values():
        interventions.check_fits(found, kernel.node, kernel)
    return found


def _graph(kernels: Kernels, hidden: tuple[str, ...]) -> Graph:
    edges = [(p.name, "-->", node) for node, kernel in kernels.items() for p in kernel.parents]
    graph = Graph(edges, nodes=list(kernels), kind="dag", hidden=hidden)
    graph.topological_order()
    return graph
