"""Propositional formulas, and the syntax of networks."""
