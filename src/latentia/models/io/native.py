"""Our own file for models: versioned JSON, described in docs/saved-files.md."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from itertools import chain
from typing import Any

import numpy as np

from latentia.models.equations.kernel import Equation
from latentia.models.fit_record import ALTERNATIVES, EmRun, Record
from latentia.models.interventions import Fixed
from latentia.models.io.conformity import built
from latentia.models.kernels.base import Kernel
from latentia.models.kernels.cpt import TableKernel
from latentia.models.kernels.linear_gaussian import GaussianKernel
from latentia.models.kernels.logistic import LogisticKernel
from latentia.models.kernels.variable import Variable
from latentia.models.model import Model
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike, write_text

FORMAT = "latentia-model"
VERSION = 1

_BUILT_IN: tuple[type[Kernel], ...] = (TableKernel, GaussianKernel, LogisticKernel, Equation, Fixed)
_ARRAY_KEYS = {"dtype", "shape", "values"}
_FAULTS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


def write_document(path: PathLike, document: Mapping[str, Any]) -> None:
    """Write JSON that may hold NumPy arrays, atomically. Every float reads back exactly."""
    # One entry a line keeps the file fit to read and to diff, at half the size of full indenting.
    entries = [f" {_dumped(key)}: {_entry(value)}" for key, value in document.items()]
    write_text(path, "{\n" + ",\n".join(entries) + "\n}\n")


def _entry(value: Any) -> str:
    if isinstance(value, list) and value:
        return "[\n  " + ",\n  ".join(map(_dumped, value)) + "\n ]"
    return _dumped(value)


def _dumped(value: Any) -> str:
    return json.dumps(value, default=_encoded, allow_nan=False)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        raise InputError(f"A model file cannot hold a {type(value).__name__}.")
    return {"dtype": value.dtype.name, "shape": value.shape, "values": value.ravel().tolist()}


def _decoded(item: dict[str, Any]) -> Any:
    if item.keys() != _ARRAY_KEYS or not isinstance(item["values"], list):
        return item
    if np.dtype(item["dtype"]).kind not in "biuf":
        raise ValueError("an array does not hold numbers")
    return np.array(item["values"], item["dtype"]).reshape(item["shape"])


def parse_document(text: str, source: object) -> dict[str, Any]:
    try:
        # int("NaN") fails, which refuses the constants that JSON proper lacks.
        document = json.loads(text, object_hook=_decoded, parse_constant=int)
    except _FAULTS as error:
        raise InputError(
            f"{source} is cut short or damaged ({error}). Restore it, or fit the model again."
        ) from None
    if not isinstance(document, dict):
        raise InputError(f"{source} does not hold a model.")
    return document


def save(model: Model, path: PathLike) -> None:
    write_document(path, to_document(model))


def to_document(model: Model) -> dict[str, Any]:
    document = {
        "format": FORMAT,
        "version": VERSION,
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
    document: Mapping[str, Any], source: object, kinds: Iterable[type[Kernel]] = ()
) -> Model:
    """The model in a parsed file. `kinds` are further classes of kernel that it may hold."""
    if str(document.get("format")) != FORMAT:
        raise InputError(f"{source} does not hold a model. Pass a file from model.save, or BIF.")
    with loading(document, source, VERSION) as stored:
        return _model(stored, {cls.kind: cls for cls in (*_BUILT_IN, *kinds)})


@contextmanager
def loading(document: Mapping[str, Any], source: object, newest: int) -> Iterator[dict[str, Any]]:
    """The document with tuples for its lists. Any fault in the block blames the file."""
    version = document.get("version")
    if isinstance(version, int) and version > newest:
        raise InputError(
            f"{source} has version {version} of its format, and this release reads up to "
            f"version {newest}. Upgrade with: pip install --upgrade latentia"
        )
    try:
        if not isinstance(version, int):
            raise ValueError("it states no version")
        yield _tupled(dict(document))
    except InputError as error:
        raise InputError(f"{source} cannot be loaded. {error}") from None
    except _FAULTS as error:
        raise InputError(
            f"{source} is damaged ({type(error).__name__}: {str(error)[:200]}). Restore it, or "
            "fit the model again."
        ) from None


def _tupled(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_tupled, value))
    if isinstance(value, dict):
        return {key: _tupled(item) for key, item in value.items()}
    return value


def _model(document: dict[str, Any], kinds: Mapping[str, type[Kernel]]) -> Model:
    variables = {stored["name"]: read_variable(stored) for stored in document["variables"]}

    def kernels(entries: Iterable[dict[str, Any]]) -> dict[str, Kernel]:
        return {entry["node"]: _kernel(entry, variables, kinds) for entry in entries}

    own, record = kernels(document["kernels"]), None
    if stored := document["record"]:
        others = {name: tuple(map(kernels, document[name])) for name in ALTERNATIVES}
        search = stored.pop("em")
        record = built(Record, stored, em=built(EmRun, search) if search else None, **others)
        for alternative in chain(*others.values()):
            for node in alternative.keys() & record.fitted:
                if _form(alternative[node]) != _form(own[node]):
                    raise ValueError(f"another fit of {node!r} has another form than the model's")
    model = Model(own.values(), hidden=document["hidden"], record=record)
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
