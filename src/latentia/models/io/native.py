"""Our own file for models: versioned JSON, described in docs/saved-files.md."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from itertools import chain
from typing import Any, TypeVar

from latentia.models.equations.kernel import Equation
from latentia.models.fit_record import ALTERNATIVES, Record
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.linear_gaussian import GaussianKernel
from latentia.models.kernels.logistic import LogisticKernel
from latentia.models.kernels.variable import Variable
from latentia.models.network import BayesianNetwork
from latentia.runtime.documents import Format, Stored, built
from latentia.runtime.errors import InputError

FORMAT = Format("latentia-model", "a model")

Network = TypeVar("Network", bound=BayesianNetwork)

_BUILT_IN: tuple[type[Kernel], ...] = (TableKernel, GaussianKernel, LogisticKernel, Equation, Fixed)


def to_document(model: BayesianNetwork) -> dict[str, Any]:
    document = {
        **FORMAT.heading,
        "variables": [asdict(variable) for variable in model.variables.values()],
        "hidden": sorted(model.hidden),
        "kernels": _stored(model.kernels.values()),
        "record": None,
    }
    if record := model.record:
        kept = {f.name: getattr(record, f.name) for f in fields(record) if f.repr}
        document["record"] = kept | {"em": record.em and asdict(record.em)}
        for name in ALTERNATIVES:
            document[name] = [_stored(kernels.values()) for kernels in getattr(record, name)]
    return document


def _stored(kernels: Iterable[Kernel]) -> list[dict[str, Any]]:
    return [
        {
            "node": kernel.node.name,
            "parents": [parent.name for parent in kernel.parents],
            "kind": kernel.kind,
            "fields": kernel.stored(),
        }
        for kernel in kernels
    ]


def from_document(
    cls: type[Network], document: Stored, source: object, kinds: Iterable[type[Kernel]] = ()
) -> Network:
    """The model in a parsed file. `kinds` are further classes of kernel that it may hold."""
    with FORMAT.loading(document, source) as stored:
        return _model(cls, stored, {kind.kind: kind for kind in (*_BUILT_IN, *kinds)})


def _model(cls: type[Network], document: Stored, kinds: Mapping[str, type[Kernel]]) -> Network:
    variables = {stored["name"]: read_variable(stored) for stored in document["variables"]}

    def kernels(entries: Iterable[dict[str, Any]]) -> dict[str, Kernel]:
        return {entry["node"]: _kernel(entry, variables, kinds) for entry in entries}

    own, record = kernels(document["kernels"]), None
    if stored := document["record"]:
        others = {name: tuple(map(kernels, document[name])) for name in ALTERNATIVES}
        record = built(Record, stored, **others)
        for alternative in chain(*others.values()):
            for node in alternative.keys() & record.fitted:
                if _form(alternative[node]) != _form(own[node]):
                    raise ValueError(f"another fit of {node!r} has another form than the model's")
    model = cls(own.values(), hidden=document["hidden"], record=record)
    # Printing reads most fields, so a damaged one fails here and not in a later answer.
    str(model)
    return model


def _form(kernel: Kernel) -> tuple[str, tuple[Variable, ...]]:
    return kernel.kind, kernel.parents


def read_variable(stored: dict[str, Any]) -> Variable:
    v = built(Variable, stored)
    if (
        (v.states and v.shape)
        or min(v.shape, default=1) < 1
        or len(v.seen) not in (0, 2)
        or v.scale <= 0
    ):
        raise ValueError(f"the variable {v.name!r} is not well formed")
    return v


def _kernel(
    entry: dict[str, Any], variables: Mapping[str, Variable], kinds: Mapping[str, type[Kernel]]
) -> Kernel:
    if entry["kind"] not in kinds:
        raise InputError(
            f"{entry['node']!r} has a kernel of the unknown kind {entry['kind']!r}. Upgrade "
            "latentia, or pass the kernel's class in `kinds`."
        )
    cls, node = kinds[entry["kind"]], variables[entry["node"]]
    parents = tuple(variables[name] for name in entry["parents"])
    if cls in _BUILT_IN:
        return built(cls, entry["fields"], node=node, parents=parents)
    return cls(node, parents, **entry["fields"])
