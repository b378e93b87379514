"""What a catalogue, a sidecar or an export says about one item."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tagbridge_models.embedding import Box


@dataclass(frozen=True)
class TagRecord:
    tag: str
    source: Literal["human", "machine"] = "human"
    confidence: float | None = None
    synset: str | None = None
    uri: str | None = None
    model: str | None = None
    box: Box | None = None


@dataclass(frozen=True)
class Record:
    id: str
    """The image's id. In a catalogue it may be only a path, a file name or a stem."""
    tags: tuple[TagRecord, ...] = ()
    rejected: tuple[str, ...] = ()
    category: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    unread_fields: tuple[str, ...] = field(default=(), compare=False)
    """The keys whose cell holds an error. Unlike an empty cell, it does not take a value back."""
    unread_tags: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class DocumentRecord:
    id: str
    title: str = ""
    text: str = ""
    tags: tuple[TagRecord, ...] = ()
