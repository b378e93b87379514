"""The taggers by name. Each is imported on first use."""

import importlib
from collections.abc import Sequence
from typing import Any, Protocol, cast

from tagbridge_models.files import ModelFile
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example, Tagger

EMBEDDING_TAGGERS = frozenset({"siglip", "learned"})
TRAINABLE_TAGGERS = ("learned", "sc-ct", "bhmmm")


class StorableTagger(Tagger, Protocol):
    def to_file(self) -> ModelFile: ...


class TaggerModule(Protocol):
    """What a tagger's module offers. One that cannot be trained has only `load`."""

    Params: type[Any]

    def load(self, file: ModelFile, lexicon: Lexicon) -> Tagger: ...

    def check(self, examples: Sequence[Example], params: Any) -> None: ...

    def train(
        self, examples: Sequence[Example], params: Any, lexicon: Lexicon, **options: Any
    ) -> StorableTagger: ...


def module_of(name: str) -> TaggerModule:
    module = importlib.import_module(f"tagbridge_models.taggers.{name.replace('-', '_')}")
    return cast(TaggerModule, module)
