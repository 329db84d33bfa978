"""Causal graphs and what follows from their structure alone."""
