"""From the bytes of a picture or a document to a stored item."""
