"""An inverted index of the words of pictures and documents."""
