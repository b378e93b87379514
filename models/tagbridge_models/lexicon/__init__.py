"""WordNet nouns, senses and word distances."""
