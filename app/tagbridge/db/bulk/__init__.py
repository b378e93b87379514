"""Reads that return NumPy arrays for many items at once, for the search index."""
