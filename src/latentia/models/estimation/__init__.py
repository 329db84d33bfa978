"""Fitting kernels, by maximum likelihood and EM."""
