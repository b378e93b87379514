"""Joins a catalogue's rows to their images, now or when they arrive."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection

from tagbridge.db import catalogue, collections, items, tags
from tagbridge.db.catalogue import Origin, WaitingRow
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.items import Item
from tagbridge.db.tags import MachineTag
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.formats.names import Name, NameIndex, split_suffix
from tagbridge.formats.records import Record
from tagbridge.services.library import checks, edits
from tagbridge.services.library.edits import Edit
from tagbridge.services.runtime.context import Context
from tagbridge_models.embedding.boxes import is_box

_ROWS_IN_A_TRANSACTION = 100
# With its stem, a reference must fit a PostgreSQL index entry.
_REFERENCE_BYTES = 2_100
_STEM_CHARS = 120
_RECORD = TypeAdapter(Record)


@dataclass(frozen=True)
class Entry:
    """A catalogue's row, or a sidecar that came without its image."""

    record: Record
    sidecar: bytes | None = None


@dataclass
class Joined:
    matched: int = 0
    waiting: int = 0
    errors: list[tuple[str, str]] = field(default_factory=list)
    """Each row that was left out, and why."""


def join(
    context: Context,
    collection: Collection,
    entries: Sequence[Entry],
    images: NameIndex,
    report: Callable[[int], None],
) -> Joined:
    """Apply each entry to its image, and keep those whose image is not stored yet.

    `images` holds the stored ids and those that the same import is about to store.
    """
    pairs = _pair([entry.record.id for entry in entries], images)
    joined = Joined()
    for chunk in chunks(entries, _ROWS_IN_A_TRANSACTION):
        with context.database.write() as connection:
            locked = collections.lock(connection, collection.pk)
            for entry in chunk:
                ids = pairs.get(entry.record.id, [])
                try:
                    with connection.begin_nested():
                        _place(context, connection, locked, entry, ids)
                except (InvalidInputError, TooLargeError) as error:
                    joined.errors.append((entry.record.id[: checks.MAX_ID_CHARS], str(error)))
                else:
                    joined.matched += bool(ids)
                    joined.waiting += not ids
        report(len(chunk))
    return joined


def expect(context: Context, collection: Collection, arriving: Sequence[str]) -> Joined:
    """Address the waiting rows to the images that an import is about to add.

    Seen together, the ids show that a bare name is ambiguous, or that it means both a master
    and its copy. One arrival at a time would give the row to whichever came first.
    """
    with context.database.read() as connection:
        waiting = catalogue.waiting_references(connection, collection.pk)
    joined = Joined()
    if not waiting or not arriving:
        return joined
    pairs = _pair([reference for _, reference in waiting], NameIndex(arriving))
    usable = []
    for pk, reference in waiting:
        if ids := pairs.get(reference):
            if problem := _ambiguity(reference, ids):
                joined.errors.append((reference, problem))
            else:
                usable.append(pk)
    for chunk in chunks(usable, _ROWS_IN_A_TRANSACTION):
        with context.database.write() as connection:
            locked = collections.lock(connection, collection.pk)
            for row in catalogue.take_waiting(connection, chunk):
                _place(context, connection, locked, _entry(row), pairs[row.reference])
    joined.matched = len(usable)
    return joined


def welcome(
    context: Context,
    connection: Connection,
    locked: Collection,
    item: Item,
    name: str,
    *,
    expected: bool = False,
) -> Item:
    """Apply the rows that waited for an image of this name. After `expect`, it must be exact."""
    waiting = catalogue.waiting_references(
        connection, locked.pk, _stem(name), name if expected else None
    )
    if not waiting:
        return item
    best = _pair((text for _, text in waiting), NameIndex([name]))
    for row in catalogue.take_waiting(connection, [pk for pk, text in waiting if text in best]):
        item = _apply(context, connection, locked, item, _entry(row))
    return item


def _pair(references: Iterable[str], images: NameIndex) -> dict[str, list[str]]:
    """Each reference's images. Where several want one image, it goes to the closest."""
    claims = defaultdict(list)
    for reference in set(references):
        wanted = Name.parse(reference)
        for image in images.closest(reference):
            depth = min(len(wanted.folders), len(image.folders))
            claim = depth, wanted.suffix in ("", image.suffix), wanted.folders == image.folders
            claims[image.text].append((claim, reference))
    pairs = defaultdict(list)
    for image_id, rivals in sorted(claims.items()):
        best = max(claim for claim, _ in rivals)
        for claim, reference in rivals:
            if claim == best:
                pairs[reference].append(image_id)
    return pairs


def _ambiguity(reference: str, ids: Sequence[str]) -> str | None:
    """`a.tif` and `a.jpg` are one picture wherever they lie; two files `a.jpg` may be two."""
    names = [Name.parse(id) for id in ids]
    if len({name.suffix for name in names}) == len(names):
        return None
    return (
        f"The catalogue's {reference!r} could mean {ids[0]!r} or {ids[1]!r}. "
        "Give the folder as well as the name."
    )


def _place(
    context: Context, connection: Connection, locked: Collection, entry: Entry, ids: Sequence[str]
) -> None:
    reference = entry.record.id
    if problem := _ambiguity(reference, ids):
        raise InvalidInputError(problem)
    for id in ids or [reference]:
        if ids and (item := items.find(connection, locked.pk, "image", id)):
            _apply(context, connection, locked, item, entry)
            continue
        # Checked now, so that a bad row is reported here and never holds up its image.
        _edits(context, entry.record)
        _machine_tags(context, entry.record)
        if len(checks.check_text(id, "The id").encode()) > _REFERENCE_BYTES:
            raise InvalidInputError("This is too long to be an image's id. Check the id column.")
        stored = _RECORD.dump_python(entry.record, mode="json")
        catalogue.add_waiting(connection, locked.pk, _stem(id), id, stored, entry.sidecar)


def _apply(
    context: Context, connection: Connection, locked: Collection, item: Item, entry: Entry
) -> Item:
    for edit in _edits(context, entry.record):
        if entry.sidecar:
            edit = replace(edit, metadata=respelled(edit.metadata, item))
        item = edits.apply(context, connection, locked, item, edit)
    if entry.sidecar:
        earlier = catalogue.origins(connection, [item.pk]).get(item.pk, Origin({}))
        suffix = split_suffix(entry.record.id)[1] + ".xmp"
        catalogue.set_origin(connection, item.pk, Origin(earlier.said, suffix, entry.sidecar))
    if exported := _machine_tags(context, entry.record):
        item = _restore(connection, locked, item, exported)
    return item


def respelled(metadata: Mapping[str, Any], item: Item) -> dict[str, Any]:
    """A file's `title` is the catalogue's `Title`, not a second key."""
    spelling = {key.casefold(): key for key in item.metadata}
    return {
        key if key in item.metadata else spelling.get(key, key): v for key, v in metadata.items()
    }


def _restore(
    connection: Connection, locked: Collection, item: Item, exported: list[MachineTag]
) -> Item:
    """Put back an export's machine tags, unless the collection's own trained model has spoken."""
    current = tags.machine(connection, [item.pk]).get(item.pk, [])
    if current and locked.model_version:
        return item
    # An export with a minimum confidence must not cost its own collection the other tags.
    models = {tag.model for tag in exported}
    kept = [tag for tag in current if tag.model in models]
    if kept == current and {tag.key for tag in exported} <= {tag.key for tag in kept}:
        return item
    tags.set_machine(connection, item.pk, kept + exported)
    return items.change(connection, locked, item.pk)


def _edits(context: Context, record: Record) -> list[Edit]:
    """A catalogue's tag yields to an earlier rejection. An export's rejection always holds."""
    human = tuple(tag.tag for tag in record.tags if tag.source == "human")
    said = Edit(human, category=record.category, metadata=record.metadata, overrule=False)
    rejections = [Edit(reject_tags=record.rejected)] if record.rejected else []
    return [edits.checked(context, edit) for edit in (said, *rejections)]


def _machine_tags(context: Context, record: Record) -> list[MachineTag]:
    """Only those that still have their confidence and model; the others are left to the tagger."""
    found = []
    for tag in record.tags:
        if tag.source == "machine" and tag.model and tag.confidence is not None:
            if not 0 <= tag.confidence <= 1:
                raise InvalidInputError(f"The confidence of {tag.tag!r} must lie between 0 and 1.")
            if tag.box and not is_box(tag.box):
                raise InvalidInputError(
                    f"The box of {tag.tag!r} must be [left, top, right, bottom], from 0 to 1."
                )
            checks.check_text(tag.model + (tag.synset or ""), "A model or synset")
            if text := checks.check_tag(tag.tag, context.settings):
                key = edits.tag_key(context, text)
                found.append(MachineTag(key, text, tag.confidence, tag.synset, tag.model, tag.box))
    checks.check_tag_count(len(found), context.settings)
    return found


def _entry(row: WaitingRow) -> Entry:
    return Entry(_RECORD.validate_python(row.record), row.sidecar)


def _stem(text: str) -> str:
    return Name.parse(text).stem[:_STEM_CHARS]
