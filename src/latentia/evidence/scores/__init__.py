"""Scores of parent sets and of ancestral graphs."""
