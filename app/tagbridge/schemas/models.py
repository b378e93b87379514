"""The taggers on offer."""

from pydantic import Field

from tagbridge.schemas.base import View
from tagbridge.settings import TaggerName


class Download(View):
    done: int = Field(description="Bytes.")
    total: int


class ModelStatus(View):
    name: TaggerName
    default: bool
    ready: bool
    detail: str | None = Field(default=None, description="Why it is not ready.")
    download: Download | None = Field(default=None, description="While its weights download.")
    version: str | None = None
    vocabulary_size: int | None = Field(default=None, examples=[371])
    training_data: str | None = None


class ModelList(View):
    items: list[ModelStatus]
