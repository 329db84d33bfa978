"""Reachability, separation and latent projection, on integer nodes."""
