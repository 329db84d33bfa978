"""Neural kernels and the neural understudy. JAX loads only when a network is trained."""

from latentia.neural.kernels.autoencoder import VAE
from latentia.neural.kernels.conditional import Network
from latentia.neural.settings import Training

__all__ = ["VAE", "Network", "Training"]
