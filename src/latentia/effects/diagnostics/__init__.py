"""What the rows say about the assumptions behind an estimate."""
