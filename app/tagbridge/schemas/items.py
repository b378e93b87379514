"""Pictures, documents and their tags."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.db.items import Status
from tagbridge.schemas.base import Reply, when_given
from tagbridge.schemas.vocabulary import LABEL_HELP
from tagbridge_models.embedding import Box


class Tag(Reply):
    tag: str = Field(examples=["tiger"])
    label: str | None = when_given(LABEL_HELP)
    source: Literal["human", "machine"]
    confidence: float = Field(
        description="The chance that the tag is right; 1 for a human tag.", examples=[0.93]
    )
    synset: str | None = Field(description="Its WordNet sense.", examples=["tiger.n.02"])
    uri: str | None = Field(description="From the collection's vocabulary.", examples=[None])
    model: str | None = Field(description="The tagger and version behind a machine tag.")
    box: Box | None = Field(
        default=None,
        description="Where a machine tag's subject is: left, top, right and bottom, from 0 to 1 in "
        "the upright picture. Null if the tag describes the whole, or the tagger cannot tell.",
        examples=[[0.286, 0.143, 0.857, 0.714]],
    )
    origins: list[str] | None = when_given("The sources that give an image a human tag.")


class Image(Reply):
    kind: Literal["image"] = "image"
    id: str = Field(examples=["zoo/tiger.jpg"])
    file_name: str | None = Field(
        description="As it was uploaded or imported.", examples=["tiger.jpg"]
    )
    missing: bool = Field(description="Whether its file has gone from where it was imported.")
    status: Status
    error: str | None = Field(description="Why the status is `failed`.", examples=[None])
    width: int = Field(examples=[4000])
    height: int = Field(examples=[3000])
    tags: list[Tag]
    rejected_tags: list[str] = Field(examples=[["lion"]])
    category: str | None = Field(examples=["wildlife"])
    metadata: dict[str, Any] = Field(examples=[{"title": "At the river", "year": 2019}])
    metadata_origins: dict[str, str] | None = when_given("The source of each metadata key.")
    thumbnail_url: str
    preview_url: str
    created_at: datetime
    updated_at: datetime


class DocumentWithoutText(Reply):
    kind: Literal["document"] = "document"
    id: str = Field(examples=["notes/tigers"])
    title: str = Field(examples=["Tigers of Bengal"])
    tags: list[Tag]
    created_at: datetime
    updated_at: datetime


class Document(DocumentWithoutText):
    text: str = Field(examples=["The tiger hunts alone in tall grass."])


class UploadedImage(Image):
    warnings: list[str] | None = when_given("What the file said that was left out, and why.")


class DeletedImage(Reply):
    id: str = Field(description="An id that no image has any more.", examples=["zoo/old.jpg"])
    deleted: Literal[True] = True


class ImagePage(Reply):
    items: list[Image | DeletedImage] = Field(description="In the order of their ids.")
    total: int
    next_cursor: str | None = Field(description="Null on the last page.", examples=[None])


class NewDocument(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str = Field(default="", examples=["Tigers of Bengal"])
    text: str = Field(default="", examples=["The tiger hunts alone in tall grass."])
    tags: list[str] = Field(default=[], examples=[["wildlife"]])
