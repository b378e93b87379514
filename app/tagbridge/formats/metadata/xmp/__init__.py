"""Reads XMP packets, and writes sidecars that keep whatever else an existing one holds."""

from tagbridge.formats.metadata.packet import Packet
from tagbridge.formats.metadata.xmp.reading import read_packet
from tagbridge.formats.metadata.xmp.writing import ParentOf, write_sidecar

MAX_SIDECAR_BYTES = 20_000_000

__all__ = ["MAX_SIDECAR_BYTES", "Packet", "ParentOf", "read_packet", "write_sidecar"]
