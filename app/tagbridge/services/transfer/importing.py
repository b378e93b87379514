"""Import jobs: a folder, a zip, a catalogue, or pictures together with their catalogue."""

import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote_to_bytes
from zipfile import ZipFile

from tagbridge.db import catalogue as catalogue_rows
from tagbridge.db import collections as collection_rows
from tagbridge.db import jobs as job_rows
from tagbridge.db.collections import Collection
from tagbridge.errors import InvalidInputError, TooLargeError, UnsupportedFormatError
from tagbridge.formats import archives
from tagbridge.formats.catalogue import Catalogue, read_catalogue
from tagbridge.formats.folders import list_folder
from tagbridge.formats.images.containers import HEADER_BYTES, recognise
from tagbridge.formats.listing import File, Listing
from tagbridge.formats.metadata import combine, xmp
from tagbridge.formats.names import NameIndex, to_id
from tagbridge.formats.records import DocumentRecord, Record, TagRecord
from tagbridge.jobs.run import PASSING_TROUBLE, Interrupted, Run
from tagbridge.schemas.items import NewDocument
from tagbridge.services.ingest import catalogues, documents
from tagbridge.services.ingest.catalogues import Entry, Joined
from tagbridge.services.library import checks, collections
from tagbridge.services.library.presenter import Links
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer import importing_images
from tagbridge.services.transfer.importing_images import FILE_FAULTS
from tagbridge.storage.base import collection_prefix

MAX_CATALOGUE_BYTES = 200_000_000
_ROW_NUMBERS_SHOWN = 10


@dataclass(frozen=True)
class Columns:
    """A catalogue's columns, where the user names them."""

    id_column: str | None = None
    tags_column: str | None = None


@dataclass
class _Input:
    listing: Listing
    images: Callable[[], NameIndex]
    """The collection's ids together with the listing's. Large, so made only for rows to join."""
    arriving: list[str]
    ignored: int
    catalogues: dict[str, Catalogue] = field(default_factory=dict)
    errors: list[tuple[str, str]] = field(default_factory=list)
    done: int = 0


def enqueue_path(
    context: Context,
    collection: Collection,
    path: Path,
    catalogue: Path | None = None,
    columns: Columns | None = None,
) -> str:
    """A job for local files. One that was killed, or is running elsewhere, is taken up instead."""
    payload = {"path": _encoded(path), "catalogue": catalogue and _encoded(catalogue)}
    payload |= asdict(columns or Columns())
    with context.database.write() as connection:
        most = context.settings.max_jobs
        for job in job_rows.recent(connection, most, collection.pk, job_rows.UNFINISHED):
            if (job.kind, job.payload) == ("import", payload):
                return job.id
        return jobs.enqueue(context, connection, collection, "import", payload)


def enqueue_upload(
    context: Context, collection: Collection, upload: BinaryIO, name: str, columns: Columns
) -> str:
    """A job for a zip or a catalogue. What the job would refuse as a whole is refused here."""
    with _opened(context, upload) as content:
        if isinstance(content, bytes):
            read_catalogue(content, NameIndex(_stored_ids(context, collection)), **asdict(columns))
    key = f"{collection_prefix(collection.pk)}imports/{uuid.uuid4().hex}"
    context.storage.put(key, upload)
    payload = {"upload": key, "name": to_id(name)[:200], **asdict(columns)}
    try:
        with context.database.write() as connection:
            locked = collection_rows.lock(connection, collection.pk)
            return jobs.enqueue(context, connection, locked, "import", payload)
    except BaseException:
        context.storage.delete(key)
        raise


def run_import(context: Context, run: Run) -> Mapping[str, Any]:
    """Catalogues go first: a wrong one stops the job at once, and images arrive complete."""
    with context.database.read() as connection:
        collection = collection_rows.get(connection, run.job.collection_pk)
    with _discarding_upload(context, run), ExitStack() as resources:
        found = _read_input(context, collection, run.job.payload, resources)
        rows, document_count = _import_records(context, run, collection, found)
        changes = _import_pictures(context, run, found)
    return {
        "images": {change: changes[change] for change in ("added", "updated", "unchanged")},
        "rows": {"matched": rows.matched, "waiting": rows.waiting},
        "documents": document_count,
        "catalogues": [
            {"name": name, "id_column": read.id_column, "tags_column": read.tags_column}
            for name, read in found.catalogues.items()
        ],
        "ignored_files": found.ignored,
    }


@contextmanager
def _discarding_upload(context: Context, run: Run) -> Iterator[None]:
    """An upload is kept only while its job will run again. `jobs.cancel` deletes it too."""
    key = run.job.payload.get("upload")
    try:
        yield
    except (Interrupted, *PASSING_TROUBLE):
        key = None
        raise
    finally:
        if key:
            with suppress(*PASSING_TROUBLE):
                context.storage.delete(key)


@contextmanager
def _opened(context: Context, stream: BinaryIO) -> Iterator[ZipFile | bytes]:
    """A zip within its limits, or the bytes of a catalogue."""
    settings = context.settings
    if archives.is_archive(stream):
        limits = archives.ArchiveLimits(
            settings.max_archive_bytes, settings.max_archive_entries, settings.max_unpacked_bytes
        )
        with archives.open_archive(stream, limits) as archive:
            if not archives.is_workbook(archive):
                yield archive
                return
    yield _catalogue_bytes(stream)


def _catalogue_bytes(stream: BinaryIO) -> bytes:
    if (size := stream.seek(0, os.SEEK_END)) > MAX_CATALOGUE_BYTES:
        raise TooLargeError(
            f"The catalogue has {size:,} bytes. The limit is {MAX_CATALOGUE_BYTES:,}. Split it."
        )
    stream.seek(0)
    if recognise(stream.read(HEADER_BYTES)):
        raise UnsupportedFormatError(
            "This is a single image. Import takes a folder, a zip or a catalogue; "
            "one image goes to POST /v1/collections/NAME/images."
        )
    stream.seek(0)
    return stream.read()


def _read_input(
    context: Context, collection: Collection, payload: Mapping[str, Any], resources: ExitStack
) -> _Input:
    columns = {name: payload[name] for name in ("id_column", "tags_column")}
    path = _decoded(payload["path"]) if "path" in payload else None
    listing = Listing()
    named: dict[str, bytes] = {}
    packed: Sequence[File] = ()
    if path and path.is_dir():
        data_dir = context.settings.data_dir
        own = [data_dir, data_dir / "files", context.settings.cache_dir]
        listing = list_folder(path, [folder for folder in own if folder.resolve() != path])
    else:
        stream = resources.enter_context(_open(context, path, payload.get("upload")))
        content = resources.enter_context(_opened(context, stream))
        if isinstance(content, bytes):
            named[to_id(path.name) if path else payload["name"]] = content
        else:
            listing = archives.list_archive(content)
            packed = listing.catalogues
    if payload.get("catalogue"):
        packed, path = (), _decoded(payload["catalogue"])
        with _open(context, path, None) as stream:
            named[to_id(path.name)] = _catalogue_bytes(stream)

    arriving = _not_stored(context, collection, [picture.file.id for picture in listing.pictures])
    ignored = listing.ignored + len(listing.catalogues) - len(packed)
    images = cache(lambda: NameIndex({*_stored_ids(context, collection), *arriving}))
    found = _Input(listing, images, arriving, ignored)
    found.errors += listing.problems
    for name, data in named.items():
        found.catalogues[name] = read_catalogue(data, images(), **columns)
    for file in packed:
        # A stray spreadsheet in a zip must not keep the pictures out.
        try:
            data = file.read(MAX_CATALOGUE_BYTES)
            found.catalogues[file.id] = read_catalogue(data, images(), **columns)
        except FILE_FAULTS as error:
            found.errors.append((file.id, str(error)))
    return found


def _open(context: Context, path: Path | None, key: str | None) -> BinaryIO:
    try:
        return path.open("rb") if path else context.storage.open(key or "")
    except OSError as error:
        name = to_id(str(path)) if path else "The uploaded file"
        raise InvalidInputError(f"{name} cannot be read ({error.strerror}).") from error


def _import_records(
    context: Context, run: Run, collection: Collection, found: _Input
) -> tuple[Joined, int]:
    """Rows count towards the job's progress only when it has no pictures to count."""
    groups = [[Entry(record) for record in read.records] for read in found.catalogues.values()]
    groups.append(_lone_sidecars(found))
    texts = [document for read in found.catalogues.values() for document in read.documents]
    counted = not found.listing.pictures
    if counted:
        run.progress(0, sum(map(len, groups)) + len(texts))

    total = catalogues.expect(context, collection, found.arriving)
    for entries in filter(None, groups):
        joined = catalogues.join(
            context, collection, entries, found.images(), lambda done: run.advance(done * counted)
        )
        total.matched += joined.matched
        total.waiting += joined.waiting
        total.errors += joined.errors
    found.errors += total.errors
    for name, read in found.catalogues.items():
        if numbers := read.rows_without_id:
            shown = ", ".join(map(str, numbers[:_ROW_NUMBERS_SHOWN]))
            cause = (
                f"{len(numbers)} rows have no {read.id_column} and were left out, first {shown}."
            )
            found.errors.append((name, cause))
    stored = sum(_import_document(context, run, collection, text, found) for text in texts)
    found.done = (total.matched + total.waiting + stored) * counted
    return total, stored


def _lone_sidecars(found: _Input) -> list[Entry]:
    """Such as an XMP export. Each is a catalogue row for the image that it is named after."""
    entries = []
    for file in found.listing.lone_sidecars:
        try:
            content = file.read(xmp.MAX_SIDECAR_BYTES)
            said = combine([xmp.read_packet(content)])
        except FILE_FAULTS as error:
            found.errors.append((file.id, str(error)))
            continue
        tags = tuple(map(TagRecord, said.tags))
        record = Record(file.id[: -len(".xmp")], tags, said.rejected, metadata=said.metadata)
        entries.append(Entry(record, content))
    return entries


def _import_document(
    context: Context, run: Run, collection: Collection, document: DocumentRecord, found: _Input
) -> bool:
    run.check()
    human = [tag.tag for tag in document.tags if tag.source == "human"]
    context.models.tagger(collection, timeout=None, progress=lambda *_: run.check())
    try:
        checks.check_text(document.title + document.text + "".join(human), "The document")
        new = NewDocument(title=document.title, text=document.text, tags=human)
        presenter = collections.presenter(context, collection, Links())
        documents.put(context, presenter, document.id, new)
    except FILE_FAULTS as error:
        found.errors.append((document.id, str(error)))
        return False
    return True


def _import_pictures(context: Context, run: Run, found: _Input) -> Counter[str]:
    """Every error is one failed item, so that `done` and `failed` always add up to `total`."""
    done, total = found.done, found.done + len(found.listing.pictures) + len(found.errors)
    run.progress(done, total)
    for item, cause in found.errors:
        run.fail(item, cause)
    changes: Counter[str] = Counter()
    for outcome in importing_images.store(context, run, found.listing.pictures):
        if outcome.change:
            changes[outcome.change] += 1
            done += 1
        total += len(outcome.errors) + bool(outcome.change) - 1
        run.progress(done, total)
        for item, cause in outcome.errors:
            run.fail(item, cause)
    return changes


def _not_stored(context: Context, collection: Collection, ids: Sequence[str]) -> list[str]:
    with context.database.read() as connection:
        stored = catalogue_rows.image_states(connection, collection.pk, ids)
    return [id for id in ids if id not in stored]


def _stored_ids(context: Context, collection: Collection) -> list[str]:
    with context.database.read() as connection:
        return catalogue_rows.image_ids(connection, collection.pk)


def _encoded(path: Path) -> str:
    """A path need not be UTF-8, and a job's payload must be."""
    return quote(os.fsencode(path.resolve()))


def _decoded(text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))
