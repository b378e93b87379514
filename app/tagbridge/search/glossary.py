"""What words mean in one collection."""

from collections.abc import Iterable

from tagbridge_models.lexicon import Lexicon
from tagbridge_models.terms import Term


class Glossary:
    """The user's own terms, then the tagger's, then WordNet."""

    def __init__(self, lexicon: Lexicon, own: Iterable[Term], taggers: Iterable[Term]) -> None:
        self.lexicon = lexicon
        self._own = _by_key(lexicon, own)
        self._taggers = _by_key(lexicon, taggers)

    def term(self, word: str) -> Term | None:
        """The vocabulary's entry for a tag or one of its synonyms."""
        key = self.lexicon.key(word)
        return self._own.get(key) or self._taggers.get(key)

    def sense(self, word: str, proposed: str | None = None) -> str | None:
        """A tag's one sense. `proposed` is the one that a tagger gave it."""
        key = self.lexicon.key(word)
        own, taggers = self._own.get(key), self._taggers.get(key)
        return (
            (own and own.synset)
            or proposed
            or (taggers and taggers.synset)
            or self.lexicon.default_sense(word)
        )


def _by_key(lexicon: Lexicon, terms: Iterable[Term]) -> dict[str, Term]:
    listed = list(terms)
    synonyms = {lexicon.key(synonym): term for term in listed for synonym in term.synonyms}
    return synonyms | {lexicon.key(term.tag): term for term in listed}
