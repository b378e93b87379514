"""Human decisions and machine tags."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, exists, insert, or_, select, update

from tagbridge.db import tables as t
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.types import now
from tagbridge.db.views import shown_machine_tags
from tagbridge_models.embedding import Box

# Every search runs these, and building a statement takes longer than running it.
_HUMAN, _MACHINE = t.human_tags.c, t.machine_tags.c
_DECISIONS = (
    select(*_HUMAN["item_pk", "key", "tag", "rejected", "listed"])
    .where(_HUMAN.item_pk.in_(bindparam("pks")))
    .order_by(_HUMAN.position)
)
_PROPOSALS = (
    select(*_MACHINE["item_pk", "key", "tag", "confidence", "synset", "model", "box"])
    .where(_MACHINE.item_pk.in_(bindparam("pks")))
    .order_by(_MACHINE.confidence.desc(), _MACHINE.position)
)


@dataclass(frozen=True)
class Decision:
    """A person's tag, or their rejection of one. Tags with one `key` are the same tag."""

    key: str
    tag: str
    rejected: bool
    listed: bool = True
    """True if it came in a list of tags from a catalogue, a file or an upload, or if that is not
    known. False for a person's single answer, which says nothing about other words."""


@dataclass(frozen=True)
class MachineTag:
    key: str
    tag: str
    confidence: float
    synset: str | None
    model: str
    box: Box | None = None


def decisions(connection: Connection, item_pks: Sequence[int]) -> dict[int, list[Decision]]:
    found = defaultdict(list)
    for chunk in chunks(item_pks):
        for item_pk, *fields in connection.execute(_DECISIONS, {"pks": chunk}).all():
            found[item_pk].append(Decision(*fields))
    return found


def machine(connection: Connection, item_pks: Sequence[int]) -> dict[int, list[MachineTag]]:
    """By falling confidence, including those that a decision hides."""
    found, query = defaultdict(list), _PROPOSALS
    for condition in shown_machine_tags(connection):
        query = query.where(condition)
    for chunk in chunks(item_pks):
        rows = connection.execute(query, {"pks": chunk}).all()
        for item_pk, key, tag, confidence, synset, model, box in rows:
            found[item_pk].append(
                MachineTag(key, tag, confidence, synset, model, box and tuple(box))
            )
    return found


def set_decisions(
    connection: Connection, locked: Collection, item_pk: int, new: Iterable[Decision]
) -> None:
    connection.execute(delete(t.human_tags).where(t.human_tags.c.item_pk == item_pk))
    rows = [
        {**vars(decision), "item_pk": item_pk, "collection_pk": locked.pk, "position": position}
        for position, decision in enumerate(new)
    ]
    if rows:
        connection.execute(insert(t.human_tags), rows)


def set_machine(connection: Connection, item_pk: int, new: Iterable[MachineTag]) -> None:
    set_machine_of_many(connection, {item_pk: new})


def set_machine_of_many(connection: Connection, new: Mapping[int, Iterable[MachineTag]]) -> None:
    """Replace these items' machine tags. Of an item's tags with one key, the first is kept."""
    for chunk in chunks(list(new)):
        connection.execute(delete(t.machine_tags).where(t.machine_tags.c.item_pk.in_(chunk)))
    rows: list[dict[str, object]] = []
    for item_pk, given in new.items():
        own: dict[str, dict[str, object]] = {}
        for tag in given:
            own.setdefault(tag.key, {**vars(tag), "item_pk": item_pk, "position": len(own)})
        rows += own.values()
    if rows:
        connection.execute(insert(t.machine_tags), rows)


def machine_tagged_images(connection: Connection, collection_pk: int) -> list[int]:
    c = t.items.c
    has_tags = exists().where(t.machine_tags.c.item_pk == c.pk)
    query = select(c.pk).where(c.collection_pk == collection_pk, c.kind == "image", has_tags)
    return list(connection.scalars(query))


def remove_machine(connection: Connection, locked: Collection, item_pks: Sequence[int]) -> int:
    """Delete these items' machine tags, and return how many there were."""
    stamp = update(t.items).where(t.items.c.pk.in_(item_pks))
    connection.execute(stamp.values(revision=locked.revision, updated_at=now()))
    theirs = t.machine_tags.c.item_pk.in_(item_pks)
    return connection.execute(delete(t.machine_tags).where(theirs)).rowcount


def labelled_images(connection: Connection, collection_pk: int) -> list[tuple[int, str | None]]:
    """The key and category of each image that has a category or a decision, in id order."""
    decided = exists().where(t.human_tags.c.item_pk == t.items.c.pk)
    query = select(t.items.c.pk, t.items.c.category).where(
        t.items.c.collection_pk == collection_pk,
        t.items.c.kind == "image",
        t.items.c.status != "failed",
        or_(decided, t.items.c.category.is_not(None)),
    )
    return [(pk, category) for pk, category in connection.execute(query.order_by(t.items.c.id))]
