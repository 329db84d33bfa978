"""From an identification strategy and rows to estimates with their influence values."""
