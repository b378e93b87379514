"""The one rule for whether a machine may say a word about a picture.

Taggers ask it before they give a tag. The index and the presenter ask it again when they read
stored tags, so it also covers tags from an import or from an earlier release. Search asks it
before it compares a text with pictures. docs/people.md describes the rule.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import features
from tagbridge.db.bulk.keys import Keys
from tagbridge.db.bulk.tags import TagRows
from tagbridge.db.tags import MachineTag
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge_models.arrays import Floats
from tagbridge_models.people import Guard, Kind, Wording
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

    def assign(self, term: Term) -> Assign:
        """The value in force for a term of the vocabulary."""
        if term.assign:
            return term.assign
        verdict = self._of_term(term, term.synset)
        return (
            "review" if verdict.is_for_review else "never" if verdict is Verdict.NEVER else "auto"
        )

    def of_tag(self, tag: str, synset: str | None = None) -> Verdict:
        """`synset` is the sense that a tagger gave the tag."""
        if (verdict := self._verdicts.get((tag, synset))) is None:
            verdict = self._verdicts[tag, synset] = self._of_word(tag, synset)
        return verdict

    def of_query(self, text: str, embedded: tuple[Guard, Floats] | None = None) -> Verdict:
        """Whether machines may say which pictures fit a text, which may be a whole sentence."""
        own = self.thesaurus.own_term(text)
        verdicts = [self._of_word(text, None)]
        if own is None:
            parts = [*self.wording.words(text), *self.wording.lexicon.phrases(text)]
            verdicts += [self._of_word(part, None) for part in parts if self._has_own_rule(part)]
        if embedded and not (own and own.assign):
            guard, vector = embedded
            rest = self._without_auto_terms(text) if own is None else text
            if rest == text:
                verdicts.append(_BY_KIND[guard.kind(text, vector, self.wording)])
        return max(verdicts, key=lambda verdict: verdict.value)

    def agrees_with(self, earlier: "Admission | None") -> bool:
        """Whether every tag that `earlier` was asked about gets the same verdict here."""
        if earlier is None or earlier is self:
            return earlier is self
        asked = list(earlier._verdicts.items())
        return all(self.of_tag(*word) is verdict for word, verdict in asked)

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
        if self._is_blocked(word):
            return Verdict.BLOCKED
        if own := self.thesaurus.own_term(word):
            return self._of_term(own, own.synset or synset)
        return self._of_term(Term(self._without_auto_terms(word)), synset)

    def _of_term(self, term: Term, synset: str | None) -> Verdict:
        if term.assign in ("review", "never"):
            return Verdict.REVIEW if term.assign == "review" else Verdict.NEVER
        # The word lists read English, in which a name from another language may mean anything.
        names = term.labels.get("en") or (term.tag, *term.synonyms)
        kinds = {self.wording.kind(names[0], synset), *map(self.wording.kind, names[1:])}
        embedded = self.embedded_kind(term.tag)
        if embedded and (not term.labels.get("en") or self.wording.is_english(term.tag)):
            kinds.add(embedded)
        if term.assign == "auto":
            # No setting lifts the check for primates, except where there is nothing to check with.
            return _BY_KIND[
                Kind.PRIMATE if Kind.PRIMATE in kinds and self.embeds else Kind.ORDINARY
            ]
        return (
            Verdict.NEVER
            if max(kinds) is Kind.PRIMATE and not self.embeds
            else _BY_KIND[max(kinds)]
        )

    def _has_own_rule(self, word: str) -> bool:
        own = self.thesaurus.own_term(word)
        return self._is_blocked(word) or (own is not None and own.assign in ("review", "never"))

    def _without_auto_terms(self, text: str) -> str:
        """A text without the sensitive terms that the collection lets machines give."""
        words = self.wording.words(text) if " " in text else []
        freed = [
            word
            for word in words
            if (own := self.thesaurus.own_term(word))
            and own.assign == "auto"
            and self.wording.kind(word) is Kind.SENSITIVE
        ]
        return " ".join(word for word in words if word not in freed) if freed else text

    def _is_blocked(self, word: str) -> bool:
        thesaurus = self.thesaurus
        if not self.blocked:
            return False
        if own := thesaurus.own_term(word):
            # A collection that blocks a synonym of its own term still wants the term.
            return not self._blocked_keys.isdisjoint(map(thesaurus.key, (word, own.tag)))
        return (
            thesaurus.key(word) in self._blocked_keys or self._sense(word) in self._blocked_senses
        )

    @cached_property
    def _blocked_keys(self) -> frozenset[str]:
        return frozenset(map(self.thesaurus.key, self.blocked))

    @cached_property
    def _blocked_senses(self) -> frozenset[str]:
        return frozenset(filter(None, map(self._sense, self.blocked)))

    def _sense(self, word: str) -> str | None:
        """The word's sense, unless it only borrows it, as "food truck" does that of "truck"."""
        sense = self.thesaurus.sense(word)
        return sense if sense in self.thesaurus.lexicon.senses(word) else None
