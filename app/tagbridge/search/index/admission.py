"""The one rule for whether a machine may say a word about a picture.

Taggers ask it before they give a tag. The index and the presenter ask it again when they read
stored tags, so it also covers tags from an import or from an earlier release. Search asks it
before it compares a text with pictures. docs/people.md describes the rule.
"""

import hashlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import features
from tagbridge.db.bulk.keys import Keys
from tagbridge.db.bulk.tags import TagRows
from tagbridge.db.tags import MachineTag
from tagbridge.search.index.blocking import Blocked
from tagbridge.search.index.term_kinds import TermKinds
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge_models.arrays import Floats
from tagbridge_models.people import Guard, Kind, Wording
from tagbridge_models.people.lists import WORDS, sections
from tagbridge_models.terms import Assign, Term


class Verdict(Enum):
    ADMITTED = auto()
    ON_PRIMATES = auto()
    """Only on a picture that shows a real ape or monkey."""
    SENSITIVE = auto()
    """Only offered for review, because it judges a person by appearance."""
    REVIEW = auto()
    """Only offered for review, because the vocabulary says so."""
    NEVER = auto()
    BLOCKED = auto()
    OUTSIDE = auto()
    """Not a term of a strict vocabulary. This limits tags, and never a query."""

    @property
    def is_for_review(self) -> bool:
        return self in (Verdict.SENSITIVE, Verdict.REVIEW)

    @property
    def is_for_people_only(self) -> bool:
        """Whether no machine may say the word about any picture."""
        return self not in (Verdict.ADMITTED, Verdict.ON_PRIMATES)


_BY_KIND = {
    Kind.ORDINARY: Verdict.ADMITTED,
    Kind.PRIMATE: Verdict.ON_PRIMATES,
    Kind.SENSITIVE: Verdict.SENSITIVE,
}


@dataclass(frozen=True, eq=False)
class Admission:
    """Get one from `Models.admission`. Verdicts are worked out on first use."""

    thesaurus: Thesaurus
    blocked: Sequence[str]
    wording: Wording
    guards: Callable[[], Sequence[Guard]]
    """Those that are at hand without loading a model."""
    embeds: bool
    """Whether the collection's tagger embeds its pictures."""
    embedded_kind: Callable[[str], Kind] = lambda tag: Kind.ORDINARY
    """The kind of a tag by its embedding. It catches what the word lists miss."""
    _verdicts: dict[tuple[str, str | None], Verdict] = field(default_factory=dict, init=False)

    def with_vectors(self, guard: Guard, vectors: Mapping[str, Floats]) -> "Admission":
        """The rule that also judges these tags by their text vectors."""

        def embedded_kind(tag: str) -> Kind:
            return guard.kind(tag, vectors[tag], self.wording) if tag in vectors else Kind.ORDINARY

        return replace(self, embedded_kind=embedded_kind)

    def with_kinds(self, kinds: Mapping[str, Kind]) -> "Admission":
        """The same, for tags whose vectors have been judged already."""
        return replace(self, embedded_kind=lambda tag: kinds.get(tag, Kind.ORDINARY))

    @cached_property
    def digest(self) -> str:
        """Changes with every edit, and every new word list, that may change a verdict."""
        terms = sorted(repr(replace(term, uri=None)) for term in self.thesaurus.own)
        rule = terms, sorted(self.blocked), self.thesaurus.strict, sections(WORDS)
        return hashlib.sha256(repr(rule).encode()).hexdigest()[:20]

    def assign(self, term: Term) -> Assign:
        """The value in force for a term of the vocabulary."""
        if term.assign:
            return term.assign
        verdict = self._of_term(term, term.tag, term.synset)
        return (
            "review" if verdict.is_for_review else "never" if verdict is Verdict.NEVER else "auto"
        )

    def of_tag(self, tag: str, synset: str | None = None) -> Verdict:
        """`synset` is the sense that a tagger gave the tag."""
        if (verdict := self._verdicts.get((tag, synset))) is None:
            # A person's answer is stored under the term, so it would never settle a synonym.
            stored, key = self.thesaurus.as_tag(tag), self.thesaurus.key
            is_inside = stored == tag or (stored is not None and key(stored) == key(tag))
            verdict = self._of_word(tag, synset) if is_inside else Verdict.OUTSIDE
            self._verdicts[tag, synset] = verdict
        return verdict

    def of_proposal(self, word: str, synset: str | None = None) -> Verdict:
        """For a tagger's word, which is still to be respelt by `Thesaurus.as_tag`."""
        if (tag := self.thesaurus.as_tag(word)) in (None, word):
            return self.of_tag(word, synset)
        return _strictest([self._of_word(word, synset), self.of_tag(tag or word, synset)])

    def of_query(self, text: str, embedded: tuple[Guard, Floats] | None = None) -> Verdict:
        """Whether machines may say which pictures fit a text, which may be a whole sentence.

        `embedded` means a search by look, in which pictures can be checked under any tagger.
        """
        if embedded and not self.embeds:
            return self._embedding.of_query(text, embedded)
        own = self.thesaurus.meant(text)
        verdicts = [self._of_word(text, None)]
        if not own and (self.thesaurus.own or self.blocked):
            parts = self._parts(text)
            verdicts += [self._of_word(part, None) for part in parts if self._has_own_rule(part)]
        if embedded:
            guard, vector = embedded
            kind = guard.kind(text, vector, self.wording)
            is_set = all(t.assign for t in own) if own else self._without_auto_terms(text) != text
            if kind is Kind.PRIMATE or not is_set:
                verdicts.append(_BY_KIND[kind])
        return _strictest(verdicts)

    def agrees_with(self, earlier: "Admission | None") -> bool:
        """Whether every tag that `earlier` was asked about gets the same verdict here."""
        if earlier is None or earlier is self:
            return earlier is self
        return self.confirms(earlier.verdicts())

    def verdicts(self) -> list[tuple[str, str | None, str]]:
        """Each tag that it has been asked about, with its sense and the name of its verdict."""
        return [(*word, verdict.name) for word, verdict in list(self._verdicts.items())]

    def confirms(self, verdicts: Iterable[tuple[str, str | None, str]]) -> bool:
        return all(self.of_tag(tag, synset).name == verdict for tag, synset, verdict in verdicts)

    def admitted(
        self, connection: Connection, stored: Mapping[int, Sequence[MachineTag]]
    ) -> dict[int, list[MachineTag]]:
        """Those of the images' stored machine tags that may be shown."""
        doubtful = [
            pk
            for pk, tags in stored.items()
            if any(self.of_tag(tag.tag, tag.synset) is Verdict.ON_PRIMATES for tag in tags)
        ]
        primates = self.showing_primates(connection, doubtful)
        return {
            pk: [tag for tag in tags if self._admits(tag, pk, primates)]
            for pk, tags in stored.items()
        }

    def admitted_rows(self, connection: Connection, tags: TagRows, documents: Keys) -> TagRows:
        """The same, for many items. A document's machine tags are its own words, and all stay."""
        owners = np.repeat(np.arange(len(tags.words)), tags.uses)
        judged = ~tags.human & ~np.isin(tags.pks, documents)
        keep, doubtful = ~judged, np.zeros_like(judged)
        for number, end in enumerate(np.cumsum(tags.uses).tolist()):
            word, part = tags.words[number], slice(end - tags.uses[number], end)
            verdict = self.of_tag(word.tag, word.synset) if judged[part].any() else None
            keep[part] |= verdict is Verdict.ADMITTED
            doubtful[part] = verdict is Verdict.ON_PRIMATES
        primates = self.showing_primates(connection, np.unique(tags.pks[doubtful]).tolist())
        keep |= doubtful & np.isin(tags.pks, list(primates))
        uses = np.bincount(owners[keep], minlength=len(tags.words))
        words = [word for word, count in zip(tags.words, uses, strict=True) if count]
        return TagRows(
            words,
            uses[uses > 0],
            tags.pks[keep],
            tags.confidences[keep],
            tags.human[keep],
            tags.rejected[keep],
        )

    def showing_primates(self, connection: Connection, pks: Sequence[int]) -> set[int]:
        """The images whose embedding shows an ape or a monkey. One without any does not."""
        return {
            pk
            for guard in (self.guards() if pks else ())
            for pk, found in features.embeddings(connection, pks, guard.embedding_model).items()
            if guard.shows_primate(found.vector, found.cells)
        }

    def _admits(self, tag: MachineTag, pk: int, primates: Container[int]) -> bool:
        verdict = self.of_tag(tag.tag, tag.synset)
        return verdict is Verdict.ADMITTED or (verdict is Verdict.ON_PRIMATES and pk in primates)

    def _of_word(self, word: str, synset: str | None) -> Verdict:
        if word in self._blocked:
            return Verdict.BLOCKED
        if own := self.thesaurus.meant(word):
            return _strictest([self._of_term(term, word, term.synset or synset) for term in own])
        rest = self._without_auto_terms(word)
        return self._of_term(Term(rest), rest, synset)

    def _of_term(self, term: Term, word: str, synset: str | None) -> Verdict:
        if term.assign in ("review", "never"):
            return Verdict.REVIEW if term.assign == "review" else Verdict.NEVER
        kind = max(self._kinds.of(term, word, synset), default=Kind.ORDINARY)
        if kind is Kind.PRIMATE and not self.embeds:
            # No setting lifts the check for primates, except where there is nothing to check with.
            return Verdict.ADMITTED if term.assign == "auto" else Verdict.NEVER
        return _BY_KIND[kind]

    def _parts(self, text: str) -> set[str]:
        """A text's words and compounds. Only a term, such as "hot dog", hides its own words."""
        whole = {*self.wording.words(text), *self.wording.lexicon.phrases(text)}
        loose = (part for part in whole if not self.thesaurus.term(part))
        return whole | {word for part in loose for word in part.replace("-", " ").split()}

    def _has_own_rule(self, word: str) -> bool:
        """Whether the vocabulary says more about a word than the word lists do."""
        return word in self._blocked or any(
            term.assign in ("review", "never") or self._kinds.inherited(term)
            for term in self.thesaurus.meant(word)
        )

    def _without_auto_terms(self, text: str) -> str:
        """A text without the sensitive terms that the collection lets machines give."""
        words = self.wording.words(text) if " " in text and self.thesaurus.own else []
        freed = [
            word
            for word in words
            if (own := self.thesaurus.own_term(word))
            and own.assign == "auto"
            and self.wording.kind(word) is Kind.SENSITIVE
        ]
        return " ".join(word for word in words if word not in freed) if freed else text

    @cached_property
    def _blocked(self) -> Blocked:
        return Blocked(self.thesaurus, self.blocked)

    @cached_property
    def _kinds(self) -> TermKinds:
        return TermKinds(self.thesaurus, self.wording, self.embedded_kind)

    @cached_property
    def _embedding(self) -> "Admission":
        return replace(self, embeds=True)


def _strictest(verdicts: Sequence[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.value)
