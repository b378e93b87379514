"""How a query word relates to each word that a collection's bags hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tagbridge.db.bulk.tags import Word
from tagbridge.db.tokens import stored_tokens
from tagbridge.search.index.columns import Rows
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge_models.lexicon import MAX_DISTANCE
from tagbridge_models.lexicon.collectives import GROUPS_OF_PEOPLE, PERSON
from tagbridge_models.lexicon.english import normalise

_RECENT_SENSES = 1_000

_Concept = tuple[str, str]
"""A kind of link, and what it leads to.

("sense", sense) is WordNet's hierarchy, ("term", name) that of all the vocabularies, and
("own", name) that of the collection's. ("member", sense) leads from a group to its members.
"""


@dataclass(frozen=True)
class QueryWord:
    text: str
    name: str
    senses: tuple[str, ...]
    weight: float = 1.0
    """For an example's tag, its confidence."""
    typed: bool = True
    """False for an example's tag."""


@dataclass
class _Tables:
    """Lists of word numbers. They only grow, so a reader ignores the numbers that it lacks."""

    named: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    below: dict[_Concept, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    """The words below each concept, with their steps up to it."""
    containing: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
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
        self._recent: dict[str, NDArray[np.uint8]] = {}
        self._senses = list(self._tables.senses)
        self._sense_numbers = np.array(self._tables.sense_numbers, np.intp)
        self.spellings = self._tables.spellings[: len(words)]
        """Each word without differences of case or Unicode form."""
        self.keys = list(self._tables.keys)
        self.key_numbers = np.array(self._tables.key_numbers, np.intp)
        """Each word's place in `keys`: spellings of one tag share it."""

    def query_word(self, text: str) -> QueryWord:
        return QueryWord(text, self.thesaurus.name(text), self.thesaurus.query_senses(text))

    def tag_word(self, tag: str, confidence: float, synset: str | None) -> QueryWord:
        sense = self.thesaurus.sense(tag, synset)
        return QueryWord(
            tag, self.thesaurus.name(tag), (sense,) if sense else (), confidence, typed=False
        )

    def is_tag(self, text: str) -> bool:
        """Whether some item carries it, or the collection's own vocabulary lists it."""
        named = self._tables.named.get(self.thesaurus.name(text), [])
        return bool(len(self._known(named)) or self.thesaurus.own_term(text))

    def equal(self, word: QueryWord) -> Rows:
        """The word itself and its synonyms."""
        return np.array([n for n, steps in self.matching(word).items() if steps == 0], np.intp)

    def matching(self, word: QueryWord) -> dict[int, int]:
        """The word itself, its synonyms and its descendants, each with the steps down to it."""
        borrowed = self.thesaurus.borrows_sense(word.text)
        names = {word.name, *self._shared_names(word.text)}
        concepts = [("term", name) for name in names]
        if not borrowed:
            concepts += [("sense", sense) for sense in word.senses] + self._through_members(word)
        return self._below(concepts)

    def containing(self, tokens: Sequence[str]) -> Rows:
        """Names, and tags outside WordNet, of which these are a part: "gogh" of "Van Gogh"."""
        holders = [set(self._tables.containing.get(token, ())) for token in tokens]
        return self._known(sorted(set.intersection(*holders)) if holders else [])

    def edges(self, query: Sequence[QueryWord]) -> NDArray[np.uint8]:
        """The distance of each query word, in its closest sense, to each word."""
        result = np.full((len(query), len(self.words)), MAX_DISTANCE, np.uint8)
        to_senses = self._to_senses([sense for word in query for sense in word.senses])
        for row, word in zip(result, query, strict=True):
            if word.senses:
                closest = np.min([to_senses[sense] for sense in word.senses], axis=0)
                row[:] = closest[self._sense_numbers]
            # From a typed group to its members is one step. An example's tags keep WordNet's paths.
            members = self._through_members(word) if word.typed else []
            for number, steps in self._below(members).items():
                row[number] = min(int(row[number]), steps + 1)
            # The collection's own hierarchy adds paths to WordNet's.
            for name, up in self._own_line(word.text).items():
                for number, steps in self._tables.below.get(("own", name), ()):
                    if number < len(row):
                        row[number] = min(int(row[number]), up + steps)
        return result

    def _to_senses(self, senses: Sequence[str]) -> dict[str, NDArray[np.uint8]]:
        """The distances from each of these to all the words' senses. Recent ones are kept."""
        known = self._recent
        if missing := [sense for sense in dict.fromkeys(senses) if sense not in known]:
            table = self.thesaurus.lexicon.distances(missing, self._senses or [None])
            known = known | dict(zip(missing, table, strict=True))
            self._recent = known if len(known) <= _RECENT_SENSES else {}
        return known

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
        for concept, steps in above.items():
            tables.below[concept].append((number, steps))
        tables.named[thesaurus.name(word.tag)].append(number)
        if not lexicon.senses(word.tag) or _is_name(thesaurus, word.tag):
            for token in stored_tokens(word.tag, lexicon):
                tables.containing[token].append(number)
        tables.sense_numbers.append(tables.senses.setdefault(sense, len(tables.senses)))
        tables.spellings.append(normalise(word.tag))
        tables.key_numbers.append(tables.keys.setdefault(word.key, len(tables.keys)))


def _members(thesaurus: Thesaurus, tag: str, senses: Mapping[str, int]) -> dict[str, int]:
    """For a tag that names a group, the senses of its members, with the steps up to each."""
    if member := thesaurus.member_sense(tag):
        return {member: 0, **thesaurus.lexicon.ancestors(member)}
    steps = [senses[group] for group in GROUPS_OF_PEOPLE & senses.keys()]
    return {PERSON: min(steps) + 1} if steps else {}


def _is_name(thesaurus: Thesaurus, tag: str) -> bool:
    return " " in tag and all(meaning.proper for meaning in thesaurus.lexicon.meanings(tag))
