"""Metadata in memory, a column for each key: filters, sorting, groups, facets and summaries."""
