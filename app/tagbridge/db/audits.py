"""The questions of a collection's audit, and random samples of its images and machine tags."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    and_,
    cast,
    delete,
    exists,
    func,
    insert,
    select,
    tuple_,
)

from tagbridge.db import tables as t
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.views import shown_items, shown_machine_tags, view_of

_PRIME = 2**31 - 1
_TAGS_AN_IMAGE = 64
_SAME_CONFIDENCE = 1e-3
"""Tagging a picture again with one model may differ by rounding."""

_machine, _human, _asked = t.machine_tags.c, t.human_tags.c, t.audit_questions.c


@dataclass(frozen=True)
class AuditQuestion:
    item_pk: int
    key: str
    confidence: float
    model: str
    rank: int
    """Its place in the random order."""


@dataclass(frozen=True)
class AuditAnswer:
    confidence: float
    right: bool | None
    """None while nobody has answered."""
    current: bool
    """False if the image no longer has this tag from this model, or the rule has changed."""


def sample_images(connection: Connection, collection_pk: int, count: int) -> list[int]:
    """A random sample of tagged images. It stays the same while the images do."""
    query = select(t.items.c.pk).where(*_images(connection, collection_pk))
    return list(connection.scalars(query.order_by(_shuffled(t.items.c.pk, "")).limit(count)))


def unanswered(
    connection: Connection, collection: Collection, count: int, offset: int
) -> list[AuditQuestion]:
    """Machine tags that nobody has judged, in a random order that is fixed for each model."""
    query = _unjudged(connection, collection, _machine.model).where(_is_current(collection))
    if (model := connection.scalar(query.limit(1))) is None:
        return []
    rank = _shuffled(_machine.item_pk * _TAGS_AN_IMAGE + _machine.position, model).label("rank")
    columns = _machine.item_pk, _machine.key, _machine.confidence, _machine.model, rank
    ordered = query.with_only_columns(*columns).order_by(rank, _machine.item_pk, _machine.position)
    return [AuditQuestion(*row) for row in connection.execute(ordered.limit(count).offset(offset))]


def unrecorded(
    connection: Connection, collection_pk: int, rule: str, questions: Sequence[AuditQuestion]
) -> list[AuditQuestion]:
    """`rule` is the digest of the admission rule in force, here and below."""
    query = select(_asked.item_pk, _asked.key, _asked.rank)
    query = query.where(_asked.collection_pk == collection_pk, _still_given(rule))
    recorded = {tuple(row) for row in connection.execute(query)}
    return [q for q in questions if (q.item_pk, q.key, q.rank) not in recorded]


def record(
    connection: Connection, locked: Collection, rule: str, questions: Sequence[AuditQuestion]
) -> None:
    """A question takes the place of an earlier one about the same image and word."""
    shared = {"collection_pk": locked.pk, "rule": rule}
    for chunk in chunks(questions, 200):
        pairs = [(question.item_pk, question.key) for question in chunk]
        same = tuple_(_asked.item_pk, _asked.key).in_(pairs)
        connection.execute(delete(t.audit_questions).where(same))
        kept = select(t.items.c.pk).where(t.items.c.pk.in_([pk for pk, _ in pairs]))
        present = set(connection.scalars(kept))
        if rows := [vars(q) | shared for q in chunk if q.item_pk in present]:
            connection.execute(insert(t.audit_questions), rows)


def answers(connection: Connection, collection_pk: int, rule: str) -> list[AuditAnswer]:
    """Every question that was asked, in the random order, with the decision in force."""
    decision = and_(_human.item_pk == _asked.item_pk, _human.key == _asked.key)
    query = (
        select(_asked.confidence, _human.rejected, _still_given(rule))
        .outerjoin_from(t.audit_questions, t.human_tags, decision)
        .where(_asked.collection_pk == collection_pk)
        .order_by(_asked.rank, _asked.item_pk)
    )
    if (view := view_of(connection)).restricted:
        query = query.join(t.items, t.items.c.pk == _asked.item_pk)
        query = query.where(*shown_items(connection), _asked.confidence >= view.min_confidence)
    return [
        AuditAnswer(confidence, None if rejected is None else not rejected, bool(current))
        for confidence, rejected, current in connection.execute(query)
    ]


def awaits_retagging(connection: Connection, collection: Collection) -> bool:
    outdated = exists().where(*_images(connection, collection.pk), ~_is_current(collection))
    return bool(connection.scalar(select(outdated)))


def tag_counts(
    connection: Connection, collection: Collection, bar: float
) -> list[tuple[str, str | None, int, int]]:
    """Each word and sense, with the number of its unjudged tags, and of those from `bar` on."""
    counts = func.count(), func.count().filter(_machine.confidence >= bar)
    query = _unjudged(connection, collection, _machine.tag, _machine.synset, *counts)
    return [tuple(row) for row in connection.execute(query.group_by(_machine.tag, _machine.synset))]


def _images(connection: Connection, collection_pk: int) -> tuple[ColumnElement[bool], ...]:
    c = t.items.c
    ready = c.collection_pk == collection_pk, c.kind == "image", c.status == "ready"
    return *ready, *shown_items(connection)


def _is_current(collection: Collection) -> ColumnElement[bool]:
    return t.items.c.generation == collection.generation


def _unjudged(
    connection: Connection, collection: Collection, *columns: ColumnElement[Any]
) -> Select[Any]:
    judged = exists().where(_human.item_pk == _machine.item_pk, _human.key == _machine.key)
    query = select(*columns).join_from(t.machine_tags, t.items, t.items.c.pk == _machine.item_pk)
    return query.where(
        *_images(connection, collection.pk), *shown_machine_tags(connection), ~judged
    )


def _still_given(rule: str) -> ColumnElement[bool]:
    """A new rule outdates every answer, also those about the tags that it leaves alone.

    People block the words that the audit showed to be wrong. The other answers are no fair sample.
    """
    return (_asked.rule == rule) & exists().where(
        _machine.item_pk == _asked.item_pk,
        _machine.key == _asked.key,
        _machine.model == _asked.model,
        func.abs(_machine.confidence - _asked.confidence) < _SAME_CONFIDENCE,
    )


def _shuffled(number: ColumnElement[int], seed: str) -> ColumnElement[int]:
    """A hash that both databases can compute: two rounds of squaring modulo a prime."""
    value: ColumnElement[int] = cast(number, BigInteger) % _PRIME * 1_103_515_245
    for round in "ab":
        value = (value + zlib.crc32(f"{round}{seed}".encode()) % _PRIME) % _PRIME
        value = value * value
    return value % _PRIME
