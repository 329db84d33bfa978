"""Measurement models: which columns indicate which latent."""
