"""All that people and imports can change about an item, as one value."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from sqlalchemy import Connection

from tagbridge.db import tags
from tagbridge.db.items import Item
from tagbridge.db.provenance import snapshots, source_files
from tagbridge.db.provenance.source_files import SourceFile
from tagbridge.db.provenance.statements import Statement
from tagbridge.services.library.checks import tag_key
from tagbridge.services.library.statements import claims, revision, stored
from tagbridge.services.library.statements.precedence import Description, describe
from tagbridge.services.runtime.context import Context

CONTENT = (
    *("kind", "sha256", "media_type", "width", "height", "source_path", "has_original"),
    *("title", "text"),
)
"""The columns that describe an item's picture or text."""


@dataclass(frozen=True, eq=False)
class State:
    id: str
    content: Mapping[str, Any] = field(default_factory=dict)
    statements: Sequence[Statement] = ()
    files: Sequence[SourceFile] = ()
    file_name: str | None = None
    tag_order: Sequence[str] = ()
    """The keys of the human tags as they were shown. New tags follow these."""

    @cached_property
    def description(self) -> Description:
        description = describe(self.statements)
        places = {key: place for place, key in enumerate(dict.fromkeys(self.tag_order))}
        description.decisions.sort(key=lambda decision: places.get(decision.key, len(places)))
        return description

    @property
    def missing(self) -> bool:
        return bool(self.files) and all(file.missing for file in self.files)

    def file_of(self, source: str) -> SourceFile | None:
        return next((file for file in self.files if file.source == source), None)

    def with_reachable_original(self) -> "State":
        """An original that stays in a folder is read from a source that still has it."""
        current = self.content["source_path"]
        places = [
            file.location
            for file in self.files
            if file.location and not file.missing and file.sha256 == self.content["sha256"]
        ]
        if current is None or places in ([], [current]):
            return self
        best = max(places, key=lambda place: (os.path.lexists(place), place == current))
        return replace(self, content={**self.content, "source_path": best})

    def is_same(self, other: "State") -> bool:
        ours = self.id, self.content, set(self.files), self.file_name
        theirs = other.id, other.content, set(other.files), other.file_name
        return ours == theirs and revision.identical(self.statements, other.statements)

    def shown(self) -> dict[str, Any]:
        """What history shows of it."""
        description = self.description
        shown = {
            "id": self.id,
            "tags": description.tags(),
            "rejected_tags": description.tags(rejected=True),
            "category": description.category,
            "metadata": description.metadata,
            "missing": self.missing,
        }
        return shown | {name: self.content.get(name) for name in ("sha256", "title", "text")}

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "content": snapshots.to_json(self.content),
            "statements": [vars(statement) for statement in self.statements],
            "files": [snapshots.to_json(vars(file)) for file in self.files],
            "file_name": self.file_name,
            "tag_order": list(self.tag_order),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "State":
        return cls(
            stored["id"],
            snapshots.from_json(stored["content"]),
            [Statement(**statement) for statement in stored["statements"]],
            [SourceFile(**snapshots.from_json(file)) for file in stored["files"]],
            stored["file_name"],
            stored["tag_order"],
        )


def load(context: Context, connection: Connection, found: Sequence[Item]) -> dict[int, State]:
    statements = stored.load(connection, found, partial(tag_key, context))
    pks = [item.pk for item in found]
    files, decisions = source_files.of_items(connection, pks), tags.decisions(connection, pks)
    return {
        item.pk: State(
            item.own_id,
            {name: getattr(item, name) for name in CONTENT},
            statements[item.pk],
            files.get(item.pk, ()),
            item.file_name,
            [decision.key for decision in decisions.get(item.pk, ())],
        )
        for item in found
    }


def difference(before: State, after: State) -> tuple[dict[str, Any], dict[str, Any]]:
    """What a user sees change, as it was and as it is. Of the metadata, only the keys that do."""
    old, new = before.shown(), after.shown()
    fields = {**old["metadata"], **new["metadata"]}
    keys = [k for k in fields if not claims.same(old["metadata"].get(k), new["metadata"].get(k))]
    for side in (old, new):
        side["metadata"] = {key: side["metadata"].get(key) for key in keys}
    names = [name for name in old if not claims.same(_unordered(old[name]), _unordered(new[name]))]
    return {name: old[name] for name in names}, {name: new[name] for name in names}


def _unordered(value: Any) -> Any:
    return sorted(value) if isinstance(value, list) else value
