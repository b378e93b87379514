"""Each kind of job's `result`. A field that an earlier release lacked is optional."""

from typing import Annotated, Any, TypeAlias

from pydantic import Field, GetPydanticSchema, TypeAdapter

from tagbridge.schemas.base import Reply, when_given


class ImportedImages(Reply):
    added: int
    updated: int
    unchanged: int
    moved: int | None = when_given("Those that were found under a new name.")
    missing: int | None = when_given("Those whose file has gone.")
    removed: int | None = when_given("Those that `sync` removed.")
    duplicates: int | None = when_given("How many of the added were there under another id.")


class ImportedRows(Reply):
    matched: int = Field(description="Catalogue rows that found their image.")
    waiting: int = Field(description="Those that wait for it.")


class Statements(Reply):
    tags: int
    fields: int


class ImportedCatalogue(Reply):
    name: str
    id_column: str | None
    tags_column: str | None


class ImportResult(Reply):
    """The result of `import`."""

    images: ImportedImages
    rows: ImportedRows
    described: int | None = when_given("Images that catalogue rows alone changed.")
    withdrawn: Statements | None = when_given("What `sync` withdrew.")
    no_longer_stated: Statements | None = when_given("What `sync` would withdraw.")
    documents: int
    catalogues: list[ImportedCatalogue]
    ignored_files: int = Field(description="Files that are neither images nor about them.")


class EditResult(Reply):
    """The result of `edit`."""

    selected: int
    changed: int
    warnings: list[str] | None = when_given("Those of the search that selected the images.")


class UndoResult(Reply):
    """The result of `undo`."""

    job: str = Field(description="The job that was taken back.")
    undone: int
    kept: int = Field(description="Changes that stay, because people have edited them since.")


class TaggingResult(Reply):
    """The result of `tag`, `retag` and `cells`."""

    updated: int
    warnings: list[str] | None = when_given("Those of the vocabulary that started the job.")


class Figures(Reply):
    precision: float
    recall: float
    f1: float


class Compared(Reply):
    """The tagger in use and the new model, on the same held-out decisions."""

    decisions: int
    before: Figures
    after: Figures
    before_is_held_out: bool = Field(
        description="False if the model in use is from a release that did not record what it "
        "was trained on. `before` is then too high."
    )


class WordQuality(Reply):
    tag: str
    examples: int = Field(description="Held-out images that carry it.")
    precision: float
    recall: float


class HeldOutQuality(Figures):
    held_out: int = Field(description="How many images were held out.")
    words: list[WordQuality]


class TrainingResult(Reply):
    """The result of `train`."""

    tagger: str
    version: str
    activated: bool
    reason: str | None = when_given("With `if-better`: why the model was not activated.")
    retagged: int
    new_words: list[str] | None = when_given("The commonest learned words outside the vocabulary.")
    quality: HeldOutQuality
    compared: Compared | None = when_given("The new model beside the one that was in use.")


class DuplicatesResult(Reply):
    """The result of `duplicates`."""

    compared: int = Field(description="Images that had not been compared with the others yet.")


RESULTS: dict[str, type[Reply]] = {
    "import": ImportResult,
    "edit": EditResult,
    "undo": UndoResult,
    "tag": TaggingResult,
    "retag": TaggingResult,
    "cells": TaggingResult,
    "train": TrainingResult,
    "duplicates": DuplicatesResult,
}

_ANY_RESULT: TypeAdapter[Any] = TypeAdapter(
    ImportResult
    | EditResult
    | UndoResult
    | TaggingResult
    | TrainingResult
    | DuplicatesResult
    | None
)

JobResult: TypeAlias = Annotated[
    dict[str, Any] | None,
    GetPydanticSchema(get_pydantic_json_schema=lambda _, handler: handler(_ANY_RESULT.core_schema)),
]
"""Described by the classes above, but sent as it was stored, by whichever release stored it."""
