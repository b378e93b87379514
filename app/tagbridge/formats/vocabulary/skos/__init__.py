"""Thesauri in SKOS, through rdflib."""

from tagbridge.formats.vocabulary.skos.reading import read_skos
from tagbridge.formats.vocabulary.skos.writing import write_skos

__all__ = ["read_skos", "write_skos"]
