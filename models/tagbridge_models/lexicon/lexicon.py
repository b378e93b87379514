"""WordNet's nouns: which tags are equal, what they can mean, and how far apart they are."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.lexicon.english import (
    LONGEST_NOUN,
    STOP_WORDS,
    normalise,
    regular_stems,
    split_words,
)
from tagbridge_models.lexicon.forms import WordForms
from tagbridge_models.lexicon.meanings import Meaning
from tagbridge_models.lexicon.relatedness import Relatedness
from tagbridge_models.lexicon.tables import RowTable, WordTable
from tagbridge_models.lexicon.taxonomy import MAX_DISTANCE, Taxonomy

_LONGEST_COMPOUND = 4
_CACHED = 2**15
_COLOUR = "color.n.01"


class Lexicon:
    """An immutable lexicon that threads may share. Senses are named as in NLTK: `tiger.n.02`."""

    def __init__(self, file: ModelFile) -> None:
        arrays = self._arrays = file.arrays
        self.version: str = file.manifest["wordnet"]
        self._words = WordTable(arrays["words"])
        self._senses = RowTable(arrays, "senses")
        self._lemmas = RowTable(arrays, "lemmas")
        self._forms = WordForms(arrays, self._words, self._senses)
        self._other_words = WordTable(arrays["other_words"])
        self._taxonomy = Taxonomy(RowTable(arrays, "parents"), arrays["depths"])
        self._relatedness = Relatedness(arrays, self._taxonomy)
        self._may_start_compound = lru_cache(_CACHED)(self._find_compound_start)
        self._number = lru_cache(_CACHED)(self._find_number)
        self._vector = lru_cache(_CACHED // 8)(self._relatedness.vector)
        self._key = lru_cache(_CACHED)(self._forms.key)
        self._short_meanings = lru_cache(_CACHED // 4)(self._find_meanings)
        self._inflected = lru_cache(_CACHED)(self._forms.singular_and_plurals)
        self._noun_share = lru_cache(_CACHED // 4)(self._find_noun_share)
        self._name = lru_cache(_CACHED)(self._find_name)

    @classmethod
    def load(cls, path: Path | None = None) -> "Lexicon":
        """A file from `compile_wordnet`, or the shipped WordNet 3.0, which is read only once."""
        if path is None:
            return _shipped()
        file = ModelFile.load(path)
        if file.manifest.get("name") != "lexicon":
            raise ModelUnavailableError(
                f"{path} is not a lexicon. Make one with `tagbridge lexicon`."
            )
        return cls(file)

    def key(self, text: str) -> str:
        """What makes two tags equal: "Polar_Bears" and "polar bear" have one key.

        Keys are stored, so a change to this function needs a migration.
        """
        return self._key(text) if len(text) <= LONGEST_NOUN else self._forms.key(text)

    def singular_and_plurals(self, word: str) -> tuple[str, ...]:
        """One word in lower case, and then the others with its key: "mouse" and "mice"."""
        return self._inflected(word) if word.isalpha() and word.isascii() else (word,)

    def meanings(self, word: str) -> tuple[Meaning, ...]:
        """The noun senses of a word's key, then of its other forms, each by falling frequency."""
        return (self._short_meanings if len(word) <= LONGEST_NOUN else self._find_meanings)(word)

    def _find_meanings(self, word: str) -> tuple[Meaning, ...]:
        found: dict[str, Meaning] = {}
        written, key = normalise(word), self.key(word)
        entries = [
            self._forms.spelling(form) for form in (key, written, *self._forms.stems(written))
        ]
        if entries[0] is None and key.count(" ") == 1:
            entries.append(self._words.find(key.replace(" ", "")))  # "wine glass"
        for entry in dict.fromkeys(entry for entry in entries if entry is not None):
            for meaning in self._meanings(entry, borrowed=bool(found)):
                found.setdefault(meaning.sense, meaning)
        return tuple(found.values())

    def senses(self, word: str) -> tuple[str, ...]:
        """A word's noun senses, most frequent first; none outside WordNet."""
        return tuple(meaning.sense for meaning in self.meanings(word))

    def default_sense(self, word: str) -> str | None:
        """The sense that the word most likely has as the tag of a picture."""
        best = max(self.meanings(word), key=lambda meaning: meaning.plausibility, default=None)
        return best.sense if best else None

    def has_sense(self, name: str) -> bool:
        return self._number(name) >= 0

    def lemmas(self, sense: str) -> tuple[str, ...]:
        """The words for a sense, in lower case and with spaces; none for an unknown sense."""
        if not self.has_sense(sense):
            return ()
        return tuple(self._words[entry] for entry in self._lemmas[self._number(sense)])

    def ancestors(self, sense: str) -> dict[str, int]:
        """Each more general sense with the steps up to it, nearest first."""
        if not self.has_sense(sense):
            return {}
        steps = self._taxonomy.steps_up(self._number(sense))
        return {self._name(number): count for number, count in steps.items() if count}

    def distances(self, a: Sequence[str | None], b: Sequence[str | None]) -> NDArray[np.uint8]:
        """Edges between each of `a` and each of `b`. None and unknown senses are at the cap."""
        return self.towards(a)(b).T if len(a) > len(b) else self.towards(b)(a)

    def towards(
        self, many: Sequence[str | None]
    ) -> Callable[[Sequence[str | None]], NDArray[np.uint8]]:
        """`distances(few, many)` as a function of `few`, for asking about `many` repeatedly."""
        columns = np.fromiter(map(self._number, many), np.intp)
        between = self._taxonomy.towards(np.maximum(columns, 0))

        def distances(few: Sequence[str | None]) -> NDArray[np.uint8]:
            rows = np.fromiter(map(self._number, few), np.intp)
            result = between(np.maximum(rows, 0))
            result[rows < 0] = result[:, columns < 0] = MAX_DISTANCE
            return result

        return distances

    def sense_vector(self, sense: str) -> Mapping[int, float]:
        """A sparse unit vector. Senses that belong to one subject have a large dot product."""
        return self._vector(self._number(sense)) if self.has_sense(sense) else {}

    def has_topic(self, sense: str) -> bool:
        """Whether WordNet marks the sense as a term of one field, such as baseball or law."""
        return self.has_sense(sense) and self._relatedness.has_topic(self._number(sense))

    def phrases(self, text: str) -> list[str]:
        """The words of a text in lower case, with compounds such as "polar bears" kept whole."""
        words = split_words(text)
        phrases = []
        start = 0
        while start < len(words):
            run = words[start : start + _LONGEST_COMPOUND]
            if len(run) > 1 and not self._may_start_compound(run[0][:LONGEST_NOUN], run[1][0]):
                del run[1:]
            while len(run) > 1 and not self._is_compound(run):
                run.pop()
            phrases.append(" ".join(run))
            start += len(run)
        return phrases

    def noun_share(self, word: str) -> float | None:
        """How often the word is a noun and no other part of speech; None if it is not English."""
        return (self._noun_share if len(word) <= LONGEST_NOUN else self._find_noun_share)(word)

    def _find_noun_share(self, word: str) -> float | None:
        written = normalise(word)
        entries = {self._forms.spelling(form) for form in (written, self.key(word))}
        nouns = [entry for entry in entries if entry is not None]
        if nouns:
            uses = sum(self._forms.uses(entry) for entry in nouns) + 1
            return uses / (uses + int(self._arrays["other_uses"][nouns].max()))
        forms = (written, *regular_stems(written))
        return 0.0 if any(self._other_words.find(form) is not None for form in forms) else None

    def _find_compound_start(self, word: str, next_letter: str) -> bool:
        """Whether any compound noun starts with this word and letter.

        Few do, and this test is far quicker than `_is_compound`.
        """
        starts = (form + gap + next_letter for form in {word, self.key(word)} for gap in " -")
        return any(self._words.first_with_prefix(start) is not None for start in starts)

    def _is_compound(self, words: Sequence[str]) -> bool:
        if words[0] in STOP_WORDS or words[-1] in STOP_WORDS:
            return False
        text = " ".join(words)
        return any(self._forms.spelling(form) is not None for form in (text, self.key(text)))

    def _meanings(self, entry: int, borrowed: bool) -> list[Meaning]:
        seldom_noun = self._arrays["other_uses"][entry] > 2 * self._forms.uses(entry)
        start = self._senses.span(entry).start
        return [
            Meaning(
                sense=self._name(sense),
                rank=place,
                uses=int(self._arrays["counts"][start + place]),
                kind=int(self._arrays["kinds"][sense]),
                descendants=int(self._arrays["descendants"][sense]),
                proper=bool(self._arrays["proper"][start + place]),
                headword=self._lemmas[sense][0] == entry,
                borrowed=borrowed,
                colour=bool(seldom_noun) and _COLOUR in self.ancestors(self._name(sense)),
            )
            for place, sense in enumerate(self._senses[entry])
        ]

    def _find_name(self, sense: int) -> str:
        entry = self._lemmas[sense][0]
        place = self._senses[entry].index(sense) + 1
        return f"{self._words[entry].replace(' ', '_')}.n.{place:02d}"

    def _find_number(self, name: str | None) -> int:
        """The number of a sense, or -1."""
        entry = self._words.find((name or "").rpartition(".n.")[0])
        senses = [] if entry is None else self._senses[entry]
        return next((sense for sense in senses if self._find_name(sense) == name), -1)


@cache
def _shipped() -> Lexicon:
    return Lexicon.load(SHIPPED / "lexicon.npz")
