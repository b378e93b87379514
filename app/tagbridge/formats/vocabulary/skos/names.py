"""What the SKOS reader and writer must agree on."""

from collections.abc import Callable, Mapping, Sequence

from rdflib import Namespace, URIRef

from tagbridge_models.terms import best_language

Key = Callable[[str], str]
"""Gives equal tags the same text."""

OWN = Namespace("urn:tagbridge:vocabulary:1.0/")
"""Holds what SKOS has no property for, so that an export loads back without loss."""
SCHEME = URIRef("urn:tagbridge:scheme")
MADE_UP = "urn:tagbridge:term:"
"""Starts the URI that an export gives to a term that has none."""


def language_of(tag: str, labels: Mapping[str, Sequence[str]]) -> str | None:
    """The language in which the tag is the preferred label, English before others."""
    languages = [language for language, names in labels.items() if names[0] == tag]
    return best_language("en", languages) or min(languages, default=None)
