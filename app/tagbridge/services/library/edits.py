"""What people say about an item: tags, rejections, a category and metadata."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import items, tags, text
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.tags import Decision
from tagbridge.errors import InvalidInputError
from tagbridge.services.library import checks
from tagbridge.services.runtime.context import Context


@dataclass(frozen=True)
class Edit:
    add_tags: tuple[str, ...] = ()
    reject_tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    category: str | None = None
    """None leaves it as it is, and the empty text clears it."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Merged key by key. A None deletes its key."""
    overrule: bool = True
    """False for what a file or a catalogue says: earlier decisions on the same tag stand."""
    keep_metadata: bool = False
    """True fills in missing metadata keys only."""


def checked(context: Context, edit: Edit) -> Edit:
    """The edit tidied, or an error before any work is done."""
    settings, key = context.settings, context.models.lexicon.key
    checks.check_metadata(edit.metadata, settings)
    edit = replace(
        edit,
        add_tags=checks.check_tags(edit.add_tags, settings),
        reject_tags=checks.check_tags(edit.reject_tags, settings),
        remove_tags=checks.check_tags(edit.remove_tags, settings),
        category=edit.category and checks.check_tag(edit.category, settings, "category"),
    )
    rejected = {key(tag) for tag in edit.reject_tags}
    if both := [tag for tag in edit.add_tags if key(tag) in rejected]:
        raise InvalidInputError(f"The tag {both[0]!r} is both added and rejected. Choose one.")
    return edit


def tag_key(context: Context, tag: str) -> str:
    """A tag's identity in the database, short enough for a PostgreSQL index entry."""
    return (context.models.lexicon.key(tag) or tag)[:600]


def apply(
    context: Context, connection: Connection, locked: Collection, item: Item, edit: Edit
) -> Item:
    """Write a checked edit. If it would pass a limit, this raises before writing anything."""
    before = tags.decisions(connection, [item.pk]).get(item.pk, [])
    after = _decide(context, before, edit)
    metadata = _merge(item.metadata, edit)
    category = item.category if edit.category is None else edit.category or None
    # Compared as text, because Python takes true for 1.
    new_metadata = repr(metadata) != repr(item.metadata)
    if after == before and category == item.category and not new_metadata:
        return item
    for rejected in (False, True):
        checks.check_tag_count(sum(d.rejected == rejected for d in after), context.settings)
    checks.check_metadata(metadata, context.settings)

    if after != before:
        tags.set_decisions(connection, locked, item.pk, after)
    changed = items.change(connection, locked, item.pk, metadata=metadata, category=category)
    if new_metadata:
        text.reindex(connection, changed, context.models.lexicon)
    return changed


def _decide(context: Context, before: list[Decision], edit: Edit) -> list[Decision]:
    decided = {decision.key: decision for decision in before}
    for tag in edit.remove_tags:
        decided.pop(tag_key(context, tag), None)
    for words, rejected in ((edit.add_tags, False), (edit.reject_tags, True)):
        for tag in words:
            key = tag_key(context, tag)
            earlier = decided.get(key)
            if earlier is None or (edit.overrule and earlier.rejected != rejected):
                decided[key] = Decision(key, tag, rejected)
    return list(decided.values())


def _merge(metadata: Mapping[str, Any], edit: Edit) -> dict[str, Any]:
    merged = dict(metadata)
    for key, value in edit.metadata.items():
        if edit.keep_metadata and key in metadata:
            continue
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged
