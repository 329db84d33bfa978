"""Kernels whose form the data choose: curves, interactions, families and the shape of noise."""
