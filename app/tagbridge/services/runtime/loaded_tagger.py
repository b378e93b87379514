"""A tagger together with the rule for which of its words it may give."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Protocol, runtime_checkable

from tagbridge.search.index.admission import Admission, Verdict
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Embedder
from tagbridge_models.people import Guard
from tagbridge_models.taggers.base import Annotation, Picture, ScoredTag, Tagger


@runtime_checkable
class _HasTextVectors(Protocol):
    @property
    def vectors(self) -> Floats:
        """One for each of the tagger's terms."""


def text_vectors(tagger: Tagger) -> dict[str, Floats]:
    """By tag. Empty for a tagger that embeds no text."""
    if not isinstance(tagger, _HasTextVectors):
        return {}
    return dict(zip((term.tag for term in tagger.terms), tagger.vectors, strict=True))


@dataclass(frozen=True)
class Tags(Container[str]):
    """The tags that pass a test. A tagger asks only about its best few, so no more are tested."""

    test: Callable[[str], bool]

    def __contains__(self, tag: object) -> bool:
        return isinstance(tag, str) and self.test(tag)


@dataclass(frozen=True, eq=False)
class LoadedTagger:
    """Ready to run. `verdict` and `withheld` take tags as `tagger.terms` spells them."""

    tagger: Tagger
    admission: Admission
    embedder: Embedder | None
    guard: Guard | None

    @classmethod
    def of(
        cls, tagger: Tagger, admission: Admission, embedder: Embedder | None, guard: Guard | None
    ) -> "LoadedTagger":
        if guard and (vectors := text_vectors(tagger)):
            admission = admission.with_vectors(guard, vectors)
        return cls(tagger, admission, embedder, guard)

    @property
    def label(self) -> str:
        return f"{self.tagger.info.name}@{self.tagger.info.version}"

    def annotate(self, picture: Picture, *, limit: int | None = None) -> Annotation:
        """The tagger's best tags among those that the admission rule lets it give."""
        found = self.tagger.annotate(picture, limit=limit, blocked=self.withheld(picture))
        return replace(found, tags=self.as_terms(found.tags))

    def as_terms(self, tags: Iterable[ScoredTag]) -> tuple[ScoredTag, ...]:
        """Under a strict vocabulary, a synonym or label becomes its term, as a person's does."""
        found: dict[str, ScoredTag] = {}
        for tag in tags:
            name = self.admission.thesaurus.as_tag(tag.tag) or tag.tag
            found.setdefault(name, replace(tag, tag=name))
        return tuple(found.values())

    def verdict(self, tag: str) -> Verdict:
        return self.admission.of_proposal(tag, self._senses.get(tag))

    def withheld(self, picture: Picture) -> Container[str]:
        """The tags that this picture may not get."""

        @cache
        def shows_primate() -> bool:
            guard, vector = self.guard, picture.embedding
            return bool(guard and vector is not None and guard.shows_primate(vector, picture.cells))

        def is_withheld(tag: str) -> bool:
            verdict = self.verdict(tag)
            if verdict is Verdict.ON_PRIMATES:
                return not shows_primate()
            return verdict is not Verdict.ADMITTED

        return Tags(is_withheld)

    @cached_property
    def _senses(self) -> dict[str, str | None]:
        return {term.tag: term.synset for term in self.tagger.terms}
