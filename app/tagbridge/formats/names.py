"""File names as ids, and how a catalogue's reference to a file is matched with an id."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tagbridge.formats.text import fold

RAW_SUFFIXES = frozenset(
    ".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .raf .orf .rw2 .rwl "  # noqa: SIM905
    ".pef .srw .3fr .iiq .kdc .dcr .erf .mef .mos .mrw .x3f".split()
)
IMAGE_SUFFIXES = RAW_SUFFIXES | frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .tif .tiff .avif .gif .bmp "  # noqa: SIM905
    ".jp2 .j2k .jpf .jpx .heic .heif .hif".split()
)

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\udc80-\udcff]")
_WHOLE_NUMBER = re.compile(r"\d+\.0")


def to_id(path: str) -> str:
    """Control characters, and bytes that are not UTF-8, are written as `%XX`."""
    return _UNSAFE.sub(lambda match: "".join(f"%{b:02X}" for b in os.fsencode(match[0])), path)


def split_suffix(name: str) -> tuple[str, str]:
    """Only an image's suffix counts: `66.73` is an accession number, not a file of type 73."""
    stem, dot, suffix = name.rpartition(".")
    if stem and f".{suffix.lower()}" in IMAGE_SUFFIXES:
        return stem, dot + suffix
    return name, ""


@dataclass(frozen=True)
class Name:
    """An id or a reference, taken apart and folded."""

    text: str
    folders: tuple[str, ...]
    stem: str
    suffix: str

    @classmethod
    def parse(cls, text: str) -> "Name":
        parts = [part for part in re.split(r"[/\\]", fold(text)) if part not in ("", ".", "..")]
        *folders, last = parts or [""]
        stem, suffix = split_suffix(last)
        if _WHOLE_NUMBER.fullmatch(stem):  # What a data frame makes of a number.
            stem = stem[:-2]
        return cls(text, tuple(folders), stem, suffix)

    def closeness(self, other: "Name") -> tuple[bool, int, bool, bool] | None:
        """How well two names agree, to be compared; None if they cannot mean one picture.

        One path may start higher up than the other, but `2019/a` is never `2020/a`.
        """
        pairs = list(zip(reversed(self.folders), reversed(other.folders), strict=False))
        if self.stem != other.stem or any(ours != theirs for ours, theirs in pairs):
            return None
        same_folder = self.folders == other.folders
        return self.text == other.text, len(pairs), self.suffix == other.suffix, same_folder


class NameIndex:
    def __init__(self, names: Iterable[str]) -> None:
        # By last folder too: in a scanned library every book has a page `0001`.
        self._by_stem: defaultdict[str, defaultdict[tuple[str, ...], list[Name]]]
        self._by_stem = defaultdict(lambda: defaultdict(list))
        for name in map(Name.parse, names):
            self._by_stem[name.stem][name.folders[-1:]].append(name)

    def closest(self, text: str) -> list[Name]:
        """The names that agree best with `text`; several if they tie."""
        wanted = Name.parse(text)
        groups = self._by_stem.get(wanted.stem)
        if not groups:
            return []
        keys = [wanted.folders[-1:], ()] if wanted.folders else list(groups)
        scored = [
            (closeness, name)
            for key in keys
            for name in groups.get(key, ())
            if (closeness := wanted.closeness(name))
        ]
        best = max((closeness for closeness, _ in scored), default=None)
        return [name for closeness, name in scored if closeness == best]
