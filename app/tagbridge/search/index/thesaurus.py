"""What words mean in one collection."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

from tagbridge.errors import InvalidInputError
from tagbridge.search.index.recent import Recent
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.lexicon.collectives import MEMBERS
from tagbridge_models.lexicon.context import SenseChooser
from tagbridge_models.lexicon.english import normalise
from tagbridge_models.taggers.siglip.vocabulary import default_subjects
from tagbridge_models.terms import Term, ancestors

_SUGGESTIONS = 5
_CLOSE_SPELLING = 75
"""Out of 100. A term spelt this much like a refused tag is suggested before related terms."""
_RECENT_TAGS = 2_000

_Shown = tuple[str | None, str | None, str | None]


class Thesaurus:
    """Looks a word up in the collection's terms, the tagger's, the default ones, then WordNet."""

    def __init__(
        self,
        lexicon: Lexicon,
        own: Sequence[Term],
        taggers: Sequence[Term],
        common: Sequence[Term],
        *,
        strict: bool = False,
        uris: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        self.lexicon = lexicon
        self.vocabulary = taggers or own or common
        """The words that the collection's tagger gives."""
        self.is_default = not (taggers or own)
        self.own = own
        self.strict = strict
        """Whether only the collection's own terms may be given as tags."""
        self.senses = SenseChooser(lexicon, common, default_subjects())
        """Chooses the senses of a picture's human tags."""
        self._own = _by_name(lexicon, own)
        self._taggers = {
            lexicon.key(name): term for term in (*common, *taggers) for name in term.synonyms
        } | {lexicon.key(term.tag): term for term in (*common, *taggers)}
        self._uris = {lexicon.key(tag): uri for tag, uri in uris.items()}
        self._members = {lexicon.key(word): sense for word, sense in MEMBERS.items()}
        self._senses_by_parents: dict[str, str | None] = {}
        self._shown: Recent[tuple[str, str | None, str | None], _Shown] = Recent(_RECENT_TAGS)

    def key(self, word: str) -> str:
        """A tag's identity as the database holds it."""
        return (self.lexicon.key(word) or word)[:600]

    def term(self, word: str) -> Term | None:
        """The entry for a tag, a synonym or a label, in any of the vocabularies."""
        return self.own_term(word) or self._taggers.get(self.lexicon.key(word))

    def own_term(self, word: str) -> Term | None:
        """The same, among the collection's own terms."""
        return next(iter(self.own_terms(word)), None) if self._own else None

    def own_terms(self, word: str) -> Sequence[Term]:
        """All own terms that the word names. Terms can share a synonym or a label.

        Where a singular and its plural name different terms, the spelling decides.
        """
        terms = self._own.get(self.lexicon.key(word), ())
        if len(terms) < 2:
            return terms
        spelt = normalise(word)
        return [t for t in terms if spelt in map(normalise, (t.tag, *t.other_names))] or terms

    def meant(self, word: str) -> Sequence[Term]:
        """The own term whose tag the word is, or else all that have it as another name."""
        terms = self.own_terms(word)
        is_tag = len(terms) > 1 and self.key(terms[0].tag) == self.key(word)
        return terms[:1] if is_tag else terms

    def as_tag(self, word: str) -> str | None:
        """The tag that a word is stored as. Under `strict` that is its one term's, or None."""
        if not self.strict:
            return word
        terms = self.meant(word)
        return terms[0].tag if len(terms) == 1 else None

    def name(self, word: str) -> str:
        """The key of the word's term, which all its synonyms and labels share."""
        term = self.term(word)
        return self.key(term.tag if term else word)

    def uri(self, tag: str) -> str | None:
        """The URI of the tag's term, or else the one that a catalogue gave."""
        term = self.term(tag)
        if not self._uris:
            return (term and term.uri) or None
        names = (tag, term.tag) if term else (tag,)
        from_catalogue = (self._uris.get(self.lexicon.key(name)) for name in names)
        return (term and term.uri) or next(filter(None, from_catalogue), None)

    def label(self, tag: str, language: str | None) -> str | None:
        """The tag's preferred name in a language, or else the tag. None without a language."""
        if not language:
            return None
        term = self.own_term(tag)
        return (term and term.label(language)) or tag

    def shown(self, tag: str, synset: str | None, language: str | None) -> _Shown:
        """Its `label`, `sense` and `uri`. A page of results needs them for hundreds of tags."""
        return self._shown.get((tag, synset, language), self._find_shown)

    def _find_shown(self, asked: tuple[str, str | None, str | None]) -> _Shown:
        tag, synset, language = asked
        return self.label(tag, language), self.sense(tag, synset), self.uri(tag)

    def admit_human(self, tag: str) -> str:
        """The tag to store for what a person typed.

        Under a strict vocabulary a synonym or label becomes its term, and any other tag raises
        InvalidInputError.
        """
        if (stored := self.as_tag(tag)) is not None:
            return stored
        if terms := self.own_terms(tag):
            raise InvalidInputError(
                f"{tag!r} names several terms of the strict vocabulary. "
                f"Choose one: {_quoted(term.tag for term in terms[:_SUGGESTIONS])}."
            )
        raise InvalidInputError(
            f"{tag!r} is not in the collection's strict vocabulary. The nearest terms are "
            f"{_quoted(self.nearest_terms(tag))}. Use a term, or add this one to the vocabulary."
        )

    def nearest_terms(self, word: str) -> list[str]:
        """Own terms that are spelt like the word, then WordNet's synonyms and ancestors of it."""
        from rapidfuzz import fuzz, process

        spelt = process.extract(
            self.lexicon.key(word), self._own_names, scorer=fuzz.ratio, limit=_SUGGESTIONS
        )
        close = [name for name, score, _ in spelt if score >= _CLOSE_SPELLING]
        sense = self.sense(word)
        senses = [sense, *self.lexicon.ancestors(sense)] if sense else []
        related = [lemma for sense in senses for lemma in self.lexicon.lemmas(sense)]
        parts = word.split()
        for names in ([*close, *related, *parts], [name for name, _, _ in spelt]):
            if tags := [term.tag for name in names for term in self.own_terms(name)]:
                return list(dict.fromkeys(tags))[:_SUGGESTIONS]
        return []

    @cached_property
    def _own_names(self) -> list[str]:
        return list(self._own)

    def sense(self, word: str, proposed: str | None = None) -> str | None:
        """A tag's one WordNet sense. `proposed` comes from its tagger or its picture's tags."""
        own = self.own_term(word)
        english = _english(own) if own else word
        if own and own.labels:
            # WordNet is English, so the German "Hut" must be looked up as "hat".
            word, proposed = english, None
        taggers = self._taggers.get(self.lexicon.key(word))
        return (
            (own and (own.synset or self._sense_by_parents(own)))
            or proposed
            or (taggers and taggers.synset)
            or self.lexicon.default_sense(english)
        )

    def _sense_by_parents(self, term: Term) -> str | None:
        """The unusual sense that a term's parents point to, as "machines" does for "crane"."""
        if term.tag not in self._senses_by_parents:
            word = _english(term)
            senses = self.lexicon.senses(word) if term.parents else ()
            parents = [_english(self.own_term(name) or Term(name)) for name in term.parents]
            chosen = self.senses.choose([word, *parents])[0] if len(senses) > 1 else None
            self._senses_by_parents[term.tag] = chosen
        return self._senses_by_parents[term.tag]

    def member_sense(self, word: str) -> str | None:
        """For a word that is in effect a plural, such as "people", the sense of its singular."""
        own = self.own_term(word)
        return self._members.get(self.lexicon.key(_english(own) if own else word))

    def query_senses(self, word: str) -> tuple[str, ...]:
        """The vocabulary's sense, or for any other word all of its senses."""
        if self.term(word) is None:
            return self.lexicon.senses(word)
        sense = self.sense(word)
        return (sense,) if sense else ()

    @cached_property
    def vocabulary_senses(self) -> dict[str, str | None]:
        """The sense of each word that the tagger gives, in the order of the alphabet."""
        return {tag: self.sense(tag) for tag in sorted(term.tag for term in self.vocabulary)}

    def borrows_sense(self, word: str) -> bool:
        """Whether the term has a broader word's sense, as "picnic table" has that of "table"."""
        term = self.term(word)
        if term is None or not term.parents or term.synset is None:
            return False
        return term.synset not in self.lexicon.senses(term.tag) and (
            self.own_term(word) is None or term.synset in map(self.sense, term.parents)
        )

    def parents(self, word: str, *, own_only: bool = False) -> dict[str, int]:
        """All broader terms, nearest first, each with the number of steps up to it."""
        find = self.own_term if own_only else self.term
        return ancestors(word, lambda name: term.parents if (term := find(name)) else ())


def _english(term: Term) -> str:
    return term.label("en") or term.tag


def _by_name(lexicon: Lexicon, terms: Sequence[Term]) -> dict[str, list[Term]]:
    """The terms under the keys of all their names. A term's own tag counts before other names."""
    found = defaultdict(list, {lexicon.key(term.tag): [term] for term in terms})
    for term in terms:
        for key in {lexicon.key(name) for name in term.other_names}:
            if not (key in found and found[key][0] is term):
                found[key].append(term)
    return dict(found)


def _quoted(tags: Iterable[str]) -> str:
    return ", ".join(map(repr, tags))
