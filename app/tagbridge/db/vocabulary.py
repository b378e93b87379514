"""A collection's own terms, its blocked words, and the URIs of its tags."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, insert, select, update

from tagbridge.db import collections
from tagbridge.db import tables as t
from tagbridge.db.collections import Collection
from tagbridge_models.terms import Term

_NEXT_VERSION = t.collections.c.vocabulary_version + 1


@dataclass(frozen=True)
class Vocabulary:
    terms: tuple[Term, ...] = ()
    blocked: tuple[str, ...] = ()
    strict: bool = False
    """Whether people, too, may only give these terms as tags."""
    uris: Mapping[str, str] = field(default_factory=dict)
    """URIs by tag, from catalogues. They make no terms, so the tagger keeps its words."""
    interim_terms: tuple[Term, ...] | None = None
    """The earlier terms, which the tagger keeps until many new ones have been embedded."""

    @property
    def tagger_terms(self) -> tuple[Term, ...]:
        """The terms for a tagger that is built from the vocabulary."""
        return self.terms if self.interim_terms is None else self.interim_terms

    @property
    def words_digest(self) -> str:
        """Of what a training reads: the terms and `strict`."""
        return hashlib.sha256(repr((self.terms, self.strict)).encode()).hexdigest()[:20]


def get(connection: Connection, pk: int) -> Vocabulary:
    query = select(t.vocabularies).where(t.vocabularies.c.collection_pk == pk)
    if (row := connection.execute(query).first()) is None:
        return Vocabulary()
    terms = tuple(Term(**term) for term in row.terms)
    interim = None if row.interim_terms is None else tuple(Term(**t) for t in row.interim_terms)
    return Vocabulary(terms, tuple(row.blocked), row.strict, row.uris, interim)


def replace(connection: Connection, pk: int, new: Vocabulary) -> Collection:
    """Store the vocabulary, and mark every machine tag as stale."""
    collection = collections.outdate(connection, pk, vocabulary_version=_NEXT_VERSION)
    _store(
        connection,
        pk,
        terms=[term.to_dict() for term in new.terms],
        blocked=new.blocked,
        strict=new.strict,
        uris=dict(new.uris),
        interim_terms=new.interim_terms and [term.to_dict() for term in new.interim_terms],
    )
    return collection


def end_interim(connection: Connection, pk: int) -> None:
    """Switch the tagger to the vocabulary's terms, and mark every machine tag as stale."""
    collections.outdate(connection, pk, vocabulary_version=_NEXT_VERSION)
    _store(connection, pk, interim_terms=None)


def add_uris(connection: Connection, locked: Collection, uris: Mapping[str, str]) -> None:
    """Record a catalogue's URIs by tag. A later URI replaces an earlier one. Nothing is retagged.

    A term's own `uri` takes precedence over these.
    """
    query = select(t.vocabularies.c.uris).where(t.vocabularies.c.collection_pk == locked.pk)
    known: dict[str, str] = connection.execute(query).scalar() or {}
    if not (new := {tag: uri for tag, uri in uris.items() if uri and known.get(tag) != uri}):
        return
    # New entries go last, because the last one wins among spellings of one tag.
    kept = {tag: uri for tag, uri in known.items() if tag not in new}
    _store(connection, locked.pk, uris=kept | new)
    this = t.collections.c.pk == locked.pk
    connection.execute(update(t.collections).where(this).values(vocabulary_version=_NEXT_VERSION))


def _store(connection: Connection, pk: int, **values: Any) -> None:
    change = update(t.vocabularies).where(t.vocabularies.c.collection_pk == pk).values(**values)
    if not connection.execute(change).rowcount:
        row = {"collection_pk": pk, "terms": [], "blocked": [], **values}
        connection.execute(insert(t.vocabularies).values(**row))
