"""Machine tags: annotating, retagging, training, review and vocabularies."""
