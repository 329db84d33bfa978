"""From a skeleton and its separating sets to a legal graph."""
