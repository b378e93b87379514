"""Vocabulary entries."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """One word of a vocabulary, with its one WordNet sense (such as `tiger.n.02`), if any."""

    tag: str
    synset: str | None = None
    synonyms: tuple[str, ...] = ()
    parent: str | None = None
    description: str | None = None
    uri: str | None = None
