"""An upload's way in. `prepare` decodes, analyses and gathers statements; `commit` stores."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagbridge.db import items
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.provenance import waiting
from tagbridge.db.provenance.source_files import SourceFile
from tagbridge.db.provenance.statements import UPLOAD, Statement
from tagbridge.errors import (
    ConflictError,
    InvalidInputError,
    OverloadedError,
    TagbridgeError,
    TooLargeError,
)
from tagbridge.formats.metadata import read_embedded
from tagbridge.formats.names import NameIndex, to_id
from tagbridge.services.ingest import content as contents
from tagbridge.services.ingest import rows, updates
from tagbridge.services.ingest.content import Content
from tagbridge.services.ingest.rows import Row
from tagbridge.services.ingest.updates import Said, Update
from tagbridge.services.library import checks, edits, files
from tagbridge.services.library.edits import Edit
from tagbridge.services.library.history import states
from tagbridge.services.library.history.states import State
from tagbridge.services.library.history.writing import Author, Writer
from tagbridge.services.library.statements import precedence
from tagbridge.services.library.statements.gathering import Gatherer
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import REQUEST_PATIENCE


@dataclass(frozen=True)
class NewImage:
    source: files.Source
    """A path is an original that stays where it is. Bytes and streams are stored."""
    id: str | None = None
    fields: Edit = field(default_factory=Edit)
    replace: bool = True
    """Whether other bytes under the same id give way."""
    file_name: str | None = None
    """Without an id, catalogue rows find the picture by this name."""
    keywords: bool = True
    keep_original: bool = True


@dataclass(frozen=True)
class Prepared:
    image: NewImage
    content: Content
    said: Sequence[Said]
    """What the file says about itself."""
    warnings: Sequence[str]


@dataclass(frozen=True)
class Stored:
    item: Item
    created: bool
    warnings: Sequence[str]
    event: int | None
    """The history event, unless nothing changed."""


def upload(
    context: Context, collection: Collection, image: NewImage, *, wait: bool, actor: str = "api"
) -> Stored:
    """Store one picture. Without `wait`, a job tags it afterwards."""
    if not wait:
        _check_backlog(context, collection)
    (result,) = commit(context, collection, [prepare(context, collection, image, tag=wait)], actor)
    if isinstance(result, TagbridgeError):
        raise result
    if not image.keep_original:  # An original that an earlier upload stored is still kept.
        files.mend(context, result.item, lambda: image.source)
    return result


def prepare(
    context: Context,
    collection: Collection,
    image: NewImage,
    *,
    tag: bool = True,
    timeout: float | None = REQUEST_PATIENCE,
) -> Prepared:
    """Does the slow work and writes nothing. Threads may call this at once."""
    if image.id is not None:
        checks.check_id(image.id)
    thesaurus = context.models.thesaurus(collection)
    image = replace(image, fields=edits.checked(context, image.fields, thesaurus))
    content = contents.analyse(
        context,
        collection,
        image.source,
        tag=tag,
        timeout=timeout,
        keep_original=image.keep_original,
    )
    own = Gatherer(context.settings, thesaurus, image.keywords).from_file(
        read_embedded(image.source)
    )
    said = Said(Statement(UPLOAD, "file", own.claims), own.unread)
    return Prepared(image, content, [said], own.problems)


def commit(
    context: Context, collection: Collection, batch: Sequence[Prepared], actor: str = "api"
) -> list[Stored | TagbridgeError]:
    """Store pictures in one transaction. One that is refused has its error in the result."""
    gatherer = Gatherer(context.settings, context.models.thesaurus(collection))
    results: list[Stored | TagbridgeError] = []
    with contents.writing(
        context, collection.pk, Author(actor), [one.content for one in batch]
    ) as writer:
        for prepared in batch:
            try:
                results.append(_store(writer, gatherer, prepared))
            except (ConflictError, InvalidInputError, TooLargeError) as error:
                results.append(error)
    return results


def _store(writer: Writer, gatherer: Gatherer, prepared: Prepared) -> Stored:
    context, connection, locked = writer.context, writer.connection, writer.locked
    image, content = prepared.image, prepared.content
    id = image.id or content.sha256
    old = items.find(connection, locked.pk, "image", id)
    if old and old.sha256 != content.sha256 and not image.replace:
        raise ConflictError(
            f"The id {id!r} holds another image. Choose another id, or pass replace=true."
        )
    before = states.load(context, connection, [old])[old.pk] if old else None
    location = os.fsencode(image.source.absolute()) if isinstance(image.source, Path) else None
    file = SourceFile(UPLOAD, id, content.sha256, content.size, location=location)
    update = Update(id, file, None, _base_name(image), content, list(prepared.said))
    name = id if image.id else update.file_name
    arrived = _waiting_for(writer, name) if name and not (old and image.id) else []
    update.waited = list(waiting.by_pk(connection, arrived).values())
    problems = rows.add_to(update, [Row.from_waiting(row) for row in update.waited], gatherer)
    given = edits.to_claims(context, before or State(id), image.fields)
    update.said.append(Said(Statement(UPLOAD, "upload", given), complete=False))
    step = updates.step(connection, locked, old, before, update)
    writer.last_event = None
    item = writer.save(step)
    assert item is not None and step.after is not None
    waiting.remove(connection, arrived)
    warnings = [*prepared.warnings, *(problem for _, problem in problems)]
    warnings += precedence.overruled(update.said[-1].statement, step.after.statements)
    return Stored(item, old is None, warnings, writer.last_event)


def _waiting_for(writer: Writer, name: str) -> list[int]:
    found = waiting.references(writer.connection, writer.locked.pk, rows.stem(name))
    closest = rows.pair((reference for *_, reference in found), NameIndex([name]))
    return [pk for pk, _, reference in found if reference in closest]


def _base_name(image: NewImage) -> str | None:
    return to_id(re.split(r"[/\\]", image.file_name or "")[-1])[: checks.MAX_ID_CHARS] or None


def _check_backlog(context: Context, collection: Collection) -> None:
    with context.database.read() as connection:
        pending = items.count_pending(connection, collection.pk)
    if pending >= context.settings.max_pending:
        raise OverloadedError(
            f"{pending:,} images are waiting to be tagged already (TAGBRIDGE_MAX_PENDING). "
            "Try again when some are done."
        )
