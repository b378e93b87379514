"""The taggers on offer."""

from typing import Literal

from pydantic import Field

from tagbridge.schemas.base import Reply
from tagbridge.settings import TaggerName


class Download(Reply):
    done: int = Field(description="Bytes.")
    total: int


class ModelStatus(Reply):
    name: TaggerName
    title: str = Field(description="Its name for people.")
    built_in: bool = Field(description="Whether it works without training.")
    trains: bool
    default: bool
    ready: bool
    detail: str | None = Field(default=None, description="Why it is not ready.")
    download: Download | None = Field(default=None, description="While its weights download.")
    device: Literal["cpu", "cuda"] | None = Field(
        default=None, description="Where it runs. Null until its embedding model is open."
    )
    version: str | None = None
    vocabulary_size: int | None = Field(default=None, examples=[371])
    training_data: str | None = None


class ModelList(Reply):
    items: list[ModelStatus]
