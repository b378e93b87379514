"""The tags of a picture that is not stored."""

from typing import Any

from pydantic import Field

from tagbridge.schemas.base import Reply
from tagbridge.schemas.items import Tag
from tagbridge.settings import TaggerName


def _when_given(description: str) -> Any:
    return Field(default=None, description=description, exclude_if=lambda value: value is None)


class ExplainedTag(Tag):
    parts: dict[str, float] | None = _when_given("With `explain`: what the score is made of.")


class Category(Reply):
    category: str
    score: float = Field(description="Higher is better.")
    parts: dict[str, float] | None = _when_given("With `explain`: what the score is made of.")


class Annotation(Reply):
    tagger: TaggerName
    tags: list[ExplainedTag]
    categories: list[Category] | None = _when_given("For `sc-ct`: the likeliest, best first.")
    segmentation: str | None = _when_given("For `sc-ct` with `explain`: a picture as a data URL.")
