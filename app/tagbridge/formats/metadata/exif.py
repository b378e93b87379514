"""Reads EXIF: what the camera recorded, and what Windows Explorer adds."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from PIL import Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from tagbridge.formats.metadata import fields
from tagbridge.formats.metadata.packet import Packet
from tagbridge.formats.text import decode_field, distinct, printable

Directory: TypeAlias = Mapping[int, Any]


def load(data: bytes) -> Image.Exif:
    exif = Image.Exif()
    exif.load(data)
    return exif


def directories(exif: Image.Exif) -> tuple[Directory, Directory, Directory]:
    """The main directory, the camera's settings and the GPS directory."""
    return exif, exif.get_ifd(IFD.Exif), exif.get_ifd(IFD.GPSInfo)


def camera_packet(main: Directory, settings: Directory, gps: Directory) -> Packet:
    metadata = {
        "capture_date": _text(settings.get(Tag.DateTimeOriginal) or main.get(Tag.DateTimeOriginal)),
        "camera": fields.camera(_text(main.get(Tag.Make)), _text(main.get(Tag.Model))),
        # Without electrical contact to a lens, cameras write dashes.
        "lens": _text(settings.get(Tag.LensModel)).strip("- "),
        "position": _position(gps),
    }
    return Packet(metadata={key: value for key, value in metadata.items() if value})


def author_packet(main: Directory) -> Packet:
    """What people enter. `ImageDescription` is left out: cameras fill it with their own name."""
    metadata = {
        "title": _windows_text(main.get(Tag.XPTitle)),
        "description": _windows_text(main.get(Tag.XPComment)),
        "creator": (_windows_text(main.get(Tag.XPAuthor)) or _text(main.get(Tag.Artist))).split(
            ";"
        ),
        "rights": _text(main.get(Tag.Copyright)),
        "rating": str(main.get(Tag.Rating) or ""),
    }
    return Packet(
        keywords=distinct(_windows_text(main.get(Tag.XPKeywords)).split(";")),
        metadata={key: value for key, value in metadata.items() if value},
    )


def _text(value: object) -> str:
    """Pillow decodes EXIF text as Latin-1, though most programs write UTF-8."""
    data = value.encode("latin-1", "replace") if isinstance(value, str) else value
    return decode_field(data.strip(b"\0 ").partition(b"\0")[0]) if isinstance(data, bytes) else ""


def _windows_text(value: object) -> str:
    return printable(value.decode("utf-16-le", "ignore")) if isinstance(value, bytes) else ""


def _position(gps: Directory) -> tuple[str, str] | None:
    """Latitude and longitude as XMP writes them; None if the camera had no fix."""
    latitude = _coordinate(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef))
    longitude = _coordinate(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef))
    return (latitude, longitude) if latitude or longitude else None


def _coordinate(value: Any, side: object) -> str:
    """Degrees, minutes and seconds are fractions, of which an unknown one is 0/0."""
    try:
        parts = [float(part) for part in (value if isinstance(value, tuple) else [value])]
    except (TypeError, ValueError):
        return ""
    if not parts or math.isnan(parts[0]):
        return ""
    return ",".join("0" if math.isnan(part) else f"{part:.9f}" for part in parts) + _text(side)
