"""Estimators that get past a hidden cause, each with the checks that the rows allow."""
