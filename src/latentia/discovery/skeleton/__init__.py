"""The adjacency search that all constraint-based methods share."""
