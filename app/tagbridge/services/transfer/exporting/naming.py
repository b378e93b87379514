"""Where a picture's sidecars are, and what a new one is called.

Adobe's programs read `x.xmp`. darktable and digiKam write `x.jpg.xmp`. Here a sidecar's *ending* is
what follows the picture's stem: `.xmp` or `.jpg.xmp`.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Literal, TypeAlias

from tagbridge.db.items import Item
from tagbridge.formats.names import RAW_SUFFIXES, split_suffix, to_id
from tagbridge.formats.text import fold

SidecarNames: TypeAlias = Literal["stem", "full"]

SHORT_ENDING = ".xmp"


class Naming:
    """Pictures such as `a.tif` and `a.jpg` cannot both write to `a.xmp`.

    If just one of them is a raw file, it does, because Lightroom reads no other name.
    """

    def __init__(self, items: Iterable[Item], names: SidecarNames | None) -> None:
        ids: set[str] = set()
        files: Counter[str] = Counter()
        for item in items:
            ids.add(item.id)
            files[_file_id(item)] += 1
        ids |= set(files)
        stems, raws = Counter(map(_stem, ids)), Counter(_stem(id) for id in ids if _is_raw(id))
        self._shared = {stem for stem, count in stems.items() if count > 1}
        self.stems_of_raw_pairs = {stem for stem in self._shared if raws[stem] == 1}
        self._twice = {name for name, count in files.items() if count > 1}
        self._names = names

    def has_namesake(self, item: Item) -> bool:
        """Whether a picture from another source has the same path, though not the same id."""
        return _file_id(item) in self._twice

    def is_raw_of_a_pair(self, item: Item) -> bool:
        return _is_raw(item.id) and _stem(_file_id(item)) in self.stems_of_raw_pairs

    def endings(self, item: Item) -> list[str]:
        """Those of the sidecars that the picture may write to."""
        full = split_suffix(item.id)[1] + SHORT_ENDING
        if self._shared & {_stem(item.id), _stem(_file_id(item))} and not self.is_raw_of_a_pair(
            item
        ):
            return [full]
        return list(dict.fromkeys([SHORT_ENDING, full]))

    def new_ending(self, item: Item, came_with: str | None) -> str:
        """Unless names were asked for, that of the sidecar which the picture came with."""
        endings = self.endings(item)
        if self._names is None and came_with and came_with.lower() in map(str.lower, endings):
            return came_with
        return endings[-1 if self._names == "full" else 0]


def sidecar_path(image: Path, ending: str) -> Path:
    return image.with_name(split_suffix(image.name)[0] + ending)


def beside(image: Path, endings: Iterable[str]) -> dict[str, Path]:
    """The sidecars that exist, by their endings as they are spelled."""
    found = {}
    for ending in endings:
        spellings = (ending[:-3] + letters for letters in ("xmp", "XMP"))
        for spelled in islice((s for s in spellings if sidecar_path(image, s).is_file()), 1):
            found[spelled] = sidecar_path(image, spelled)
    return found


def original_path(item: Item) -> Path | None:
    return Path(os.fsdecode(item.source_path)) if item.source_path else None


def relative_name(id: str) -> str:
    """An id as a path that stays below its folder on every system."""
    parts = [part or "%2F" for part in id.replace("\\", "%5C").split("/")]
    return re.sub(r"^([A-Za-z]):", r"\1%3A", "/".join(parts))


def path_in_folder(item: Item) -> Path:
    """The picture's path below the folder that it was imported from.

    An id may differ from that, by a byte spelled `%XX` or because another picture had taken it.
    """
    if original := original_path(item):
        return Path(*original.parts[1:][-1 - item.id.count("/") :])
    return Path(relative_name(item.id))


def is_original(image: Path, item: Item) -> bool:
    original = original_path(item)
    return original is not None and os.path.realpath(image) == os.path.realpath(original)


def _file_id(item: Item) -> str:
    return to_id(path_in_folder(item).as_posix()) if item.source_path else item.id


def _stem(id: str) -> str:
    return fold(split_suffix(id)[0])


def _is_raw(id: str) -> bool:
    return split_suffix(id)[1].lower() in RAW_SUFFIXES
