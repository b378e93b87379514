"""A tagger together with the rule for which of its words it may give."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol, runtime_checkable

from tagbridge.search.index.admission import Admission, Verdict
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Embedder
from tagbridge_models.people import Guard
from tagbridge_models.taggers.base import Annotation, Picture, Tagger


@runtime_checkable
class _HasTextVectors(Protocol):
    @property
    def vectors(self) -> Floats:
        """One for each of the tagger's terms."""


@dataclass(frozen=True)
class Tags(Container[str]):
    """The tags that pass a test. A tagger asks only about its best few, so no more are tested."""

    test: Callable[[str], bool]

    def __contains__(self, tag: object) -> bool:
        return isinstance(tag, str) and self.test(tag)


@dataclass(frozen=True, eq=False)
class LoadedTagger:
    """Ready to run. Tags are spelt as in `tagger.terms`."""

    tagger: Tagger
    admission: Admission
    embedder: Embedder | None
    guard: Guard | None

    @classmethod
    def of(
        cls, tagger: Tagger, admission: Admission, embedder: Embedder | None, guard: Guard | None
    ) -> "LoadedTagger":
        if guard and isinstance(tagger, _HasTextVectors):
            tags = (term.tag for term in tagger.terms)
            admission = admission.with_vectors(guard, dict(zip(tags, tagger.vectors, strict=True)))
        return cls(tagger, admission, embedder, guard)

    @property
    def label(self) -> str:
        return f"{self.tagger.info.name}@{self.tagger.info.version}"

    def annotate(self, picture: Picture, *, limit: int | None = None) -> Annotation:
        """The tagger's best tags among those that the admission rule lets it give."""
        return self.tagger.annotate(picture, limit=limit, blocked=self.withheld(picture))

    def verdict(self, tag: str) -> Verdict:
        return self.admission.of_tag(tag, self._senses.get(tag))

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
