"""Effects of factors, on factors, or adjusted for factors."""
