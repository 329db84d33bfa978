"""One kernel for each node of a DAG: what inference and the file formats work on."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

from latentia.graph.graph import Graph
from latentia.models import interventions
from latentia.models.equations.conditions import COMPARISON, as_condition, condition
from latentia.models.fit_record import Record
from latentia.models.inference.problem import Evidence, Kernels
from latentia.models.inference.shared_plan import SharedPlan
from latentia.models.interventions import Actions
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.variable import Variable
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names, as_names

REMEMBERED_PLANS = 1024


class BayesianNetwork:
    """The product of `kernels`. `record` tells how it was fitted, and is None if it was stated."""

    def __init__(
        self, kernels: Iterable[Kernel], *, hidden: Names = (), record: Record | None = None
    ) -> None:
        self.kernels: Kernels = MappingProxyType(_by_node(kernels))
        self.record = record
        self.graph = _graph(self.kernels, as_names(hidden))
        self.hidden = self.graph.hidden
        self.order = self.graph.topological_order()
        self._plans: dict[Hashable, Any] = {}

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        return {name: kernel.node for name, kernel in self.kernels.items()}

    @cached_property
    def measured(self) -> Mapping[str, Variable]:
        """The nodes whose values a table can give. Those of a fitted hidden node mean nothing."""
        return {n: v for n, v in self.variables.items() if not (self.record and n in self.hidden)}

    def encode(self, given: Evidence) -> dict[str, Any]:
        """Evidence as it is stored."""
        if given is not None and not hasattr(given, "items"):
            raise InputError(
                '`given` maps nodes to their values, as in given={"X": 1}, or is a '
                'condition, as in given="X < 1".'
            )
        pairs = () if given is None else given.items()
        return {str(n): interventions.variable(self.kernels, n).encode(v) for n, v in pairs}

    def with_conditions(
        self, targets: Names, given: Evidence | str
    ) -> "tuple[BayesianNetwork, Evidence]":
        """This network with a node for each condition that a question names, and the evidence
        with those that are given set to True."""
        if isinstance(given, str):
            texts, given = [given.strip()], {given.strip(): True}
        elif given is None or not hasattr(given, "items"):
            texts = []
        else:
            pairs = [self._condition_for(node, value) for node, value in given.items()]
            texts, given = [str(node) for node, _ in pairs], dict(pairs)
            texts = [text for text in texts if text not in self.kernels and COMPARISON.search(text)]
        texts += [t for t in as_names(targets) if t not in self.kernels and COMPARISON.search(t)]
        if not texts:
            return self, given

        def extended() -> BayesianNetwork:
            added = [condition(text, self.variables) for text in dict.fromkeys(texts)]
            kernels = [*self.kernels.values(), *added]
            return BayesianNetwork(kernels, hidden=self.hidden, record=self.record)

        return self.remembered(("conditions", *texts), extended), given

    def _condition_for(self, node: Any, value: Any) -> tuple[Any, Any]:
        text = node in self.kernels and as_condition(self.kernels[node].node, value)
        return (text, True) if text else (node, value)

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

    @cached_property
    def shared_plan(self) -> SharedPlan | None:
        return SharedPlan.of(self.kernels)

    def remembered(self, form: Hashable, plan: Callable[[], Any]) -> Any:
        """The plan for a question of this form, made on its first use."""
        if (found := self._plans.get(form)) is None:
            if len(self._plans) >= REMEMBERED_PLANS:
                self._plans.clear()
            found = self._plans[form] = plan()
        return found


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
