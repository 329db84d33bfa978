"""One masked network that answers conditional queries."""
