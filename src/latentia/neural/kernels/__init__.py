"""Neural kernels for causal models."""
