"""The history of a collection's changes."""

from datetime import datetime
from typing import Any

from pydantic import Field

from tagbridge.schemas.base import Reply


class HistoryEvent(Reply):
    id: str = Field(examples=["412"])
    at: datetime
    actor: str = Field(description="Who made the change.", examples=["api"])
    action: str = Field(
        description="`add`, `edit`, `move`, `replace`, `mark`, `remove`, `undo` or `delete`.",
        examples=["edit"],
    )
    item: str = Field(description="The item's id after the change.", examples=["zoo/tiger.jpg"])
    before: dict[str, Any] | None = Field(
        description="What changed, as it was. Null for a new item.", examples=[{"tags": ["cat"]}]
    )
    after: dict[str, Any] | None = Field(
        description="The same, as it became. Null for an item that went.",
        examples=[{"tags": ["cat", "tiger"]}],
    )
    job: str | None = Field(description="The import, bulk edit or undo that it was part of.")
    undoable: bool


class HistoryPage(Reply):
    items: list[HistoryEvent] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Null on the last page.", examples=[None])
