"""Indexes and rankers."""
