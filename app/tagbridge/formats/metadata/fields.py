"""Gives each metadata field one form, whichever block it came from."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from tagbridge.formats.text import distinct, fold

_DATE = re.compile(r"(\d{4})(?:[-:]?(\d\d)(?:[-:]?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?)?)?)?")
_UNSET_DATE = re.compile(r"[0\s:T-]*")
_COORDINATE = re.compile(
    r"([-+]?)(\d+(?:\.\d+)?)(?:,(\d+(?:\.\d+)?))?(?:,(\d+(?:\.\d+)?))?\s*([NSEW]?)", re.I
)
# Seven decimal places are about a centimetre.
_DEGREE_PLACES = 7


def merge(blocks: Iterable[Mapping[str, Any]]) -> tuple[dict[str, Any], list[str]]:
    """Each field from the first block with a usable value, and a sentence for each without one."""
    metadata: dict[str, Any] = {}
    problems = {}
    for block in blocks:
        for key, written in block.items():
            try:
                value = _FORMS[key](written) if key in _FORMS else written
            except ValueError:
                # A position is private, so a report does not repeat it.
                shown = "GPS position" if key == "position" else f"{key} {str(written)[:80]!r}"
                problems[key] = f"The {shown} is not valid, and was left out."
                continue
            if value:
                metadata.setdefault(key, value)
    unread = [problem for key, problem in problems.items() if key not in metadata]
    if "position" in metadata:
        metadata["latitude"], metadata["longitude"] = metadata.pop("position")
    return metadata, unread


def camera(maker: str, model: str) -> str:
    """Many models repeat their maker: `NIKON CORPORATION` builds the `NIKON D700`."""
    repeated = set(fold(maker).split()[:2]) & set(fold(model).split())
    return model if repeated else f"{maker} {model}".strip()


def _iso_date(text: str) -> str | None:
    """One spelling for XMP's, EXIF's and IPTC's dates, as precise as the source; None if unset."""
    if _UNSET_DATE.fullmatch(text):
        return None
    match = _DATE.match(text)
    if match is None:
        raise ValueError(text)
    parts = [int(part) for part in match.groups() if part is not None]
    if len(parts) <= 3:
        while parts and parts[-1] == 0:  # IPTC writes an unknown month or day as 00.
            parts.pop()
    year, month, day, hour, minute, second = parts + [0, 1, 1, 0, 0, 0][len(parts) :]
    moment = datetime(year, month, day, hour, minute, second).isoformat()
    return moment[: 3 * len(parts) + 1] if len(parts) <= 3 else moment


def _rating(text: str) -> int | float:
    """1 to 5 stars, or -1 for a picture that was turned down. 0 means unrated."""
    stars = float(text)
    if not -1 <= stars <= 5:
        raise ValueError(text)
    return int(stars) if stars.is_integer() else stars


def _position(written: tuple[str, str]) -> tuple[float, float] | None:
    """Latitude and longitude in decimal degrees. A camera without a fix writes two zeros."""
    latitude, longitude = map(_degrees, written)
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise ValueError(written)
    return (latitude, longitude) if latitude or longitude else None


def _degrees(text: str) -> float:
    """From XMP's `48,51.5N` or `48,51,30N`, or from a plain number."""
    match = _COORDINATE.fullmatch(text)
    if match is None:
        raise ValueError(text)
    sign, *parts, side = match.groups("")
    degrees = sum(float(part or 0) / 60.0**place for place, part in enumerate(parts))
    return round(-degrees if sign == "-" or side.upper() in ("S", "W") else degrees, _DEGREE_PLACES)


_FORMS: dict[str, Callable[[Any], Any]] = {
    "capture_date": _iso_date,
    "creator": lambda names: "; ".join(distinct(names)),
    "people": lambda names: list(distinct(names)),
    "position": _position,
    "rating": _rating,
}
