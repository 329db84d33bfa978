"""Columns on which a search would mislead."""
