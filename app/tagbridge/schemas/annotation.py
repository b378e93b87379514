"""The tags of a picture that is not stored."""

from pydantic import Field

from tagbridge.schemas.base import Reply, when_given
from tagbridge.schemas.items import Tag
from tagbridge.settings import TaggerName


class ExplainedTag(Tag):
    parts: dict[str, float] | None = when_given("With `explain`: what the score is made of.")


class Category(Reply):
    category: str
    score: float = Field(description="Higher is better.")
    tags: list[str] | None = when_given("With `explain`: its commonest tags, which say what it is.")
    parts: dict[str, float] | None = when_given("With `explain`: what the score is made of.")


class Annotation(Reply):
    tagger: TaggerName
    tags: list[ExplainedTag]
    categories: list[Category] | None = when_given("For `sc-ct`: the likeliest, best first.")
    segmentation: str | None = when_given("For `sc-ct` with `explain`: a picture as a data URL.")
