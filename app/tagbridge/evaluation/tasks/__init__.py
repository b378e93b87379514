"""One module for each thing that `tagbridge evaluate` measures."""
