"""Orientation rules and equivalence classes, on integer nodes."""
