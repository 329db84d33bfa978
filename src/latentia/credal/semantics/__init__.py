"""A network's graph, Markov condition and credal set."""
