"""What one block of metadata says, in the same shape for XMP, IPTC and EXIF."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Exported:
    """What an export added to a sidecar, as opposed to what the sidecar or its picture had."""

    picture: str = ""
    """Identifies the stored picture that it came from."""
    tags: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    """The keys that still hold the text that the export wrote."""


@dataclass(frozen=True)
class Packet:
    keywords: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """Hierarchical keywords, such as `Places|Spain|Malaga`."""
    marked: tuple[str, ...] = ()
    """The machine tags that a Tagbridge export recorded, as it did `rejected` and `removed`."""
    rejected: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Values as the block spells them. `fields.merge` gives each its one form."""
    tool_lists: tuple[str, ...] = ()
    """The XMP properties in which a photo tool keeps its own copy of the hierarchies."""
    problems: tuple[str, ...] = ()
    exported: Exported = field(default_factory=Exported)
