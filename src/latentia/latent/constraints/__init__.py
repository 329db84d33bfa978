"""Rank constraints and the generalised independent noise (GIN) condition."""
