"""Columns as numbers, and their correlations."""
