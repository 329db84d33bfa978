"""Causal models: a kernel per node, fitted and queried."""

from latentia.models.additive.selection import Additive
from latentia.models.kernels.base import Family, Kernel, Mechanism
from latentia.models.kernels.cpt import TableKernel, Tables
from latentia.models.kernels.linear_gaussian import Gaussian
from latentia.models.kernels.logistic import Logistic
from latentia.models.kernels.variable import Variable

__all__ = [
    "Additive",
    "Family",
    "Gaussian",
    "Kernel",
    "Logistic",
    "Mechanism",
    "TableKernel",
    "Tables",
    "Variable",
]
