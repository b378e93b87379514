"""The registry's names as types, from which OpenAPI and the commands take their choices."""

from typing import TYPE_CHECKING, Literal, TypeAlias

from tagbridge_models.taggers.registry import TAGGERS, tagger_names

if TYPE_CHECKING:
    TaggerName: TypeAlias = str
    BuiltInTaggerName: TypeAlias = str
    TrainableTaggerName: TypeAlias = str
else:
    TaggerName = Literal[tuple(TAGGERS)]
    BuiltInTaggerName = Literal[tagger_names(lambda kind: kind.built_in)]
    TrainableTaggerName = Literal[tagger_names(lambda kind: kind.trains)]
