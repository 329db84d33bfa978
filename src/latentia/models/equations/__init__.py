"""Structural equations written as text."""
