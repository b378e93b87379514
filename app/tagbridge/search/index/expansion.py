"""How a query word relates to each word that a collection's bags hold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.bulk.tags import Word
from tagbridge.db.text.words import words_and_variants
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.recent import Recent
from tagbridge.search.index.text.spellings import Spellings
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge_models.lexicon import MAX_DISTANCE
from tagbridge_models.lexicon.collectives import GROUPS_OF_PEOPLE, PERSON
from tagbridge_models.lexicon.folding import fold

_RECENT_WORDS = 300

_Concept = tuple[str, str]
"""A kind of link, and what it leads to.

("sense", sense) is WordNet's hierarchy, ("term", name) that of all the vocabularies, and
("own", name) that of the collection's. ("member", sense) leads from a group to its members.
("folded", key) joins the spellings of a tag with and without accents.
"""


@dataclass(frozen=True)
class QueryWord:
    text: str
    name: str
    senses: tuple[str, ...]
    weight: float = field(default=1.0, compare=False)
    """For an example's tag, its confidence."""
    typed: bool = True
    """False for an example's tag."""


@dataclass(frozen=True, eq=False)
class Matching:
    """A query word itself, its synonyms and its descendants, among the words of an index."""

    numbers: Rows
    steps: Rows
    """Down to each of them."""
    equal: Rows
    """Those that are no step away."""


@dataclass
class _Tables:
    """Lists of word numbers. They only grow, so a reader ignores the numbers that it lacks."""

    named: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    below: dict[_Concept, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """The words below each concept, with their steps up to it."""
    with_word: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """The tags in which each folded word stands."""
    names: dict[int, tuple[list[str], list[str]]] = field(default_factory=dict)
    """The words and variants of each tag that is a name or outside WordNet."""
    senses: dict[str | None, int] = field(default_factory=dict)
    sense_numbers: list[int] = field(default_factory=list)
    spellings: list[str] = field(default_factory=list)
    keys: dict[str, int] = field(default_factory=dict)
    key_numbers: list[int] = field(default_factory=list)


class QueryExpansion:
    """Built on `earlier`, where that has the same thesaurus and the first of the same words."""

    def __init__(
        self, thesaurus: Thesaurus, words: Sequence[Word], earlier: "QueryExpansion | None" = None
    ) -> None:
        self.thesaurus = thesaurus
        self.words = words
        self._tables: _Tables = _Tables()
        if earlier and earlier.thesaurus is thesaurus:
            known = len(earlier._tables.key_numbers)
            if words[:known] == earlier.words:
                self._tables = earlier._tables
        for number in range(len(self._tables.key_numbers), len(words)):
            self._add(number, words[number])
        self._query_words: Recent[str, QueryWord] = Recent(_RECENT_WORDS)
        self._matching: Recent[QueryWord, Matching] = Recent(_RECENT_WORDS)
        self._edges: Recent[QueryWord, NDArray[np.uint8]] = Recent(_RECENT_WORDS)
        self._senses = list(self._tables.senses)
        self._sense_numbers = np.array(self._tables.sense_numbers, np.intp)
        self.spellings = self._tables.spellings[: len(words)]
        """Each word folded."""
        self.keys = list(self._tables.keys)
        self.key_numbers = np.array(self._tables.key_numbers, np.intp)
        """Each word's place in `keys`: spellings of one tag share it."""

    def query_word(self, text: str) -> QueryWord:
        return self._query_words.get(text, self._query_word)

    def _query_word(self, text: str) -> QueryWord:
        return QueryWord(text, self.thesaurus.name(text), self.thesaurus.query_senses(text))

    def tag_word(self, tag: str, confidence: float, synset: str | None) -> QueryWord:
        sense = self.thesaurus.sense(tag, synset)
        return QueryWord(
            tag, self.thesaurus.name(tag), (sense,) if sense else (), confidence, typed=False
        )

    def named(self, text: str) -> Rows:
        """The words that are this tag, another name of its term, or it with other accents."""
        named = self._tables.named.get(self.thesaurus.name(text), [])
        return self._known([*named, *self._spelt_alike(text)])

    def equal(self, word: QueryWord) -> Rows:
        """The word itself and its synonyms."""
        return self.matching(word).equal

    def matching(self, word: QueryWord) -> Matching:
        return self._matching.get(word, self._find_matching)

    def _find_matching(self, word: QueryWord) -> Matching:
        borrowed = self.thesaurus.borrows_sense(word.text)
        names = {word.name, *self._shared_names(word.text)}
        concepts = [("term", name) for name in names]
        if not borrowed:
            concepts += [("sense", sense) for sense in word.senses] + self._through_members(word)
        found = self._below(concepts) | dict.fromkeys(self._spelt_alike(word.text), 0)
        numbers, steps = np.array([[*found], [*found.values()]], np.intp)
        return Matching(numbers, steps, numbers[steps == 0])

    def containing(self, runs: Sequence[Sequence[str]]) -> Rows:
        """Names, and tags outside WordNet, that hold each run of words: "gogh" in "Van Gogh"."""
        if not runs or not all(runs):
            return self._known([])
        names, forms = self._tables.names, self.thesaurus.lexicon.singular_and_plurals
        patterns = [[forms(word) for word in run] for run in runs]
        return self._known(
            [
                number
                for number in self.with_word(runs[0][0]).tolist()
                if number in names and all(_holds(*names[number], one) for one in patterns)
            ]
        )

    def with_word(self, word: str) -> Rows:
        """The tags in which a folded word, its singular or its plural stands."""
        forms = self.thesaurus.lexicon.singular_and_plurals(word)
        return self._known(sorted({n for f in forms for n in self._tables.with_word.get(f, ())}))

    def near(self, word: str, edits: int) -> dict[str, int]:
        """The words of tags that are within so many edits of this one."""
        return self._spellings.near(word, edits)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings.of(list(self._tables.with_word))

    @cached_property
    def spellings_of_keys(self) -> list[list[int]]:
        """The words that share each of `keys`."""
        found: list[list[int]] = [[] for _ in self.keys]
        for number, key in enumerate(self.key_numbers.tolist()):
            found[key].append(number)
        return found

    def _spelt_alike(self, text: str) -> list[int]:
        """Accents and plurals aside. Two of the collection's own terms are never the same."""
        alike, own_term = self._below([self._folded(text)]), self.thesaurus.own_term
        if own_term(text) is None:
            return list(alike)
        return [number for number in alike if own_term(self.words[number].tag) is None]

    def _folded(self, text: str) -> _Concept:
        return "folded", self.thesaurus.key(fold(text))

    def edges(self, query: Sequence[QueryWord]) -> NDArray[np.uint8]:
        """The distance of each query word, in its closest sense, to each word."""
        senses = [*dict.fromkeys(sense for word in query for sense in word.senses)]
        # One pass through WordNet serves all the words, and none is needed if all are recent.
        to_senses = cache(lambda: dict(zip(senses, self._distances(senses), strict=True)))
        rows = [self._edges.get(word, lambda w: self._find_edges(w, to_senses)) for word in query]
        return np.array(rows, np.uint8).reshape(len(query), len(self.words))

    def _find_edges(
        self, word: QueryWord, to_senses: Callable[[], Mapping[str, NDArray[np.uint8]]]
    ) -> NDArray[np.uint8]:
        row = np.full(len(self.words), MAX_DISTANCE, np.uint8)
        if word.senses:
            closest = np.min([to_senses()[sense] for sense in word.senses], axis=0)
            row[:] = closest[self._sense_numbers]
        # From a typed group to its members is one step. An example's tags keep WordNet's paths.
        members = self._through_members(word) if word.typed else []
        for number, steps in self._below(members).items():
            row[number] = min(int(row[number]), steps + 1)
        row[self._spelt_alike(word.text)] = 0
        # The collection's own hierarchy adds paths to WordNet's.
        for name, up in self._own_line(word.text).items():
            for number, steps in self._tables.below.get(("own", name), ()):
                if number < len(row):
                    row[number] = min(int(row[number]), up + steps)
        return row

    @cached_property
    def _distances(self) -> Callable[[Sequence[str]], NDArray[np.uint8]]:
        return self.thesaurus.lexicon.towards(self._senses or [None])

    def _own_line(self, word: str) -> dict[str, int]:
        """The names of the word and its broader own terms, each with the steps up to it."""
        line: dict[str, int] = {}
        for term, up in {word: 0, **self.thesaurus.parents(word, own_only=True)}.items():
            line.setdefault(self.thesaurus.name(term), up)
        return line

    def _shared_names(self, word: str) -> list[str]:
        """The names of all terms that have the word as a synonym or label, unless it is a tag."""
        thesaurus = self.thesaurus
        names = [thesaurus.key(term.tag) for term in thesaurus.own_terms(word)]
        return [] if thesaurus.key(word) in names else names

    def _through_members(self, word: QueryWord) -> list[_Concept]:
        """The concepts that link "people" to "person" and its kinds, in both directions."""
        concepts = [("member", sense) for sense in word.senses]
        if member := self.thesaurus.member_sense(word.text):
            concepts += [("sense", member), ("member", member)]
        return concepts

    def _below(self, concepts: Iterable[_Concept]) -> dict[int, int]:
        """The words below any of these, each with the fewest steps up."""
        found: dict[int, int] = {}
        for concept in concepts:
            for number, steps in self._tables.below.get(concept, ()):
                if number < len(self.words):
                    found[number] = min(steps, found.get(number, steps))
        return found

    def _known(self, numbers: Sequence[int]) -> Rows:
        return np.array([number for number in numbers if number < len(self.words)], np.intp)

    def _add(self, number: int, word: Word) -> None:
        thesaurus, lexicon, tables = self.thesaurus, self.thesaurus.lexicon, self._tables
        sense = thesaurus.sense(word.tag, word.synset)
        above = {("own", name): up for name, up in self._own_line(word.tag).items()}
        for term, up in {word.tag: 0, **thesaurus.parents(word.tag)}.items():
            above.setdefault(("term", thesaurus.name(term)), up)
            if term_sense := (thesaurus.sense(term) if up else sense):
                start = up + thesaurus.borrows_sense(term)
                senses = {term_sense: 0, **lexicon.ancestors(term_sense)}
                for ancestor, steps in senses.items():
                    above.setdefault(("sense", ancestor), start + steps)
                for member, steps in _members(thesaurus, term, senses).items():
                    above.setdefault(("member", member), start + steps)
        above[self._folded(word.tag)] = 0
        for concept, steps in above.items():
            tables.below[concept].append((number, steps))
        tables.named[thesaurus.name(word.tag)].append(number)
        parts, variants = words_and_variants(word.tag)
        if not lexicon.senses(word.tag) or _is_name(thesaurus, word.tag):
            tables.names[number] = parts, variants
        for part in {*parts, *variants}:
            tables.with_word[part].append(number)
        tables.sense_numbers.append(tables.senses.setdefault(sense, len(tables.senses)))
        tables.spellings.append(fold(word.tag.replace("_", " ")))
        tables.key_numbers.append(tables.keys.setdefault(word.key, len(tables.keys)))


def _members(thesaurus: Thesaurus, tag: str, senses: Mapping[str, int]) -> dict[str, int]:
    """For a tag that names a group, the senses of its members, with the steps up to each."""
    if member := thesaurus.member_sense(tag):
        return {member: 0, **thesaurus.lexicon.ancestors(member)}
    steps = [senses[group] for group in GROUPS_OF_PEOPLE & senses.keys()]
    return {PERSON: min(steps) + 1} if steps else {}


def _holds(words: list[str], variants: list[str], pattern: Sequence[Sequence[str]]) -> bool:
    among = words + variants if len(pattern) == 1 else words
    return any(
        all(among[start + at] in forms for at, forms in enumerate(pattern))
        for start in range(len(among) - len(pattern) + 1)
    )


def _is_name(thesaurus: Thesaurus, tag: str) -> bool:
    return " " in tag and all(meaning.proper for meaning in thesaurus.lexicon.meanings(tag))
