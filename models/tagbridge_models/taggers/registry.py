"""The taggers by name, with all that the service needs to know about each.

To add one, write its package and add an entry to `TAGGERS`. Settings, schemas and commands take
their choices from here. This module imports no model, so that `--help` stays instant.
"""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, cast

if TYPE_CHECKING:
    from tagbridge_models.embedding import Embedder
    from tagbridge_models.files import ModelFile
    from tagbridge_models.lexicon import Lexicon
    from tagbridge_models.taggers.base import Example, StorableTagger, Tagger
    from tagbridge_models.terms import Term


class TaggerModule(Protocol):
    """What a tagger's package offers. Only `load` is always needed."""

    def load(self, file: "ModelFile", lexicon: "Lexicon") -> "Tagger": ...

    # For a tagger that trains:
    Params: type[Any]

    def check(self, examples: "Sequence[Example]", params: Any) -> None: ...

    def train(
        self, examples: "Sequence[Example]", params: Any, lexicon: "Lexicon", **options: Any
    ) -> "StorableTagger": ...

    # For a tagger that is built from a vocabulary:
    def build(
        self, embedder: "Embedder", lexicon: "Lexicon", terms: "Sequence[Term]", **options: Any
    ) -> "StorableTagger": ...


@dataclass(frozen=True)
class TaggerKind:
    title: str
    """Its name for people."""
    package: str
    needs: Literal["pixels", "embeddings"]
    built_in: Literal["file", "vocabulary"] | None = None
    """Where a model comes from without training: the shipped file `NAME.npz`, or a vocabulary."""
    trains: bool = False
    follows_vocabulary: bool = False
    """Whether a trained model holds the collection's terms, and is trained again if they change."""

    @property
    def uses_embedding(self) -> bool:
        return self.needs == "embeddings"

    @property
    def module(self) -> TaggerModule:
        return cast(TaggerModule, importlib.import_module(self.package))


_HERE = "tagbridge_models.taggers"

TAGGERS = {
    "siglip": TaggerKind("Open vocabulary", f"{_HERE}.siglip", "embeddings", built_in="vocabulary"),
    "learned": TaggerKind(
        "Learned from your tags",
        f"{_HERE}.learned",
        "embeddings",
        trains=True,
        follows_vocabulary=True,
    ),
    "sc-ct": TaggerKind(
        "Structure, colour and texture", f"{_HERE}.sc_ct", "pixels", built_in="file", trains=True
    ),
    "bhmmm": TaggerKind(
        "Hierarchical mixtures", f"{_HERE}.bhmmm", "pixels", built_in="file", trains=True
    ),
}

DEFAULT_TAGGER = "siglip"
DEFAULT_TRAINED_TAGGER = "learned"
"""What training makes unless another tagger is asked for."""


def tagger_names(having: Callable[[TaggerKind], object]) -> tuple[str, ...]:
    return tuple(name for name, kind in TAGGERS.items() if having(kind))
