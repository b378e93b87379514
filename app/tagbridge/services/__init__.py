"""What Tagbridge does, whichever interface asks."""
