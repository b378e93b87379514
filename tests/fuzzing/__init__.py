"""Generated input for the parsers. `scripts/fuzz.py` runs it for minutes, and the tests briefly."""
