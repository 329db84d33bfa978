"""Linear structural equation models with latents."""
