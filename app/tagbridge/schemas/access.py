"""Keys, callers and the public view."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.db.access.api_keys import Role
from tagbridge.schemas.base import Reply

_ROLES = (
    "`read` sees the public view; `review` may also confirm, reject and add tags; `write` sees and "
    "changes all content; `admin` also publishes, renames and deletes collections, and makes keys."
)
_COLLECTIONS = "The only collections that it opens, or null for all."


class NewKey(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"name": "website", "role": "read"}]}
    )

    name: str = Field(description="History names it as the `actor`.")
    role: Role = Field(description=_ROLES)
    collections: list[str] | None = Field(default=None, description=_COLLECTIONS, max_length=1000)
    expires_at: datetime | None = Field(default=None, description="UTC unless it has a zone.")


class Key(Reply):
    name: str = Field(examples=["website"])
    role: Role = Field(description=_ROLES)
    collections: list[str] | None = Field(description=_COLLECTIONS, examples=[["paintings"]])
    expires_at: datetime | None
    expired: bool
    created_at: datetime


class CreatedKey(Key):
    key: str = Field(description="The secret. It is shown this once, and only its hash is stored.")


class KeyList(Reply):
    items: list[Key] = Field(description="By name, without the two keys from the settings.")


class Identity(Reply):
    name: str = Field(description="As history names the caller.", examples=["website"])
    role: Literal["visitor", "read", "review", "write", "admin"]
    collections: list[str] | None = Field(description="Null for all.", examples=[None])
    expires_at: datetime | None
    needs_key: bool = Field(description="False on a server without keys, where all are `admin`.")


class PublicView(BaseModel):
    """What `read` and `review` keys and visitors see. In a PUT, what is left out stays as it is."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"filter": ["status=public"], "hidden_fields": ["donor"]}]},
    )

    filter: list[Annotated[str, Field(max_length=2000)]] = Field(
        default=[],
        max_length=100,
        description="Only pictures that meet these filters are seen. Any filter hides documents.",
    )
    hidden_fields: list[Annotated[str, Field(max_length=200)]] | None = Field(
        default=None,
        max_length=1000,
        description="Metadata keys. While both lists are null, GPS read from files is hidden.",
    )
    shown_fields: list[Annotated[str, Field(max_length=200)]] | None = Field(
        default=None,
        max_length=1000,
        description="If given, all other metadata keys are hidden, also those imported later.",
    )
    min_confidence: float | None = Field(
        default=None, ge=0, le=1, description="Only a `review` key sees machine tags below it."
    )
    open: bool = Field(default=False, description="Whether the view needs no key.")
