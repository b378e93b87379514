"""Edits by people."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from tagbridge.schemas.search import REPEATABLE, SearchRequest


class ImagePatch(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"add_tags": ["tiger"], "reject_tags": ["lion"]}]},
    )

    add_tags: list[str] = Field(default=[], description="Adds or confirms them as human tags.")
    reject_tags: list[str] = Field(default=[], description="Hides them for good, and teaches.")
    remove_tags: list[str] = Field(default=[], description="Deletes human tags or rejections.")
    category: str | None = Field(default=None, description="Null clears it.")
    metadata: dict[str, Any] = Field(default={}, description="Merged by key; null deletes a key.")


class Rename(BaseModel):
    model_config = ConfigDict(extra="forbid")

    old: str = Field(alias="from", examples=["harbor"])
    to: str = Field(examples=["harbour"])


class Selection(SearchRequest):
    """A search's parameters. Every match is edited, unless `limit` or `offset` is given."""

    model_config = ConfigDict(extra="forbid")

    @field_validator(*REPEATABLE, mode="before")
    @classmethod
    def _one_as_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class BulkEdit(ImagePatch):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"search": {"q": "tiger"}, "add_tags": ["big cat"]}]}
    )

    rename_tag: Rename | None = Field(default=None, description="Changes one human tag to another.")
    ids: list[str] | None = Field(default=None, description="Give either this or `search`.")
    search: Selection | None = None
