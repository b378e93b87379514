"""Collections and their trained versions."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.schemas.access import PublicView
from tagbridge.schemas.base import Reply, when_given
from tagbridge.schemas.jobs import Job
from tagbridge.settings import TaggerName


class CollectionChange(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"tagger": "sc-ct"}]})

    tagger: TaggerName | None = None
    model_version: str | None = Field(
        default=None, description="One of the trained versions, or null for the built-in model."
    )
    public: PublicView | None = Field(
        default=None, description="Needs an admin key. Null goes back to the defaults."
    )


class NewName(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(examples=["drawings"])


class Counts(Reply):
    images: int
    tagged: int = Field(description="Images with a human tag.")
    pending: int
    failed: int
    documents: int


class Version(Reply):
    version: str = Field(examples=["3fa9c2d1"])
    tagger: TaggerName
    active: bool
    training_data: str
    vocabulary_size: int
    params: dict[str, Any]
    quality: dict[str, Any] = Field(description="Held-out figures; per word for the active one.")
    created_at: datetime


class CollectionInfo(Reply):
    name: str = Field(examples=["paintings"])
    tagger: TaggerName
    model_version: str | None = Field(description="Null for the built-in model.", examples=[None])
    counts: Counts
    outdated: int = Field(
        description="Images whose machine tags are still to be made anew with the present model "
        "and vocabulary. A cancelled retagging leaves some.",
        examples=[0],
    )
    versions: list[Version] = Field(description="The trained models, newest first.")
    created_at: datetime
    public: PublicView | None = when_given("Only for those who may write.")
    warnings: list[str] | None = when_given("Likely slips in `public`, such as a misspelt key.")
    job: Job | None = Field(description="The retagging job that a PUT started.", default=None)


class CollectionList(Reply):
    items: list[CollectionInfo]


class Removal(Reply):
    removed: int
