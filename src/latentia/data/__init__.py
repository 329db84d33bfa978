"""A typed, audited table, and the ways to get one."""
