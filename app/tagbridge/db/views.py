"""What a caller may see of a collection.

A request's view travels with its reading connections, so the code that reads rows can apply it
and no route has to.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection

from tagbridge.db import tables as t
from tagbridge.fields.values import plain

ROUNDING = 0.5e-4
"""Replies show four decimals of a confidence, and a tag that is shown at a bar passes it."""

_NOT_HIDDEN = ~t.items.c.hidden


@dataclass(frozen=True)
class View:
    """It can be a cache's key. The default hides nothing."""

    restricted: bool = False
    """True for all who may not write. They see no hidden item, and not who stated what."""
    published: bool = False
    """Whether the collection's `public` settings, and not the defaults, made this view."""
    filter: tuple[str, ...] = ()
    """The conditions from which each item's `hidden` was derived."""
    hidden_fields: tuple[str, ...] = ()
    shown_fields: tuple[str, ...] | None = None
    """If given, all other fields are hidden too."""
    hides_private: bool = False
    """Whether the GPS positions that were read from files are hidden."""
    min_confidence: float = 0
    """Machine tags below it are hidden."""
    reshaped_at: datetime | None = None
    """When the settings last changed what each picture's reply holds."""
    collections: frozenset[int] | None = field(default=None, compare=False)
    """The only collections that the caller knows of. None stands for all."""
    since: datetime | None = field(default=None, compare=False)
    """When the caller could first look. What had left the view by then was never in it."""
    answers: bool = field(default=True, compare=False)
    """Whether the caller may confirm and reject tags."""
    is_preview: bool = field(default=False, compare=False)
    """Whether an owner is only checking what others would see."""

    def hides(self, key: str, *, private: bool = False) -> bool:
        """Whether a metadata field is hidden. Hiding `donor` also hides `Donor.name`.

        `private` says that this value is a GPS position from a file. Another picture may have a
        position from a catalogue under the same key, and that one is shown.
        """
        if private and self.hides_private:
            return True
        if not self.names_fields:
            return False
        parts = _parts(key)
        named = {parts[:end] for end in range(1, len(parts) + 1)}
        is_unlisted = self._shown is not None and named.isdisjoint(self._shown)
        return is_unlisted or not named.isdisjoint(self._hidden)

    @property
    def names_fields(self) -> bool:
        return bool(self.hidden_fields) or self.shown_fields is not None

    def without_hidden(self, metadata: dict[str, Any], above: str = "") -> dict[str, Any]:
        """Metadata without the hidden fields, and without what held nothing else."""
        return {
            name: shown
            for name, value in metadata.items()
            for shown in self._left_of(value, f"{above}.{name}" if above else name)
        }

    def _left_of(self, value: Any, key: str) -> list[Any]:
        """What is shown of a value, as a list of one or none."""
        left: dict[str, Any] | list[Any]
        if value and isinstance(value, dict):
            left = self.without_hidden(value, key)
        elif value and isinstance(value, list):
            left = [shown for inner in value for shown in self._left_of(inner, key)]
        else:
            return [] if self.hides(key) else [value]
        return [left] if left else []

    @cached_property
    def _shown(self) -> frozenset[tuple[str, ...]] | None:
        return None if self.shown_fields is None else frozenset(map(_parts, self.shown_fields))

    @cached_property
    def _hidden(self) -> frozenset[tuple[str, ...]]:
        return frozenset(map(_parts, self.hidden_fields))


EVERYTHING = View()


def view_of(connection: Connection) -> View:
    view: View = connection.get_execution_options().get("view", EVERYTHING)
    return view


@contextmanager
def seen_through(connection: Connection, view: View) -> Iterator[None]:
    """Gives the connection another view for this block."""
    own = view_of(connection)
    connection.execution_options(view=view)
    try:
        yield
    finally:
        connection.execution_options(view=own)


def shown_items(connection: Connection) -> list[ColumnElement[bool]]:
    """Conditions for a query of `items`."""
    return [_NOT_HIDDEN] if view_of(connection).restricted else []


def shown_machine_tags(connection: Connection) -> list[ColumnElement[bool]]:
    """Conditions for a query of `machine_tags`."""
    bar = view_of(connection).min_confidence
    return [t.machine_tags.c.confidence >= bar - ROUNDING] if bar else []


@lru_cache(maxsize=1_000)
def _parts(key: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in plain(key).split("."))
