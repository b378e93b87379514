"""File names as ids, and how a catalogue's reference to a file is matched with an id."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tagbridge.courtesy import courteously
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
_FEW = 4
"""So many names are simply compared one by one."""


def to_id(path: str) -> str:
    """Control characters, and bytes that are not UTF-8, are written as `%XX`."""
    return _UNSAFE.sub(lambda match: "".join(f"%{b:02X}" for b in os.fsencode(match[0])), path)


def split_suffix(name: str) -> tuple[str, str]:
    """Only an image's suffix counts: `66.73` is an accession number, not a file of type 73."""
    stem, dot, suffix = name.rpartition(".")
    if stem and f".{suffix.lower()}" in IMAGE_SUFFIXES:
        return stem, dot + suffix
    return name, ""


@dataclass(frozen=True, slots=True)
class Name:
    """An id or a reference, split into folders, stem and suffix, all in lower case."""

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
    """Finds the names that a reference can mean, in a time that does not grow with their number."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_stem: defaultdict[str, list[Name]] = defaultdict(list)
        for name in courteously(map(Name.parse, names)):
            self._by_stem[name.stem].append(name)
        # Both are filled on demand, and only for stems that many names share.
        self._trees: dict[str, _FolderTree] = {}
        self._answers: dict[str, list[Name]] = {}

    def closest(self, text: str) -> list[Name]:
        """The names that agree best with `text`; several if they tie."""
        wanted = Name.parse(text)
        names = self._by_stem.get(wanted.stem, [])
        if len(names) > _FEW:
            if wanted.stem not in self._trees:
                self._trees[wanted.stem] = _FolderTree(names, 0)
            names = self._trees[wanted.stem].candidates(wanted.folders)
        if len(names) <= _FEW:
            return _closest(wanted, names)
        if text not in self._answers:
            self._answers[text] = _closest(wanted, names)
        return list(self._answers[text])


class _FolderTree:
    """Names with one stem, grouped by their folders from the innermost outwards.

    In a scanned library every book has a page `0001`, perhaps always in a folder `master`.
    """

    def __init__(self, names: list[Name], depth: int) -> None:
        self._names = names
        self._depth = depth
        """How many of the innermost folders these names share."""

    @cached_property
    def _branches(self) -> dict[str | None, "_FolderTree"]:
        """By the next folder outwards. The names that have none are under None."""
        groups: defaultdict[str | None, list[Name]] = defaultdict(list)
        for name in self._names:
            deeper = len(name.folders) > self._depth
            groups[name.folders[-1 - self._depth] if deeper else None].append(name)
        return {folder: _FolderTree(names, self._depth + 1) for folder, names in groups.items()}

    def candidates(self, folders: tuple[str, ...]) -> list[Name]:
        """A short list that holds the names closest to a name in `folders`."""
        tree, shorter = self, []
        for folder in reversed(folders):
            if len(tree._names) <= _FEW:
                break
            if None in tree._branches:
                shorter = tree._branches[None]._names
            if folder not in tree._branches:
                return shorter
            tree = tree._branches[folder]
        return tree._names if len(tree._names) > _FEW else shorter + tree._names


def _closest(wanted: Name, names: Iterable[Name]) -> list[Name]:
    scored = [(closeness, name) for name in names if (closeness := wanted.closeness(name))]
    best = max((closeness for closeness, _ in scored), default=None)
    return [name for closeness, name in scored if closeness == best]
