"""Training and review."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.schemas.base import Reply
from tagbridge.schemas.items import Image, Tag


class TrainingRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"tagger": "learned"}]}
    )

    tagger: Literal["learned", "sc-ct", "bhmmm"] = "learned"
    params: dict[str, bool | int | float | str | None] = Field(
        default={}, description="The tagger's parameters and variants."
    )
    activate: bool = Field(default=True, description="Switch to the result and retag.")


class Question(Reply):
    image: Image
    tag: Tag


class Review(Reply):
    items: list[Question]
