"""Spellings and plurals of WordNet's nouns. An "entry" is a noun's number in the word table."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

from numpy.typing import NDArray

from tagbridge_models.lexicon.english import (
    LONGEST_NOUN,
    NOT_PLURALS,
    STOP_WORDS,
    normalise,
    regular_plurals,
    regular_singulars,
)
from tagbridge_models.lexicon.tables import RowTable, WordTable

_CACHED = 2**15


class WordForms:
    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], words: WordTable, senses: RowTable
    ) -> None:
        self._words = words
        self._senses = senses
        self._counts = arrays["counts"]
        self._plurals = WordTable(arrays["plurals"])
        self._singulars = RowTable(arrays, "singulars")
        self._singular = lru_cache(_CACHED)(self._find_singular)

    def key(self, text: str) -> str:
        """The normalised singular. Where two forms are each other's singular, the smaller one."""
        forms = [normalise(text)]
        if len(forms[0]) > LONGEST_NOUN:
            return forms[0]
        while (singular := self._singular(forms[-1])) not in forms:
            forms.append(singular)
        return min(forms[forms.index(singular) :])

    def singular_and_plurals(self, word: str) -> tuple[str, ...]:
        """A normalised word, and the other words that have its key."""
        key = self.key(word)
        guesses = {key, *regular_plurals(key), *self._irregular_plurals.get(key, ())}
        return (word, *sorted(form for form in guesses - {word} if self.key(form) == key))

    @cached_property
    def _irregular_plurals(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for number in range(len(self._plurals)):
            for entry in self._singulars[number]:
                found.setdefault(self._words[entry], []).append(self._plurals[number])
        return found

    def spelling(self, word: str) -> int | None:
        """The entry of a word as written, or with hyphens and spaces exchanged or removed."""
        joined = word.replace("-", "") if word.replace("-", "").isalpha() else word
        forms = dict.fromkeys((word, word.replace("-", " "), word.replace(" ", "-"), joined))
        return next((entry for entry in map(self._words.find, forms) if entry is not None), None)

    def stems(self, word: str) -> list[str]:
        """The nouns of which the word could be the plural."""
        irregular = self._plurals.find(word)
        entries = [] if irregular is None else self._singulars[irregular]
        stems = [*(self._words[entry] for entry in entries), *regular_singulars(word)]
        return [stem for stem in stems if self.spelling(stem) is not None]

    def _find_singular(self, text: str) -> str:
        if text.isalpha() and not text.endswith(("s", "men")) and self._plurals.find(text) is None:
            return text  # Most words end here.
        last = re.split("[ -]", text.partition(" of ")[0])[-1]
        if text in STOP_WORDS or last in NOT_PLURALS:
            return text
        stem = max(self.stems(text), key=self._uses_of, default=None)
        if stem is None:
            stem = self._singular_phrase(text) if last != text else text
        return stem if self._is_plural_of(text, stem) else text

    def _singular_phrase(self, text: str) -> str:
        """Singularises each head noun, as in "red cars", "coats of arms" and "cats and dogs"."""
        head, of, rest = text.partition(" of ")
        nouns = re.compile(r"(?<![^ -])[^ -]+(?= and |$)")
        return nouns.sub(lambda noun: self._singular(noun.group()), head) + of + rest

    def _is_plural_of(self, word: str, stem: str) -> bool:
        """A noun with its own entry, such as "Mars", is not the plural of a far rarer one."""
        own, other = self._words.find(word), self._words.find(stem)
        if own is None or other is None:
            return own is None
        irregular = self._plurals.find(word) is not None
        related = irregular or not set(self._senses[own]).isdisjoint(self._senses[other])
        evidence = self.uses(other) + related
        return evidence > 0 and self.uses(own) <= 3 * evidence

    def _uses_of(self, word: str) -> int:
        entry = self._words.find(word)
        return 0 if entry is None else self.uses(entry)

    def uses(self, entry: int) -> int:
        """How often the noun occurs in WordNet's sense-tagged corpus."""
        return int(self._counts[self._senses.span(entry)].sum())
