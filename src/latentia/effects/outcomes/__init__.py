"""Outcomes that were not seen in every row, as stand-ins that any estimator can average."""
