"""The causal order of latents, from non-Gaussian noise."""
