"""Causal models: a kernel per node, fitted, queried and simulated."""

from latentia.models.gaussian import Gaussian
from latentia.models.kernel import Family, Kernel, Mechanism
from latentia.models.logistic import Logistic
from latentia.models.random_graphs import random_dag
from latentia.models.tables import TableKernel, Tables
from latentia.models.variable import Variable

__all__ = [
    "Family",
    "Gaussian",
    "Kernel",
    "Logistic",
    "Mechanism",
    "TableKernel",
    "Tables",
    "Variable",
    "random_dag",
]
