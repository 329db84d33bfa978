"""Factors among other columns: what searches and estimators need to treat them as variables."""
