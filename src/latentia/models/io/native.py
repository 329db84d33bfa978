"""Our own file for models: versioned JSON, described in docs/saved-files.md."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from latentia.models.additive.base import AdditiveKernel
from latentia.models.additive.continuation_ratio import ContinuationRatioKernel
from latentia.models.additive.counts import CountKernel, CountLevelsKernel
from latentia.models.additive.location_scale import LocationScaleKernel
from latentia.models.additive.piles import PiledKernel
from latentia.models.equations.kernel import Equation
from latentia.models.equations.shift import Shift
from latentia.models.fit_record import ALTERNATIVES, Record
from latentia.models.io.fields import flattened, rebuilt
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.fixed import Fixed
from latentia.models.kernels.linear_gaussian import GaussianKernel
from latentia.models.kernels.logistic import LogisticKernel
from latentia.models.kernels.variable import Variable
from latentia.models.learners.calibrated import Calibrated
from latentia.models.learners.scikit import ScikitClassifier, ScikitRegressor
from latentia.models.network import BayesianNetwork
from latentia.runtime.documents import Format, Stored, built
from latentia.runtime.errors import InputError, LimitError

FORMAT = Format("latentia-model", "a model")
# At about 12 characters each, more would not fit in a file that can be read back.
MAX_NUMBERS = 21_000_000

Network = TypeVar("Network", bound=BayesianNetwork)

_BUILT_IN: tuple[type[Kernel], ...] = (
    *(TableKernel, GaussianKernel, LogisticKernel, Equation, Fixed, Shift),
    *(LocationScaleKernel, CountKernel, CountLevelsKernel, PiledKernel, ContinuationRatioKernel),
    *(ScikitRegressor, ScikitClassifier),
)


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
    if (count := _numbers_in(document)) > MAX_NUMBERS:
        raise LimitError(
            f"The model holds {count:,} numbers, past the limit of {MAX_NUMBERS:,} for a file. Use "
            "smaller kernels, or fit with fewer `resamples`."
        )
    return document


def _numbers_in(value: Any) -> int:
    if isinstance(value, dict | list | tuple):
        return sum(map(_numbers_in, value.values() if isinstance(value, dict) else value))
    return value.size if isinstance(value, np.ndarray) else 1


def _stored(kernels: Iterable[Kernel]) -> list[dict[str, Any]]:
    return [
        {
            "node": kernel.node.name,
            "parents": [parent.name for parent in kernel.parents],
            "kind": kernel.kind,
            "fields": _fields(kernel),
        }
        for kernel in kernels
    ]


def _is_ours(cls: type[Kernel]) -> bool:
    return cls in _BUILT_IN or issubclass(cls, Calibrated)


def _fields(kernel: Kernel) -> dict[str, Any]:
    if not _is_ours(type(kernel)):
        return kernel.stored()
    return {name: flattened(value, _inner) for name, value in kernel.stored().items()}


def _inner(kernel: Kernel) -> dict[str, Any]:
    """A kernel within another brings its own variables, which need not be the model's."""
    members = [asdict(member) for member in (kernel.node, *kernel.parents)]
    return {"variables": members, **_stored([kernel])[0]}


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
    if _is_ours(cls):

        def inner(stored: dict[str, Any]) -> Kernel:
            own = {each["name"]: read_variable(each) for each in stored["variables"]}
            return _kernel(stored, own, kinds)

        kernel: Kernel = rebuilt(cls, entry["fields"], inner, node=node, parents=parents)
        if isinstance(kernel, AdditiveKernel | Calibrated | ScikitClassifier):
            _try_out(kernel)
        return kernel
    return cls(node, parents, **entry["fields"])


def _try_out(kernel: Kernel) -> None:
    """Trial rows show whether the arrays of a kernel fit each other and its parents."""
    rng = np.random.default_rng(0)
    parents = [
        np.array([0, len(p.states) - 1]) if p.discrete else np.full((2, *p.shape), p.centre)
        for p in kernel.parents
    ]
    for each in (kernel, kernel.redrawn(rng)):
        with np.errstate(all="ignore"):
            drawn = each.sample(parents, 2, rng)
            each.log_prob(drawn, parents)
        if not np.isfinite(drawn).all():
            raise ValueError(f"the kernel of {kernel.node.name!r} gives no numbers")
    kernel.unseen(parents, 2)
