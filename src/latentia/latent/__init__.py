"""Searches for a graph that names its hidden nodes."""
