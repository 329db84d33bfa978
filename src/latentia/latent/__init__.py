"""Graphs that name their hidden nodes: GIN, hierarchies and polytrees."""
