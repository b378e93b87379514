"""Vocabularies as files: word lists, tables and SKOS."""

from tagbridge.formats.vocabulary.contents import VocabularyFile
from tagbridge.formats.vocabulary.kinds import FileKind, kind_of
from tagbridge.formats.vocabulary.table import read_table, read_vocabulary

__all__ = ["FileKind", "VocabularyFile", "kind_of", "read_table", "read_vocabulary"]
