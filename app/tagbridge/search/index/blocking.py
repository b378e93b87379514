"""Which words a collection's blocked words stand for."""

import re
from collections.abc import Sequence

from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge_models.terms import Term

_QUALIFIER = re.compile(r"(?<=\S) \([^()]*\)$")


def blocking_names(term: Term) -> tuple[str, ...]:
    """The names other than its tag by which a term is blocked.

    Synonyms are not among them: a collection that blocks an outdated synonym still wants the term.
    """
    labels = (name for names in term.labels.values() for name in names)
    return (_QUALIFIER.sub("", term.tag), *labels)


class Blocked:
    """A container of words. A blocked word that is the tag of a term names no other term."""

    def __init__(self, thesaurus: Thesaurus, words: Sequence[str]) -> None:
        self._thesaurus = thesaurus
        self._keys = frozenset(map(thesaurus.key, words))
        tags = {thesaurus.key(term.tag) for word in words for term in thesaurus.meant(word)}
        self._not_tags = self._keys - tags
        terms = [t for word in words for t in thesaurus.meant(word) if self._has_term(t)]
        names = [*words, *(term.label("en") or term.tag for term in terms)]
        self._senses = frozenset(sense for name in names for sense in self._senses_of(name))

    def __contains__(self, word: str) -> bool:
        thesaurus = self._thesaurus
        if not self._keys:
            return False
        if thesaurus.key(word) in self._keys or thesaurus.member_sense(word) in self._senses:
            return True
        if terms := thesaurus.meant(word):
            return any(map(self._has_term, terms))
        return self._has_term(Term(word)) or not self._senses.isdisjoint(self._senses_of(word))

    def _has_term(self, term: Term) -> bool:
        key = self._thesaurus.key
        return key(term.tag) in self._keys or not self._not_tags.isdisjoint(
            map(key, blocking_names(term))
        )

    def _senses_of(self, word: str) -> list[str]:
        """Not a sense that the word only borrows, as "food truck" does that of "truck"."""
        thesaurus = self._thesaurus
        sense = thesaurus.sense(word)
        own = sense if sense in thesaurus.lexicon.senses(word) else None
        return [found for found in (own, thesaurus.member_sense(word)) if found]
