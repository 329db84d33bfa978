"""The effect of a change in a series at each later step."""
