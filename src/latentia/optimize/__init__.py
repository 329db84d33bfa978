"""Linear and bilinear programs, and their solvers."""
