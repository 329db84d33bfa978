"""A learned graph with its evidence."""
