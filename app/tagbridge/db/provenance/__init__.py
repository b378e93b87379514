"""Where each picture, tag and field came from, and how it has changed."""
