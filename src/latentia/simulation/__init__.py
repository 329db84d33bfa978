"""Data from a known causal model."""
