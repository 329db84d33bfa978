"""The default search: a score proposes, and tests refine."""
