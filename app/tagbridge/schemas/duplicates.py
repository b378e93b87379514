"""Groups of images that show the same picture."""

from pydantic import Field

from tagbridge.schemas.base import Reply


class DuplicateGroup(Reply):
    ids: list[str] = Field(
        description="In the order in which they were added.",
        examples=[["scans/0041.tif", "web/0041.jpg"]],
    )
    identical: bool = Field(description="Whether all of the files have the same bytes.")


class DuplicatePage(Reply):
    items: list[DuplicateGroup]
    total: int = Field(description="The number of groups on all pages.")
    next_cursor: str | None = Field(examples=[None])
    warnings: list[str] = Field(
        description="Names the images that were compared by their bytes only.", examples=[[]]
    )
