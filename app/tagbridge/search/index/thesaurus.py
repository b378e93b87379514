"""What words mean in one collection."""

from collections.abc import Sequence

from tagbridge_models.lexicon import Lexicon
from tagbridge_models.terms import Term


class Thesaurus:
    """The user's own terms, then the tagger's, then the default vocabulary, then WordNet."""

    def __init__(
        self, lexicon: Lexicon, own: Sequence[Term], taggers: Sequence[Term], common: Sequence[Term]
    ) -> None:
        self.lexicon = lexicon
        self.vocabulary = taggers or own or common
        """The words that the collection's tagger gives."""
        self.is_default = not (taggers or own)
        self._own = _by_key(lexicon, own)
        self._taggers = _by_key(lexicon, [*common, *taggers])

    def key(self, word: str) -> str:
        """A tag's identity as the database holds it."""
        return (self.lexicon.key(word) or word)[:600]

    def term(self, word: str) -> Term | None:
        """The vocabulary's entry for a tag or one of its synonyms."""
        key = self.lexicon.key(word)
        return self._own.get(key) or self._taggers.get(key)

    def own_term(self, word: str) -> Term | None:
        return self._own.get(self.lexicon.key(word))

    def name(self, word: str) -> str:
        """The key that a word shares with its synonyms in the vocabulary."""
        term = self.term(word)
        return self.key(term.tag if term else word)

    def sense(self, word: str, proposed: str | None = None) -> str | None:
        """A tag's one sense. `proposed` is the one that a tagger gave it."""
        key = self.lexicon.key(word)
        own, taggers = self._own.get(key), self._taggers.get(key)
        return (
            (own and own.synset)
            or proposed
            or (taggers and taggers.synset)
            or self.lexicon.default_sense(own.tag if own else word)
        )

    def query_senses(self, word: str) -> tuple[str, ...]:
        """The vocabulary's sense, or for any other word all of its senses."""
        if self.term(word) is None:
            return self.lexicon.senses(word)
        sense = self.sense(word)
        return (sense,) if sense else ()

    def borrows_sense(self, word: str) -> bool:
        """Whether its sense is a broader word's, as a picnic table's is the table's."""
        term = self.term(word)
        if term is None or term.parent is None or term.synset is None:
            return False
        return term.synset not in self.lexicon.senses(term.tag) and (
            self.own_term(word) is None or term.synset == self.sense(term.parent)
        )

    def parents(self, word: str, *, own_only: bool = False) -> list[str]:
        """The vocabulary's broader terms, nearest first."""
        find = self.own_term if own_only else self.term
        chain: list[str] = []
        while (term := find(word)) and term.parent and term.parent not in chain:
            word = term.parent
            chain.append(word)
        return chain


def _by_key(lexicon: Lexicon, terms: Sequence[Term]) -> dict[str, Term]:
    synonyms = {lexicon.key(synonym): term for term in terms for synonym in term.synonyms}
    return synonyms | {lexicon.key(term.tag): term for term in terms}
