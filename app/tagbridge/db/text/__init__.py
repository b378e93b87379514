"""The words of pictures and documents, as text search stores them."""
