"""Training and review."""

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.schemas.base import Reply
from tagbridge.schemas.items import Image, Tag
from tagbridge.tagger_names import TrainableTaggerName
from tagbridge_models.taggers.registry import DEFAULT_TRAINED_TAGGER


class TrainingRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"tagger": DEFAULT_TRAINED_TAGGER}]}
    )

    tagger: TrainableTaggerName = DEFAULT_TRAINED_TAGGER
    params: dict[str, bool | int | float | str | None] = Field(
        default={}, description="The tagger's parameters and variants."
    )
    activate: bool = Field(default=True, description="Switch to the result and retag.")


class Question(Reply):
    image: Image
    tag: Tag


class Review(Reply):
    items: list[Question]
