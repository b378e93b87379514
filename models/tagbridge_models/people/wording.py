"""Tells the kind of a text from its words, through WordNet and the lists in words.txt."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import takewhile

from tagbridge_models.lexicon import STOP_WORDS, Lexicon
from tagbridge_models.lexicon.english import normalise, split_words
from tagbridge_models.lexicon.meanings import Meaning
from tagbridge_models.people.lists import WORDS, Kind, sections
from tagbridge_models.terms import Term

PERSON, PRIMATE, HUMAN = "person.n.01", "primate.n.02", "hominid.n.01"
_PEOPLE = frozenset({PERSON, "people.n.01", HUMAN})
# WordNet's lexicographer files for acts, attributes, the body, events, feelings, groups, people
# and states. "Jewish wedding" and "criminal face" judge people as "Jewish" and "criminal" do.
_ABOUT_PEOPLE = frozenset({4, 7, 8, 11, 12, 14, 18, 26})
_LIKENESSES = frozenset({"portrait", "photo", "photograph", "picture", "image", "selfie"})
_TIMES = frozenset({"period", "age", "era", "epoch", "time"})
_NO_THINGS = _LIKENESSES | _TIMES
_STAND_FOR_PEOPLE = frozenset({"family", "couple", "skin", "race"})
_SAINTS = frozenset({"saint", "st", "san", "santa", "sainte"})
_LONGEST_ENTRY, _LONGEST_NAME = 4, 3
_SHORT_WORD = 4
"""Words this short often mean something else in other languages, as "con" does."""
_LONGEST_ENDING, _SHORTEST_STEM = 2, 5
_UNSPACED = re.compile("[\u3040-\u9fff\uac00-\ud7af\U0001f300-\U0001faff]")
"""Chinese, Japanese, Korean and emoji, where no space need stand around a word."""
_CACHED = 2**17


class _Role(Enum):
    """What one word does to the text around it."""

    PLAIN = auto()
    PRIMATE = auto()
    ALWAYS = auto()
    OF_PEOPLE = auto()
    BEFORE_A_PERSON = auto()
    LAST_WORD = auto()
    IN_ENGLISH = auto()
    """Like OF_PEOPLE, except among foreign words: "Mann" is a surname, but not in "ein Mann"."""


_LISTED_ROLES = {
    "not sensitive": _Role.PLAIN,
    "before a person": _Role.BEFORE_A_PERSON,
    "as the last word": _Role.LAST_WORD,
    "of people": _Role.OF_PEOPLE,
    "in english": _Role.IN_ENGLISH,
    "always": _Role.ALWAYS,
}
_FOREIGN_ROLES = {"primates": _Role.PRIMATE, "sensitive in other languages": _Role.ALWAYS}


class Wording:
    """Needs no embedding model. `common` holds everyday terms, whose senses are trusted."""

    def __init__(self, lexicon: Lexicon, common: Sequence[Term]) -> None:
        lists = sections(WORDS)
        self.lexicon = lexicon
        self._common = {lexicon.key(term.tag): term.synset for term in common}
        self._sensitive = frozenset(lists["sensitive senses"])
        self._belittling = frozenset(map(normalise, lists["belittling"]))
        self._figures = frozenset(lists["figures"])
        self._foreign = {normalise(w): role for s, role in _FOREIGN_ROLES.items() for w in lists[s]}
        self._foreign_adjectives, self._foreign_people, self._foreign_small_words = (
            frozenset(map(normalise, lists[f"{section} in other languages"]))
            for section in ("of people", "people", "small words")
        )
        self._unspaced = {w: role for w, role in self._foreign.items() if _UNSPACED.match(w)}
        self._listed = {w: _Role.PRIMATE for w in lists["primates"] if w.isascii()}
        self._listed |= {w: role for s, role in _LISTED_ROLES.items() for w in lists[s]}
        self._role = lru_cache(_CACHED)(self._find_role)
        self._kind_of_text = lru_cache(_CACHED)(self._find_kind)

    def kind(self, text: str, sense: str | None = None) -> Kind:
        """`sense` is the WordNet sense that a vocabulary or a tagger gave to the whole text."""
        return self._kind_of_text(text, sense)

    def _find_kind(self, text: str, sense: str | None) -> Kind:
        text = normalise(text)
        words = self.words(text)
        roles = [self._role(word) for word in words]
        if _Role.IN_ENGLISH in roles:
            meant = _Role.OF_PEOPLE if self._are_english(words) else _Role.PLAIN
            roles = [meant if role is _Role.IN_ENGLISH else role for role in roles]
        if not text.isascii():
            roles += [role for entry, role in self._unspaced.items() if entry in text]
        found = self._kind(words, roles)
        if sense and not self.is_common(text):
            found = max(found, self._kind([text], [self._role_of_sense(sense)]))
        return found

    def may_belittle(self, text: str) -> bool:
        """Whether a short text names a thing, such as a pig or a devil, that people get called."""
        words = self.words(text)
        keys = (key for word in words for key in (word, self.lexicon.key(word)))
        return len(words) <= _LONGEST_NAME and not self._belittling.isdisjoint(keys)

    def is_english(self, text: str) -> bool:
        """Whether WordNet or the lists know every word of the text, numbers aside."""
        return self._are_english(self.words(text))

    def is_surname(self, text: str) -> bool:
        """Whether English knows the text only as a person's name, as it does the German "Mann"."""
        meanings = self.lexicon.meanings(text)
        return bool(meanings) and all(meaning.proper and meaning.person for meaning in meanings)

    def is_common(self, text: str) -> bool:
        """Whether the text is an everyday term or a listed exception, and needs no other test."""
        key = self.lexicon.key(text)
        return key in self._common or self._listed_role(normalise(text)) is _Role.PLAIN

    def _kind(self, words: Sequence[str], roles: Sequence[_Role]) -> Kind:
        if _Role.ALWAYS in roles or self._judges_in_another_language(words):
            return Kind.SENSITIVE
        for at, role in enumerate(roles):
            before, after = words[:at], words[at + 1 :]
            if role is _Role.BEFORE_A_PERSON and self._starts_with_a_person(after):
                return Kind.SENSITIVE
            if role is _Role.LAST_WORD and self._ends_a_name(words[at], before, after):
                return Kind.SENSITIVE
            if role is _Role.OF_PEOPLE and not (
                self._describes_a_thing(words[at], after) or _names_a_saint_or_maker(before)
            ):
                return Kind.SENSITIVE
        return Kind.PRIMATE if _Role.PRIMATE in roles else Kind.ORDINARY

    def _judges_in_another_language(self, words: Sequence[str]) -> bool:
        """Whether a word such as "sauvages" stands beside a word for people, or beside no noun."""
        for at, word in enumerate(words):
            if word in self._foreign_adjectives:
                beside = {*words[max(at - 1, 0) : at], *words[at + 1 : at + 2]}
                beside = {other.rpartition("'")[2] for other in beside}  # As in "l'homme".
                nouns = beside - self._foreign_small_words - STOP_WORDS
                if not nouns or any(n in self._foreign_people or self._is_person(n) for n in nouns):
                    return True
        return False

    def words(self, text: str) -> list[str]:
        """Listed phrases and WordNet's compounds stay whole. Other hyphens part their words."""
        rest = split_words(text)
        found: list[str] = []
        while rest:
            word = self._first_word(rest[:_LONGEST_ENTRY])
            del rest[: word.count(" ") + 1]
            is_whole = "-" not in word or self._listed_role(word) or self.lexicon.senses(word)
            found += [word] if is_whole else filter(None, word.split("-"))
        return found

    def _first_word(self, words: Sequence[str]) -> str:
        if len(words) == 1:
            return words[0]
        runs = (" ".join(words[:size]) for size in range(len(words), 1, -1))
        listed = next((run for run in runs if self._listed_role(run)), words[0])
        compound = next(iter(self.lexicon.phrases(" ".join(words))), words[0])
        return (
            listed
            if len(listed) >= len(compound) or self._hides_a_judgement(compound)
            else compound
        )

    def _hides_a_judgement(self, compound: str) -> bool:
        """Whether it is a compound for a person, such as "wild man", that must be read in parts."""
        return (
            any(self._listed_role(part) not in (None, _Role.PLAIN) for part in compound.split())
            and not self.is_common(compound)
            and self._is_person(compound)
        )

    def _listed_role(self, word: str) -> _Role | None:
        return self._listed.get(word) or self._listed.get(self.lexicon.key(word))

    def _find_role(self, word: str) -> _Role:
        if role := self._listed_role(word):
            return role
        if self._is_unknown(word):
            shortest = min(len(word), max(len(word) - _LONGEST_ENDING, _SHORTEST_STEM))
            stems = (word[:size] for size in range(len(word), shortest - 1, -1))
            return next((self._foreign[s] for s in stems if s in self._foreign), _Role.PLAIN)
        meaning = self._meaning(word)
        if meaning is None or word in STOP_WORDS:
            return _Role.PLAIN
        role = self._role_of_sense(meaning.sense)
        if role is not _Role.OF_PEOPLE:
            return role
        if self.lexicon.key(word) in self._common or self._names_a_figure(word, meaning):
            return _Role.PLAIN
        lemmas = self.lexicon.lemmas(meaning.sense)
        if meaning.proper and not meaning.descendants and any(f" {word}" in n for n in lemmas):
            # A surname. It may be the only noun of a word such as "strong".
            return _Role.IN_ENGLISH if self._noun_share(word) >= 0.5 else _Role.PLAIN
        return _Role.IN_ENGLISH if len(word) <= _SHORT_WORD else role

    def _role_of_sense(self, sense: str) -> _Role:
        line = self._line(sense)
        if PRIMATE in line and HUMAN not in line:
            return _Role.PRIMATE
        if not line.isdisjoint(self._figures):
            return _Role.PLAIN
        # WordNet writes named people, nationalities and faiths with a capital.
        meanings = self.lexicon.meanings(sense.rpartition(".n.")[0]) if PERSON in line else ()
        named = any(m.proper for m in meanings if m.sense == sense)
        return _Role.OF_PEOPLE if named or not line.isdisjoint(self._sensitive) else _Role.PLAIN

    def _names_a_figure(self, word: str, meaning: Meaning) -> bool:
        """Whether a person's name is also that of a figure of myth, as "Diana" is."""
        others = (other for other in self.lexicon.meanings(word) if other.proper)
        return meaning.proper and any(self._figures & self._line(other.sense) for other in others)

    def _describes_a_thing(self, word: str, after: Sequence[str]) -> bool:
        """As in "African elephant". A plural, as in "slaves pick cotton", describes nothing."""
        run = list(takewhile(self._continues_a_noun_phrase, after))
        meanings = [meaning for other in run if (meaning := self._meaning(other))]
        return (
            bool(meanings)
            and self.lexicon.key(word) == word
            and meanings[-1].kind not in _ABOUT_PEOPLE
            and not any(self._is_person(o) or self.lexicon.key(o) in _NO_THINGS for o in run)
        )

    def _ends_a_name(self, word: str, before: Sequence[str], after: Sequence[str]) -> bool:
        """As in "Komsa culture", "cultures" or "culture of the Maya", but not "culture" alone."""
        return after[0] in STOP_WORDS if after else bool(before) or self.lexicon.key(word) != word

    def _continues_a_noun_phrase(self, word: str) -> bool:
        is_participle = word.endswith("ing") and self._noun_share(word) < 0.5
        return word not in STOP_WORDS and (not is_participle or word in self._common)

    def _starts_with_a_person(self, words: Sequence[str]) -> bool:
        """True of "man in a hat", but not of "baby bear"."""
        if not words or not self._is_person(words[0]):
            return False
        following = self._meaning(words[1]) if len(words) > 1 else None
        return not (self.lexicon.key(words[0]) == "baby" and following and following.living)

    def _is_person(self, word: str) -> bool:
        meaning = self._meaning(word)
        if meaning is None or self._noun_share(word) < 0.25:
            return False
        stands_for_people = self.lexicon.key(word) in _STAND_FOR_PEOPLE
        return stands_for_people or not self._line(meaning.sense).isdisjoint(_PEOPLE)

    def _are_english(self, words: Sequence[str]) -> bool:
        return not any(self._is_unknown(w) and not w[0].isdigit() for w in words)

    def _is_unknown(self, word: str) -> bool:
        known = word in STOP_WORDS or word in self._listed
        return not known and self.lexicon.noun_share(word) is None

    def _noun_share(self, word: str) -> float:
        return self.lexicon.noun_share(word) or 0.0

    def _meaning(self, word: str) -> Meaning | None:
        """The everyday sense of a word, else its likeliest in a picture."""
        everyday = self._common.get(self.lexicon.key(word))
        meanings = self.lexicon.meanings(word)
        return max(meanings, key=lambda m: (m.sense == everyday, m.plausibility), default=None)

    def _line(self, sense: str) -> set[str]:
        return {sense, *self.lexicon.ancestors(sense)}


def _names_a_saint_or_maker(before: Sequence[str]) -> bool:
    """Whether the next word is a name as in "Saint Anne" or "in the style of Monet"."""
    return bool(before) and (before[-1] in _SAINTS or list(before[-2:]) == ["style", "of"])
