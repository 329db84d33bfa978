"""Graphs from experiments: the conditions, and the marks that they settle."""
