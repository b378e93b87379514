"""Records an import as a job."""

import hashlib
import os
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote_to_bytes

from tagbridge.courtesy import courteously, giving_way
from tagbridge.db import catalogue as catalogue_rows
from tagbridge.db import collections
from tagbridge.db import jobs as job_rows
from tagbridge.db.collections import Collection
from tagbridge.db.provenance.statements import PERSON, UNKNOWN, UPLOAD
from tagbridge.errors import InvalidInputError
from tagbridge.formats.catalogue import read_catalogue
from tagbridge.formats.names import NameIndex, to_id
from tagbridge.services.library import checks
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing import opening
from tagbridge.services.transfer.importing.memory import no_full_collections
from tagbridge.storage.base import collection_prefix

_SOURCE_CHARS = 300
_RESERVED_SOURCES = (PERSON, UPLOAD, UNKNOWN)


@dataclass(frozen=True)
class Options:
    id_column: str | None = None
    tags_column: str | None = None
    source: str | None = None
    """Takes the place of the path or file name by which the source is known."""
    sync: bool = False
    dry_run: bool = False
    keywords: bool = True
    actor: str = "cli"
    await_copies: bool = False
    """Leave out files that are still being written."""
    as_folder: bool = False
    """The zip only carries a folder, so the catalogues in it are not read."""

    def __post_init__(self) -> None:
        if self.source is None:
            return
        name = checks.check_text(self.source, "The source's name")
        if not 0 < len(name.strip()) <= _SOURCE_CHARS or name in _RESERVED_SOURCES:
            raise InvalidInputError(
                f"A source's name has 1 to {_SOURCE_CHARS} characters, and is none of "
                f"{', '.join(_RESERVED_SOURCES)}."
            )

    @classmethod
    def of(cls, payload: Mapping[str, Any]) -> "Options":
        return cls(**{one.name: payload[one.name] for one in fields(cls) if one.name in payload})

    def source_name(self, path_or_name: str) -> str:
        name = self.source or to_id(path_or_name)
        if len(name) > _SOURCE_CHARS:
            digest = hashlib.sha256(name.encode()).hexdigest()[:16]
            return f"{digest}...{name[-_SOURCE_CHARS // 2 :]}"
        return f"./{name}" if name in _RESERVED_SOURCES else name


def enqueue_path(
    context: Context,
    collection: Collection,
    path: Path,
    catalogue: Path | None = None,
    options: Options | None = None,
) -> str:
    """A job for local files. One that was killed, or is running elsewhere, is taken up instead."""
    options = options or Options()
    payload = {"path": _encoded(path), "catalogue": catalogue and _encoded(catalogue)}
    payload |= asdict(options)
    with context.database.write() as connection:
        # A running job has listed the folder already, so it cannot stand for a later change.
        statuses = ["queued"] if options.await_copies else job_rows.UNFINISHED
        for job in job_rows.recent(connection, context.settings.max_jobs, collection.pk, statuses):
            if (job.kind, job.payload) == ("import", payload):
                return job.id
        return jobs.enqueue(context, connection, collection, "import", payload)


def enqueue_upload(
    context: Context, collection: Collection, upload: BinaryIO, name: str, options: Options
) -> str:
    """A job for a zip or a catalogue. A file that the job could not read is refused here."""
    with opening.zip_or_table(context, upload) as content:
        if isinstance(content, bytes):
            with no_full_collections(), giving_way(context.capacity.traffic):
                _try_catalogue(context, collection, content, options.source_name(name), options)
    key = f"{collection_prefix(collection.pk)}imports/{uuid.uuid4().hex}"
    context.storage.put(key, upload)
    payload = {"upload": key, "name": to_id(name)[:200], **asdict(options)}
    try:
        with context.database.write() as connection:
            locked = collections.lock(connection, collection.pk)
            return jobs.enqueue(context, connection, locked, "import", payload)
    except BaseException:
        context.storage.delete(key)
        raise


def _try_catalogue(
    context: Context, collection: Collection, data: bytes, source: str, options: Options
) -> None:
    """What it reads is freed on return, before the garbage collector has to search it."""
    with context.database.read() as connection:
        known = catalogue_rows.names(connection, collection.pk, source)
    names = NameIndex(dict.fromkeys(courteously(chain(known.ids, known.entries, known.others))))
    read_catalogue(data, names, options.id_column, options.tags_column)


def decoded_path(text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))


def _encoded(path: Path) -> str:
    """A path need not be UTF-8, and a job's payload must be."""
    return quote(os.fsencode(path.resolve()))
