"""Graphs from experiments, and which experiment to run next."""
