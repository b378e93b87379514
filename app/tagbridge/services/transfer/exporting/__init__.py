"""Exports a collection as CSV, a table, JSON Lines or XMP sidecars."""

from tagbridge.services.transfer.exporting.naming import SidecarNames
from tagbridge.services.transfer.exporting.pages import Selection, Source
from tagbridge.services.transfer.exporting.sidecars import Written, write_sidecars
from tagbridge.services.transfer.exporting.streams import Format, stream, write_file

__all__ = [
    "Format",
    "Selection",
    "SidecarNames",
    "Source",
    "Written",
    "stream",
    "write_file",
    "write_sidecars",
]
