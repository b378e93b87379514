"""Tagbridge tags pictures and makes them searchable."""
