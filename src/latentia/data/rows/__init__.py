"""What a row is: as the user declares it, and as the table shows it."""
