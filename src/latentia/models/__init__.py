"""Causal models: a kernel per node, fitted, queried and simulated."""
