"""Graphical criteria for effects: adjustment, the front door and instruments."""
