"""Partial identification: bounds on effects and counterfactuals."""
