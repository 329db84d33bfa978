"""Kernels whose mean comes from a machine learner."""
