"""Polytrees with hidden nodes."""
