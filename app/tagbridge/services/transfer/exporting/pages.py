"""Reads a collection for an export, a page at a time. No transaction stays open between pages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar

from sqlalchemy import Connection

from tagbridge.db import catalogue, collections, items
from tagbridge.db.catalogue import Origin
from tagbridge.db.items import Item, Kind
from tagbridge.errors import NotFoundError
from tagbridge.formats.records import DocumentRecord, Record, TagRecord
from tagbridge.schemas.items import Tag
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.library.statements import Keywords, keywords_of
from tagbridge.services.runtime.context import Context

Source: TypeAlias = Literal["both", "human", "machine"]

_PAGE_SIZES = {"image": 200, "document": 20}

_Exported = TypeVar("_Exported")


@dataclass(frozen=True)
class Selection:
    """Which tags leave. Rejections and removals are people's decisions, like the human tags."""

    source: Source = "both"
    min_confidence: float = 0.0

    @property
    def with_decisions(self) -> bool:
        return self.source != "machine"

    def tags(self, shown: list[Tag]) -> tuple[TagRecord, ...]:
        return tuple(
            TagRecord(tag.tag, tag.source, tag.confidence, tag.synset, tag.uri, tag.model, tag.box)
            for tag in shown
            if self.source in ("both", tag.source) and tag.confidence >= self.min_confidence
        )


@dataclass(frozen=True)
class Picture:
    """All that the database knows for one picture's sidecar."""

    item: Item
    record: Record
    keywords: Keywords
    origin: Origin | None


@dataclass(frozen=True)
class Pages:
    context: Context
    presenter: Presenter
    selection: Selection

    def items(self) -> Iterator[Item]:
        return self._read("image", lambda _, page: list(page))

    def records(self) -> Iterator[Record]:
        return self._read("image", self._records)

    def pictures(self) -> Iterator[Picture]:
        return self._read("image", self._pictures)

    def documents(self) -> Iterator[DocumentRecord]:
        return self._read("document", self._documents)

    def _read(
        self, kind: Kind, convert: Callable[[Connection, Sequence[Item]], list[_Exported]]
    ) -> Iterator[_Exported]:
        collection, after = self.presenter.collection, None
        while True:
            with self.context.database.read() as connection:
                page = items.page(
                    connection, collection.pk, kind, limit=_PAGE_SIZES[kind], after=after
                )
                exported = convert(connection, page)
                try:  # A deleted collection has empty pages too, which must not pass for its end.
                    collections.get(connection, collection.pk)
                except NotFoundError:
                    raise NotFoundError(
                        f"The collection {collection.name!r} was deleted during its export."
                    ) from None
            if not page:
                return
            yield from exported
            after = page[-1].id

    def _records(self, connection: Connection, page: Sequence[Item]) -> list[Record]:
        return [
            Record(
                view.id,
                self.selection.tags(view.tags),
                tuple(view.rejected_tags) if self.selection.with_decisions else (),
                view.category,
                view.metadata,
            )
            for view in self.presenter.images(connection, page)
        ]

    def _pictures(self, connection: Connection, page: Sequence[Item]) -> list[Picture]:
        pks = [item.pk for item in page]
        keywords = keywords_of(connection, pks, self.presenter.thesaurus.key)
        origins = catalogue.origins(connection, pks)
        return [
            Picture(item, record, keywords.get(item.pk, Keywords()), origins.get(item.pk))
            for item, record in zip(page, self._records(connection, page), strict=True)
        ]

    def _documents(self, connection: Connection, page: Sequence[Item]) -> list[DocumentRecord]:
        return [
            DocumentRecord(view.id, view.title, view.text, self.selection.tags(view.tags))
            for view in self.presenter.documents(connection, page)
        ]
