"""What data say about a graph: independence tests, scores and model checking."""
