"""Stores the pictures of a folder or a zip, doing no more for each than its change calls for."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, Literal, TypeAlias, cast

from tagbridge.db import catalogue, collections, items
from tagbridge.db.catalogue import Origin
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.errors import (
    DamagedFileError,
    InvalidInputError,
    TagbridgeError,
    TooLargeError,
    UnsupportedFormatError,
)
from tagbridge.formats.listing import File, Picture
from tagbridge.formats.metadata import Embedded, read_embedded, xmp
from tagbridge.formats.names import split_suffix
from tagbridge.formats.text import without
from tagbridge.jobs.run import Run
from tagbridge.services.ingest import catalogues, pipeline
from tagbridge.services.library import checks, edits, files
from tagbridge.services.library.edits import Edit
from tagbridge.services.runtime.context import Context

FILE_FAULTS = (DamagedFileError, InvalidInputError, TooLargeError, UnsupportedFormatError)
"""Failures that are one file's. Any other ends the job."""

Change: TypeAlias = Literal["added", "updated", "unchanged"]

_SMALLEST_BATCH = 8
_SPOOLED_BYTES = 2**21


@dataclass(frozen=True)
class Outcome:
    id: str
    change: Change | None = None
    """None if the picture failed."""
    errors: tuple[tuple[str, str], ...] = ()
    """Those of the picture or of its sidecars."""


@dataclass(frozen=True)
class _Refresh:
    """New keywords, or a new place, for pixels that are stored already."""

    item: Item
    edit: Edit
    origin: Origin
    columns: dict[str, Any]


@dataclass
class _Work:
    picture: Picture
    step: pipeline.Prepared | _Refresh | None = None
    errors: list[tuple[str, str]] = field(default_factory=list)
    resources: ExitStack = field(default_factory=ExitStack)

    def outcome(self, result: Change | TagbridgeError | None) -> Outcome:
        id = self.picture.file.id
        if isinstance(result, TagbridgeError):
            return Outcome(id, None, (*self.errors, (id, str(result))))
        return Outcome(id, result, tuple(self.errors))


def store(context: Context, run: Run, pictures: Sequence[Picture]) -> Iterator[Outcome]:
    """Yields each picture's outcome once it is committed."""
    with context.database.read() as connection:
        ids = [picture.file.id for picture in pictures]
        states = catalogue.image_states(connection, run.job.collection_pk, ids)
    changed = []
    for picture in pictures:
        state = _fingerprint(picture.file, picture.sidecars), _source_path(picture.file)
        if states.get(picture.file.id) == state:
            yield Outcome(picture.file.id, "unchanged")
        else:
            changed.append(picture)
    del states

    copies: list[Picture] = []
    size = max(_SMALLEST_BATCH, 2 * context.settings.threads)
    with ThreadPoolExecutor(context.settings.threads, "import") as pool:
        batches = _batches_without_copies(context, changed, size, copies)
        yield from _pipeline(context, run, pool, batches)
        # By now each copy finds the embedding of its first in the database.
        yield from _pipeline(context, run, pool, chunks(copies, size))


def _batches_without_copies(
    context: Context, pictures: Sequence[Picture], size: int, copies: list[Picture]
) -> Iterator[Sequence[Picture]]:
    """Sets aside, in `copies`, each file whose bytes an earlier one has."""
    sizes = Counter(picture.file.size for picture in pictures)
    seen = set()
    for chunk in chunks(pictures, size):
        batch: list[Picture] = []
        for picture in chunk:
            digest = _digest(context, picture.file) if sizes[picture.file.size] > 1 else None
            (copies if digest and digest in seen else batch).append(picture)
            seen.add(digest)
        yield batch


def _digest(context: Context, file: File) -> bytes | None:
    digest = hashlib.sha256()
    try:
        for piece in file.pieces(context.settings.max_image_bytes):
            digest.update(piece)
    except FILE_FAULTS:
        return None  # Reported when its turn comes.
    return digest.digest()


def _pipeline(
    context: Context, run: Run, pool: ThreadPoolExecutor, batches: Iterator[Sequence[Picture]]
) -> Iterator[Outcome]:
    """The pool prepares one batch while this thread commits the one before."""
    before: tuple[Collection, list[Future[_Work]]] | None = None
    for batch in batches:
        run.check()
        with context.database.read() as connection:
            collection = collections.get(connection, run.job.collection_pk)
        context.models.tagger(collection, timeout=None, progress=lambda *_: run.check())
        futures = [pool.submit(_prepare, context, run, collection, picture) for picture in batch]
        if before:
            yield from _commit(context, *before)
        before = collection, futures
    if before:
        yield from _commit(context, *before)


def _prepare(context: Context, run: Run, collection: Collection, picture: Picture) -> _Work:
    run.check()
    work, file = _Work(picture), picture.file
    try:
        checks.check_id(file.id)
        work.step = _plan(context, collection, work)
    except FILE_FAULTS as error:
        work.errors.append((file.id, str(error)))
    except OSError as error:
        work.errors.append((file.id, f"The file cannot be read ({error.strerror})."))
    return work


def _plan(context: Context, collection: Collection, work: _Work) -> pipeline.Prepared | _Refresh:
    file = work.picture.file
    with context.database.read() as connection:
        old = items.find(connection, collection.pk, "image", file.id)
        earlier = catalogue.origins(connection, [old.pk]).get(old.pk) if old else None
    source = file.path or _unpack(context, file, work.resources)
    sidecars = _read_sidecars(work)
    said = read_embedded(source, [packet for _, _, packet in sidecars])
    edit = _news(context, said, earlier, old)
    origin = _origin(file, said, sidecars, earlier)
    # A damaged sidecar is left out, so that the next import tries it, and reports it, again.
    fingerprint = _fingerprint(file, [sidecar for sidecar, _, _ in sidecars])
    if old and _same_pixels(old, file, source):
        columns = {"fingerprint": fingerprint, "source_path": _source_path(file)}
        return _Refresh(old, edit, origin, columns)
    image = pipeline.NewImage(source, file.id, (edit,), fingerprint, origin)
    return pipeline.prepare(context, collection, image, timeout=None)


def _unpack(context: Context, file: File, resources: ExitStack) -> BinaryIO:
    spool = resources.enter_context(SpooledTemporaryFile(_SPOOLED_BYTES))  # noqa: SIM115
    for piece in file.pieces(context.settings.max_image_bytes):
        spool.write(piece)
    return cast(BinaryIO, spool)


def _read_sidecars(work: _Work) -> list[tuple[File, bytes, xmp.Packet]]:
    found = []
    for sidecar in work.picture.sidecars:
        try:
            content = sidecar.read(xmp.MAX_SIDECAR_BYTES)
            found.append((sidecar, content, xmp.read_packet(content)))
        except FILE_FAULTS as error:
            work.errors.append((sidecar.id, str(error)))
    return found


def _news(context: Context, said: Embedded, earlier: Origin | None, old: Item | None) -> Edit:
    """Only what the file did not say last time, so that corrections made here since then stand."""
    before: Mapping[str, Any] = earlier.said if earlier else {}
    old_values = before.get("metadata", {})
    metadata = {key: value for key, value in said.metadata.items() if old_values.get(key) != value}
    news = Embedded(
        without(said.tags, before.get("tags", ())),
        catalogues.respelled(metadata, old) if old else metadata,
        without(said.rejected, before.get("rejected", ())),
    )
    return replace(pipeline.file_edit(context, news), keep_metadata=not (old and old.fingerprint))


def _origin(
    file: File,
    said: Embedded,
    sidecars: Sequence[tuple[File, bytes, xmp.Packet]],
    earlier: Origin | None,
) -> Origin:
    values = {key: value for key, value in vars(said).items() if value}
    if file.path:
        return Origin(values)
    if not sidecars:
        return (
            Origin(values, earlier.sidecar_suffix, earlier.sidecar) if earlier else Origin(values)
        )
    sidecar, content, _ = sidecars[0]
    return Origin(values, split_suffix(sidecar.id[:-4])[1] + sidecar.id[-4:], content)


def _same_pixels(old: Item, file: File, source: files.Source) -> bool:
    if old.status == "failed" or (old.source_path is None) != (file.path is None):
        return False
    if (old.fingerprint or "").split()[:1] == [file.version]:
        return True
    with files.opened(source) as stream:
        return files.content_hash(stream) == old.sha256


def _commit(
    context: Context, collection: Collection, futures: Sequence[Future[_Work]]
) -> list[Outcome]:
    batch = [future.result() for future in futures]
    outcomes = [work.outcome(None) for work in batch if work.step is None]
    new = [(work, work.step) for work in batch if isinstance(work.step, pipeline.Prepared)]
    if new:
        results = pipeline.commit(context, collection, [prepared for _, prepared in new])
        for (work, _), result in zip(new, results, strict=True):
            if isinstance(result, pipeline.Stored):
                outcomes.append(work.outcome("added" if result.created else "updated"))
            else:
                outcomes.append(work.outcome(result))
    if refreshes := [(work, work.step) for work in batch if isinstance(work.step, _Refresh)]:
        outcomes += _refresh(context, collection, refreshes)
    for work in batch:
        work.resources.close()
    return outcomes


def _refresh(
    context: Context, collection: Collection, batch: Sequence[tuple[_Work, _Refresh]]
) -> list[Outcome]:
    outcomes = []
    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        for work, step in batch:
            found = items.by_pk(connection, [step.item.pk])
            if not found or found[0].sha256 != step.item.sha256:
                outcomes.append(work.outcome("unchanged"))  # Deleted or replaced meanwhile.
                continue
            try:
                item = edits.apply(context, connection, locked, found[0], step.edit)
            except FILE_FAULTS as error:
                outcomes.append(work.outcome(error))
                continue
            catalogue.set_origin(connection, item.pk, step.origin)
            catalogue.set_source(connection, item.pk, **step.columns)
            outcomes.append(work.outcome("unchanged" if item == found[0] else "updated"))
    return outcomes


def _fingerprint(file: File, sidecars: Sequence[File]) -> str:
    return " ".join(part.version for part in (file, *sidecars))


def _source_path(file: File) -> bytes | None:
    return os.fsencode(file.path) if file.path else None
