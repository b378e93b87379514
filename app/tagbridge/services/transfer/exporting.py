"""Exports a collection as CSV, JSON Lines or XMP sidecars, a page of items at a time."""

import os
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal, TypeAlias

from tagbridge.db import catalogue, items
from tagbridge.db.catalogue import Origin
from tagbridge.db.items import Item
from tagbridge.errors import DamagedFileError, TooLargeError
from tagbridge.formats import archives, exports
from tagbridge.formats.folders import local_file
from tagbridge.formats.metadata import xmp
from tagbridge.formats.names import split_suffix, to_id
from tagbridge.formats.records import DocumentRecord, Record, TagRecord
from tagbridge.formats.text import fold
from tagbridge.schemas.items import Tag
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context

Format: TypeAlias = Literal["csv", "jsonl", "xmp"]
Source: TypeAlias = Literal["both", "human", "machine"]

_PAGE = 200
_PIECE_BYTES = 2**16


@dataclass(frozen=True)
class Selection:
    """Which tags leave. Rejections are people's decisions, so they go with the human tags."""

    source: Source = "both"
    min_confidence: float = 0.0

    def tags(self, shown: list[Tag]) -> tuple[TagRecord, ...]:
        return tuple(
            TagRecord(**tag.model_dump())
            for tag in shown
            if self.source in ("both", tag.source) and tag.confidence >= self.min_confidence
        )


@dataclass(frozen=True)
class Written:
    """What became of one image's sidecar in a folder."""

    id: str
    error: str | None = None


def stream(
    context: Context, presenter: Presenter, format: Format, selection: Selection
) -> Iterator[bytes]:
    """The export's bytes; for `xmp`, a zip. No transaction stays open between two pieces."""
    records = (record for _, record, _ in _images(context, presenter, selection))
    if format == "csv":
        pieces = exports.write_csv(records)
    elif format == "jsonl":
        pieces = exports.write_jsonl(chain(records, _documents(context, presenter, selection)))
    else:
        pieces = archives.write_archive(_zip_entries(context, presenter, selection))
    buffer = bytearray()
    for piece in pieces:
        buffer += piece
        if len(buffer) >= _PIECE_BYTES:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer)


def write_sidecars(
    context: Context, presenter: Presenter, selection: Selection, folder: Path
) -> Iterator[Written]:
    """Write below `folder`, into the sidecars that are there already. A damaged one is left."""
    sidecars = _Sidecars.of(context, presenter)
    folder.mkdir(parents=True, exist_ok=True)
    for item, record, origin in _images(context, presenter, selection):
        image = folder / _path_on_disk(item)
        try:
            present = sidecars.beside(image, item)
            for path in present:
                _replace(path, xmp.write_sidecar(record, sidecars.parent_of, _read(path)))
            if not present and (fresh := sidecars.fresh(item, record, origin)):
                suffix, content = fresh
                _replace(image.with_name(split_suffix(image.name)[0] + suffix), content)
        except (DamagedFileError, TooLargeError) as error:
            yield Written(item.id, str(error))
        except OSError as error:
            yield Written(item.id, f"The sidecar cannot be written ({error.strerror}).")
        else:
            yield Written(item.id)


@dataclass(frozen=True)
class _Sidecars:
    """Names and fills the sidecars of one collection."""

    parent_of: xmp.ParentOf
    shared_stems: frozenset[str]
    """Those of several images, such as `a.tif` and `a.jpg`, which cannot share one `a.xmp`."""

    @classmethod
    def of(cls, context: Context, presenter: Presenter) -> "_Sidecars":
        def parent_of(tag: str) -> str | None:
            term = presenter.thesaurus.term(tag)
            return term.parent if term else None

        with context.database.read() as connection:
            stems = Counter(map(_stem, catalogue.image_ids(connection, presenter.collection.pk)))
        return cls(parent_of, frozenset(stem for stem, count in stems.items() if count > 1))

    def suffixes(self, item: Item) -> list[str]:
        """What may follow the image's stem in its sidecar's name, the preferred one first."""
        long = split_suffix(item.id)[1] + ".xmp"
        return (
            [long] if _stem(item.id) in self.shared_stems else list(dict.fromkeys([".xmp", long]))
        )

    def beside(self, image: Path, item: Item) -> list[Path]:
        stem, found = split_suffix(image.name)[0], []
        for suffix in self.suffixes(item):
            paths = (image.with_name(stem + suffix[:-3] + end) for end in ("xmp", "XMP"))
            found += list(islice(filter(Path.is_file, paths), 1))
        return found

    def fresh(self, item: Item, record: Record, origin: Origin | None) -> tuple[str, bytes] | None:
        """The end of a new sidecar's name, and its content, built on the one the image came with.

        None if there is nothing to say.
        """
        suffix, existing = self.suffixes(item)[0], None
        if item.source_path:
            original = Path(os.fsdecode(item.source_path))
            with suppress(OSError, DamagedFileError, TooLargeError):
                for path in self.beside(original, item)[:1]:
                    suffix = path.name[len(split_suffix(original.name)[0]) :]
                    existing = _read(path)
        if existing is None and origin and origin.sidecar:
            existing = origin.sidecar
            if origin.sidecar_suffix in self.suffixes(item):
                suffix = origin.sidecar_suffix
        if not (existing or record.tags or record.rejected):
            return None
        try:
            return suffix, xmp.write_sidecar(record, self.parent_of, existing)
        except DamagedFileError:
            return suffix, xmp.write_sidecar(record, self.parent_of)


def _zip_entries(
    context: Context, presenter: Presenter, selection: Selection
) -> Iterator[tuple[str, bytes]]:
    sidecars = _Sidecars.of(context, presenter)
    for item, record, origin in _images(context, presenter, selection):
        if fresh := sidecars.fresh(item, record, origin):
            suffix, content = fresh
            yield split_suffix(_relative(item.id))[0] + suffix, content


def _images(
    context: Context, presenter: Presenter, selection: Selection
) -> Iterator[tuple[Item, Record, Origin | None]]:
    after = None
    while True:
        with context.database.read() as connection:
            page = items.page(
                connection, presenter.collection.pk, "image", limit=_PAGE, after=after
            )
            views = presenter.images(connection, page)
            origins = catalogue.origins(connection, [item.pk for item in page])
        if not page:
            return
        for item, view in zip(page, views, strict=True):
            rejected = () if selection.source == "machine" else tuple(view.rejected_tags)
            tags = selection.tags(view.tags)
            record = Record(item.id, tags, rejected, item.category, item.metadata)
            yield item, record, origins.get(item.pk)
        after = page[-1].id


def _documents(
    context: Context, presenter: Presenter, selection: Selection
) -> Iterator[DocumentRecord]:
    after = None
    while True:
        with context.database.read() as connection:
            page = items.page(
                connection, presenter.collection.pk, "document", limit=20, after=after
            )
            views = presenter.documents(connection, page)
        if not page:
            return
        for view in views:
            yield DocumentRecord(view.id, view.title, view.text, selection.tags(view.tags))
        after = page[-1].id


def _relative(id: str) -> str:
    """An id as a path that stays below its folder on every system."""
    parts = [part or "%2F" for part in id.replace("\\", "%5C").split("/")]
    return re.sub(r"^([A-Za-z]):", r"\1%3A", "/".join(parts))


def _path_on_disk(item: Item) -> Path:
    """Where an id spells a byte as `%XX`, the sidecar must still match the file's real name."""
    if item.source_path:
        tail = Path(*Path(os.fsdecode(item.source_path)).parts[-1 - item.id.count("/") :])
        if to_id(tail.as_posix()) == item.id:
            return tail
    return Path(_relative(item.id))


def _stem(id: str) -> str:
    return fold(split_suffix(id)[0])


def _read(path: Path) -> bytes:
    return local_file(path, path.name).read(xmp.MAX_SIDECAR_BYTES)


def _replace(path: Path, content: bytes) -> None:
    """A sidecar may hold years of edits, so it is never half written."""
    exists = path.exists()
    if exists and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            if exists:
                stream.flush()
                os.fsync(stream.fileno())
                shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
