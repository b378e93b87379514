"""A job's report in brief."""

from pydantic import Field

from tagbridge.schemas.base import Reply


class ReportLine(Reply):
    item: str = Field(examples=["scans/notes.pdf"])
    detail: str = Field(examples=["It is not an image in a format that is read."])


class Outcome(Reply):
    outcome: str = Field(examples=["skipped"])
    count: int = Field(description="The number of its lines in the whole report.", examples=[1])
    lines: list[ReportLine] = Field(description="The first `limit` of them.")


class ReportSummary(Reply):
    items: list[Outcome] = Field(description="Failures first.")
    undoable: bool = Field(description="Whether the job has ended, and can still be undone.")
