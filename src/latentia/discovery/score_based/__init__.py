"""The best order score search (BOSS)."""
