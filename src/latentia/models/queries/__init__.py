"""Conditional, interventional and counterfactual queries."""
