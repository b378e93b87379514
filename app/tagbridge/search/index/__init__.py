"""What search keeps in memory about a collection: tags, vectors and word meanings."""
