"""What a collection's metadata holds."""

from typing import Literal

from pydantic import Field

from tagbridge.schemas.base import Reply
from tagbridge.schemas.search import ValueCount


class FieldRange(Reply):
    min: int | float = Field(examples=[1632])
    max: int | float = Field(examples=[1908])


class MetadataField(Reply):
    key: str = Field(examples=["Object Date"])
    kind: Literal["text", "number", "date"]
    count: int = Field(description="How many images have a value.", examples=[186])
    distinct: int = Field(description="How many different values they have.", examples=[140])
    unreadable: int = Field(
        description="How many of `count` cannot be read as the number or date that `kind` names.",
        examples=[0],
    )
    range: FieldRange | None = Field(
        description="The lowest and highest number, or the first and last year. Null for text."
    )
    values: list[ValueCount] = Field(description="The field's facet over all images.")


class FieldList(Reply):
    items: list[MetadataField] = Field(description="In the order of their keys.")
    next_cursor: str | None
