"""The FCI family, ICD and SNAP."""
