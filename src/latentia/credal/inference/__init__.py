"""Bounds on probabilities in a credal network."""
