"""Everything that a picture's file and sidecars say about it, as one value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tagbridge.formats.images.containers import Source
from tagbridge.formats.metadata import fields
from tagbridge.formats.metadata.blocks import read_packets
from tagbridge.formats.metadata.keywords import leaf, levels, sort_keywords, standing_decisions
from tagbridge.formats.metadata.packet import Exported, Packet
from tagbridge.formats.text import distinct, fold, without


@dataclass(frozen=True)
class Embedded:
    tags: tuple[str, ...] = ()
    """People's keywords. Machine tags that Tagbridge exported are left out."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """Text, but `rating`, `latitude` and `longitude` are numbers, and `people` is a list."""
    rejected: tuple[str, ...] = ()
    """The rejections that a Tagbridge sidecar records."""
    paths: tuple[tuple[str, ...], ...] = ()
    """The hierarchies that end in one of `tags`, broadest level first."""
    removed: tuple[str, ...] = ()
    """The tags that a person removed, as a Tagbridge sidecar records them."""
    problems: tuple[str, ...] = ()
    """A sentence for each thing that was left out."""
    exported: tuple[Exported, ...] = ()


def read_embedded(source: Source, sidecars: Sequence[Packet] = ()) -> Embedded:
    """The union of an image's XMP, IPTC and EXIF and its sidecars. Damage is passed over."""
    return combine([*sidecars, *read_packets(source)])


def combine(packets: Sequence[Packet]) -> Embedded:
    """Where packets disagree on a field, the earlier one wins."""
    keywords = sort_keywords(packets)
    rejected, removed = standing_decisions(packets)
    tags = without(keywords.tags, [*rejected, *removed])
    kept = set(map(fold, tags))
    paths = (levels(path) for path in keywords.paths if fold(leaf(path)) in kept)
    metadata, problems = fields.merge(packet.metadata for packet in packets)
    problems += [problem for packet in packets for problem in packet.problems]
    problems += [
        f"The keyword {twin[:80]!r} is a damaged copy of another, and was left out."
        for twin in keywords.twins
    ]
    return Embedded(
        tags=tags,
        metadata=metadata,
        rejected=rejected,
        paths=tuple(dict.fromkeys(path for path in paths if len(path) > 1)),
        removed=removed,
        problems=distinct(problems),
        exported=tuple(packet.exported for packet in packets if packet.exported.picture),
    )
