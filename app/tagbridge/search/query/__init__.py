"""A search as the rankers see it."""
