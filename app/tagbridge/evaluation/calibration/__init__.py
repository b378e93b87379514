"""Building the record of an embedding model."""
