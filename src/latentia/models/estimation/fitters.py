"""What `kernels=` means for each node."""

from typing import Any

from latentia.graph.graph import Graph
from latentia.models.additive.selection import KINDS, Additive
from latentia.models.estimation.training_data import TrainingData
from latentia.models.kernels.base import Fitter
from latentia.models.kernels.cpt import Tables
from latentia.models.kernels.linear_gaussian import Gaussian
from latentia.models.kernels.logistic import Logistic
from latentia.models.learners.scikit import Scikit, ScikitEstimator, is_estimator
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.names import ByName

# One name for every node, or a choice by node.
KernelChoices = str | ByName[str | Fitter | ScikitEstimator] | None

BUILT_IN = Tables | Gaussian | Logistic | Additive

_FOR_ALL = ("auto", "gaussian", "linear")
_NAMED: dict[str, Fitter] = {
    "logistic": Logistic(),
    "gaussian": Gaussian(),
    "linear": Gaussian(separate=False),
    **{kind: Additive(kind) for kind in KINDS},
}


def choose_fitters(
    graph: Graph, rows: TrainingData, choices: KernelChoices, tables: Tables
) -> dict[str, Fitter]:
    usual = "auto"
    chosen: dict[str, Any] = {}
    if isinstance(choices, str):
        check_choice("kernel for all nodes", usual := choices, _FOR_ALL)
    elif choices is not None and not hasattr(choices, "items"):
        raise InputError('`kernels` maps nodes to their kernels, as in kernels={"Y": "linear"}.')
    elif choices:
        chosen = {graph.nodes[graph.index(node)]: choice for node, choice in choices.items()}
    named, fitters = _NAMED | {"table": tables}, {}
    for node, variable in rows.variables.items():
        members = [rows.variables[member] for member in rows.members(node)]
        default = "logistic" if variable.discrete and usual != "auto" else usual
        choice = chosen.get(node, "table" if all(m.discrete for m in members) else default)
        if isinstance(choice, type):
            raise InputError(f"The kernel of {node!r} is a class. Pass {choice.__name__}().")
        if hasattr(choice, "fit"):
            fitters[node] = Scikit(choice) if is_estimator(choice) else choice
            continue
        check_choice("kernel", choice, named)
        if any(member.shape for member in members):
            kernel = "VAE" if variable.shape else "Network"
            raise InputError(
                f"The kernel of {node!r} involves arrays, so it must be a neural one. Pass "
                f"kernels={{{node!r}: latentia.neural.{kernel}()}}."
            )
        fitters[node] = named[choice]
    return fitters
