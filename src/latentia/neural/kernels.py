"""The neural kernels that a stored model may hold."""

from latentia.neural.autoencoder import Autoencoder
from latentia.neural.conditional import CategoricalNetwork, GaussianNetwork

KERNELS = (CategoricalNetwork, GaussianNetwork, Autoencoder)
