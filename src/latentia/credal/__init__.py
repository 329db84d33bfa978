"""Bounds: logical credal networks and partly identified effects."""
