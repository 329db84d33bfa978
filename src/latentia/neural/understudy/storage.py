"""An understudy's network as it is saved."""

from dataclasses import asdict

import numpy as np

from latentia.models.io.native import read_variable
from latentia.neural.layers import all_finite
from latentia.neural.understudy.answering import Answerer, InputLayout
from latentia.neural.understudy.support import Support
from latentia.runtime.documents import Format, Stored

FORMAT = Format("latentia-understudy", "an understudy")


def stored_network(network: Answerer) -> Stored:
    return {
        "variables": [asdict(variable) for variable in network.layout.variables],
        "scales": network.layout.scales,
        "support": network.support,
        "weights": network.weights,
    }


def restored_network(stored: Stored) -> Answerer:
    layout = InputLayout(tuple(map(read_variable, stored["variables"])), stored["scales"])
    network = Answerer(layout, stored["weights"], Support(*stored["support"]))
    # A trial run makes a damaged file fail here and not in a later answer.
    case = {variable.name: np.zeros((1, *variable.shape)) for variable in layout.variables}
    if not all_finite([network.ask(layout.variables[0].name, case, 1)[0], network.weights]):
        raise ValueError("a weight is not a finite number")
    return network
