"""Replaces a misspelt word that finds nothing with a close one from the collection."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import capwords

from tagbridge.db.text.words import UNSPACED, words
from tagbridge.search.index import bags
from tagbridge.search.index.bags import Bag
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.text.lookup import TextLookup
from tagbridge.search.index.text.spellings import is_spelt
from tagbridge.search.query.names import is_ordinary
from tagbridge.search.query.parsing import MAX_TERMS, plain_words
from tagbridge_models.lexicon import STOP_WORDS

_ONE_EDIT_FROM, _TWO_EDITS_FROM = 4, 8
"""In letters. A shorter word is too close to too many others."""
_SHORTEST_PART = 2
_PART = re.compile(r"[^\s!-&(-/:-@\[-`{-~\u2010-\u2015]+")


@dataclass(frozen=True)
class Speller:
    lookup: TextLookup
    expansion: QueryExpansion
    bag: Bag
    is_foreign: Callable[[str], bool]
    """Whether a word is one of another language, which a search by look understands."""

    def corrected(self, q: str) -> str | None:
        """The query with its misspelt words replaced, or None if it has none."""
        parts = [
            part
            for word in plain_words(q)
            if not any(map(str.isdigit, word[0]))
            for part in _PART.finditer(q, *word.span())
        ][: 2 * MAX_TERMS]
        typed = [words(part[0]) for part in parts]
        pieces, end = [], 0
        for at, part in enumerate(parts):
            before = typed[at - 1][-1:] if at else []
            after = typed[at + 1][:1] if at + 1 < len(parts) else []
            if len(typed[at]) == 1 and (right := self._better(typed[at][0], before, after)):
                typed[at] = right.split()
                pieces += [q[end : part.start()], _cased_like(part[0], right)]
                end = part.end()
        return "".join([*pieces, q[end:]]) if pieces and not self._tagged(q) else None

    def _better(self, word: str, before: Sequence[str], after: Sequence[str]) -> str | None:
        if len(word) < _ONE_EDIT_FROM or not is_spelt(word) or UNSPACED.search(word):
            return None
        # "Monet" is spelt rightly, even where there is only a Manet.
        if self._is_known(word) or self._uses(word):
            return None
        edits = 1 + (len(word) >= _TWO_EDITS_FROM)
        near = self._near(word, edits)
        for distance in range(1, edits + 1):
            uses = {close: self._uses(close) for close in sorted(near) if near[close] == distance}
            if found := [close for close in uses if uses[close]]:
                best = max(found, key=lambda one: (self._fit(one, before, after), uses[one]))
                fits = self._fit(best, before, after) > 0
                # "Pablo Picasso" is someone whom the collection lacks, and no "Paolo".
                if not fits and (
                    best in STOP_WORDS or any(map(self._is_stranger, [*before, *after]))
                ):
                    return None
                return best if fits or not self.is_foreign(word) else None
            if distance == 1 and (apart := self._apart(word)):
                return apart
        return None

    def _near(self, word: str, edits: int) -> dict[str, int]:
        """Also singulars, because a catalogue may have "Horses" but no "horse"."""
        near, plurals = (
            self.lookup.near(form, edits) | self.expansion.near(form, edits)
            for form in (word, f"{word}s")
        )
        for plural in plurals.keys() - near.keys():
            if plural.endswith("s") and is_ordinary(self.lookup.lexicon, plural[:-1]):
                near.setdefault(plural[:-1], plurals[plural])
        return near

    def _apart(self, word: str) -> str | None:
        """The two words of a text, such as "van gogh", between which the space was left out."""
        places = range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
        uses = {at: self.lookup.count([word[:at], word[at:]]) for at in places}
        at = max(uses, key=uses.__getitem__)
        return f"{word[:at]} {word[at:]}" if uses[at] else None

    def _is_stranger(self, word: str) -> bool:
        """Whether it is a name that the collection has neither as it is nor spelt otherwise."""
        if is_ordinary(self.lookup.lexicon, word) or not is_spelt(word) or self._uses(word):
            return False
        return self._better(word, (), ()) is None

    def _is_known(self, word: str) -> bool:
        thesaurus = self.expansion.thesaurus
        is_english = word in STOP_WORDS or thesaurus.lexicon.noun_share(word) is not None
        return is_english or thesaurus.term(word) is not None

    def _fit(self, word: str, before: Sequence[str], after: Sequence[str]) -> int:
        """In how many ways some text has the word beside its neighbours in the query."""
        runs = {(*before, word), (word, *after), (*before, word, *after)} - {(word,)}
        return sum(self.lookup.count(run) > 0 for run in runs)

    def _uses(self, word: str) -> int:
        return self.lookup.count([word]) + self._carriers(self.expansion.with_word(word))

    def _tagged(self, text: str) -> bool:
        return bool(self._carriers(self.expansion.equal(self.expansion.query_word(text))))

    def _carriers(self, tags: Rows) -> int:
        if not len(tags):
            return 0
        lookup = self.lookup
        return len(lookup.index.bags.holding(lookup.visible, tags, bags.confidences(self.bag)))


def _cased_like(typed: str, word: str) -> str:
    if typed.isupper():
        return word.upper()
    return capwords(word) if typed[0].isupper() else word
