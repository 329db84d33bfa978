"""The file of an understudy: versioned JSON that holds numbers and text, and no code."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from latentia.graph.graph import Graph
from latentia.models.io import native
from latentia.neural.layers import all_finite
from latentia.neural.stopping import History
from latentia.neural.understudy.answering import Answerer, InputLayout
from latentia.neural.understudy.result import Understudy
from latentia.neural.understudy.support import Support
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike

FORMAT = "latentia-understudy"
VERSION = 1

_DESCRIPTION = [field.name for field in fields(Understudy) if not field.name.startswith("_")]


def save(understudy: Understudy, path: PathLike) -> None:
    if Path(path).suffix.lower() == ".bif":
        raise InputError("BIF holds probability tables, not a network. End the name in .json.")
    network = understudy._network
    document = {
        "format": FORMAT,
        "version": VERSION,
        **understudy.to_dict(),
        "variables": [asdict(variable) for variable in network.layout.variables],
        "scales": network.layout.scales,
        "support": network.support,
        "weights": network.weights,
    }
    native.write_document(path, document)


def from_document(document: Mapping[str, Any], source: object) -> Understudy:
    with native.loading(document, source, VERSION) as stored:
        layout = InputLayout(
            tuple(map(native.read_variable, stored["variables"])), stored["scales"]
        )
        network = Answerer(layout, stored["weights"], Support(*stored["support"]))
        parsed: dict[str, Any] = {
            "graph": stored["graph"] and Graph.from_dict(stored["graph"]),
            "history": History(**stored["history"]),
            "_network": network,
        }
        understudy = Understudy(**{name: stored[name] for name in _DESCRIPTION} | parsed)
        # A trial run makes a damaged file fail here and not in a later answer.
        str(understudy)
        case = {variable.name: np.zeros((1, *variable.shape)) for variable in layout.variables}
        chances, _ = network.ask(layout.variables[0].name, case, 1)
        if not all_finite([chances, network.weights]):
            raise ValueError("a weight is not a finite number")
        return understudy
