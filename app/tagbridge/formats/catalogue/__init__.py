"""Reads a catalogue: a table with a row for each picture, or one of our own exports."""

from tagbridge.formats.catalogue.reading import Catalogue, read_catalogue

__all__ = ["Catalogue", "read_catalogue"]
