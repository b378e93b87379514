"""Edits by people."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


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
