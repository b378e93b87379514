"""Compares files with stored pictures, and reads as little as it can."""

import hashlib
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Protocol, TypeVar

from tagbridge.db import items
from tagbridge.db.provenance.source_files import SourceFile, StoredPicture
from tagbridge.errors import NotFoundError
from tagbridge.formats.listing import File, Picture
from tagbridge.services.library import files
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import analysis
from tagbridge.services.transfer.importing.opening import FILE_FAULTS
from tagbridge_models.vision.duplicates import same_picture, signature


class _HasPicture(Protocol):
    picture: Picture


_Wanting = TypeVar("_Wanting", bound=_HasPicture)


class Comparer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._hashes: dict[str, str | None] = {}
        self.unreadable_sizes: set[int] = set()

    def hash(self, file: File) -> str | None:
        """None if it cannot be read. That is reported when its turn to be stored comes."""
        if file.id not in self._hashes:
            digest = hashlib.sha256()
            try:
                for piece in file.pieces(self._context.settings.max_image_bytes):
                    digest.update(piece)
                self._hashes[file.id] = digest.hexdigest()
            except FILE_FAULTS:
                self._hashes[file.id] = None
                self.unreadable_sizes.add(file.size)
        return self._hashes[file.id]

    def has_bytes(self, file: File, stored: SourceFile) -> bool:
        if file.version == _version(stored):
            return True
        # Uploads of the first release have no recorded size.
        return stored.size in (0, file.size) and self.hash(file) == stored.sha256

    def pairs(
        self, wanting: Sequence[_Wanting], stored: Sequence[StoredPicture]
    ) -> list[tuple[_Wanting, StoredPicture]]:
        """Files and pictures with the same bytes, each at most once.

        A file in a renamed folder has its name, size and both its times still, and is not read.
        Among identical files, those that kept their name are paired first.
        """
        sizes = {one.file.size for one in stored}
        left = [one for one in wanting if one.picture.file.size in sizes]
        keys: list[tuple[Callable[[File], Hashable], Callable[[SourceFile], Hashable]]] = [
            (lambda f: (_name(f.id), f.version), lambda s: (_name(s.entry), _version(s))),
            (lambda f: (_name(f.id), self.hash(f)), lambda s: (_name(s.entry), s.sha256)),
            (self.hash, lambda s: s.sha256),
        ]
        found: list[tuple[_Wanting, StoredPicture]] = []
        for of_file, of_stored in keys:
            paired = {one.pk for _, one in found}
            groups = defaultdict(list)
            for one in reversed(stored):
                if one.pk not in paired:
                    groups[of_stored(one.file)].append(one)
            # Different files can share a name, a size and their times. Then the bytes decide.
            sure = {k: g for k, g in groups.items() if len({s.file.sha256 for s in g}) == 1}
            unpaired = []
            for file in left if sure else ():
                if group := sure.get(of_file(file.picture.file)):
                    found.append((file, group.pop()))
                else:
                    unpaired.append(file)
            left = unpaired if sure else left
        return found

    def resembles(self, file: File, item_pk: int) -> bool:
        """Whether a file shows the same picture as a stored one, as a new scan does."""
        context = self._context
        with context.database.read() as connection:
            found = items.by_pk(connection, [item_pk])
        try:
            data = file.path or file.read(context.settings.max_image_bytes)
            with files.opened(data) as stream:
                memory = analysis.inspect(context, stream)
                with analysis.decoded(context, stream, memory) as image:
                    theirs = signature(image.pixels)
            ours = (signature(files.load_pixels(context, item)) for item in found)
            return any(same_picture(one, theirs) for one in ours)
        except (*FILE_FAULTS, NotFoundError, OSError):
            return False


def _version(stored: SourceFile) -> str:
    return stored.fingerprint.partition(" ")[0]


def _name(entry: str) -> str:
    return posixpath.basename(entry)
