"""Whether and how an effect is identified: the verdict."""
