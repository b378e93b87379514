"""Tagbridge's models: arrays in, arrays out, with no SQL, HTTP or settings."""
