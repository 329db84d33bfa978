"""Graphs from time series: the searches over a window of lags."""
