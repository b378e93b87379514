"""Keys, and what those who may not write get to see."""
