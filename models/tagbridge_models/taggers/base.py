"""What every tagger takes and gives."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, runtime_checkable

from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding import Box, Cells
from tagbridge_models.files import ModelFile
from tagbridge_models.terms import Term

Progress: TypeAlias = Callable[[int, int], None]
"""Told (done, total) at least every few seconds. It may raise to stop the work."""


def ignore_progress(done: int, total: int) -> None:
    """The default `Progress`."""


@dataclass(frozen=True)
class Picture:
    """An image as a tagger sees it: its pixels, or its unit embedding if `uses_embedding`."""

    pixels: Pixels | None = None
    embedding: Floats | None = None
    cells: Cells | None = None
    """Comes with `embedding`, except for pictures that were embedded before cells existed."""


@dataclass(frozen=True)
class Example:
    """A training image. `load` decodes it on demand, so that memory stays bounded."""

    load: Callable[[], Picture]
    tags: tuple[str, ...] = ()
    category: str | None = None
    rejected: tuple[str, ...] = ()
    answered: tuple[str, ...] = ()
    """Those of `tags` that a person gave one by one. They say nothing of other words."""
    id: str = ""

    @property
    def listed(self) -> tuple[str, ...]:
        """Those of `tags` that came as a list, such as a catalogue's."""
        return tuple(tag for tag in self.tags if tag not in self.answered)


HeldOut: TypeAlias = Callable[[Example, Sequence[str]], None]
"""Told, during training, the tags that the model gives an example when it has not seen it."""


def ignore_held_out(example: Example, tags: Sequence[str]) -> None:
    """The default `HeldOut`."""


@dataclass(frozen=True)
class ScoredTag:
    """A proposed tag. `confidence` estimates the chance that it is right."""

    tag: str
    confidence: float
    synset: str | None = None
    parts: Mapping[str, float] = field(default_factory=dict)
    box: Box | None = None
    """None if the tag describes the whole picture, or the tagger cannot tell where it is."""


@dataclass(frozen=True)
class ScoredCategory:
    category: str
    score: float
    parts: Mapping[str, float] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    """The tags that describe it, commonest first."""


@dataclass(frozen=True)
class Annotation:
    """Tags by falling confidence, and categories by falling score where the model has them."""

    tags: tuple[ScoredTag, ...]
    categories: tuple[ScoredCategory, ...] = ()


@dataclass(frozen=True)
class TaggerInfo:
    """A tagger's identity and provenance. `params` and `quality` hold JSON values only."""

    name: str
    version: str
    """Short, and different whenever the parameters or the vocabulary differ."""
    training_data: str
    uses_embedding: bool = False
    params: Mapping[str, Any] = field(default_factory=dict)
    quality: Mapping[str, Any] = field(default_factory=dict)
    """Figures measured on training images that were held out.

    After a training: `precision`, `recall`, `f1`, the number `held_out`, and a list of `words`.
    """


class Tagger(Protocol):
    """A fitted, immutable model that several threads may call at once."""

    @property
    def info(self) -> TaggerInfo: ...

    @property
    def terms(self) -> Sequence[Term]: ...

    def scores(self, picture: Picture) -> Floats:
        """One finite score per term, comparable across images, for ranking images by a word."""

    def annotate(
        self, picture: Picture, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> Annotation:
        """The best `limit` tags, or as many as the tagger trusts, leaving out `blocked` ones.

        `blocked` holds tags spelled as in `terms`.
        """


class StorableTagger(Tagger, Protocol):
    def to_file(self) -> ModelFile: ...


@runtime_checkable
class Segmenter(Protocol):
    """A tagger that can draw the regions into which it divides a picture."""

    def segmentation(self, pixels: Pixels) -> Pixels: ...
