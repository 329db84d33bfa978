"""Searches for a graph over the measured columns."""
