"""Searches that read directions off the shape of the noise."""
