"""Exact and approximate inference."""
