"""Copies of large indexes on disk, so that a start reads only the newer rows from the database.

They are a cache. A file is ignored if it is damaged, if another installation of Tagbridge wrote it,
or if the database lacks its token.
"""

import hashlib
import logging
import os
import secrets
import shutil
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from tagbridge.db import changes, saved_indexes
from tagbridge.db.database import Database
from tagbridge.db.views import EVERYTHING
from tagbridge.errors import TagbridgeError
from tagbridge.search.index.flattening import Arrays
from tagbridge_models import array_file

log = logging.getLogger(__name__)

Kind: TypeAlias = Literal["index", "words"]

FOLDER = "indexes"
FROM_CHANGES = 10_000
"""Fewer items are read from the database in under a second."""
_CHANGED_SHARE = 20
_ROOM_LEFT = 200_000_000


class Held(NamedTuple):
    """Which state of an index, and how many items it has."""

    revision: int = -1
    size: int = 0


class SavedIndexes:
    def __init__(self, database: Database, folder: Path, sources: Sequence[Path]) -> None:
        """`sources` are the files and folders that decide, with the database, what an index is."""
        self._database = database.through(EVERYTHING)
        self._folder = folder
        self._sources = sources

    def load(self, collection_pk: int, kind: Kind, suits: Callable[[Any], bool]) -> Any:
        """The saved state, or None. `suits` is asked about the `facts` that were saved with it."""
        digest = self._digest  # Taken now, before an upgrade can replace the files that run.

        def is_wanted(header: dict[str, Any]) -> bool:
            if (header["sources"], header["kind"]) != (digest, kind):
                return False
            with self._database.read() as connection:
                is_ours = saved_indexes.has(connection, collection_pk, header["token"])
            return is_ours and suits(header["facts"])

        found = array_file.load(self._path(collection_pk, kind), is_wanted, growth=2)
        return found and Arrays(found[1]).restored(found[0]["state"])

    def is_due(self, collection_pk: int, kind: Kind, held: Held, now: Held) -> bool:
        """Whether the file lags far behind, and writing the state in memory would help."""
        if not self._path(collection_pk, kind).exists():
            held = Held()
        if now.revision <= held.revision:
            return False
        with self._database.read() as connection:
            changed = changes.count_changed(connection, collection_pk, held.revision)
        deleted = max(held.size - now.size, 0)
        return changed + deleted >= max(FROM_CHANGES, now.size // _CHANGED_SHARE)

    def save(self, collection_pk: int, kind: Kind, state: object, facts: Any) -> bool:
        """False, with a warning, if it could not be done."""
        arrays, token = Arrays(), secrets.token_hex(16)
        header = {"sources": self._digest, "kind": kind, "token": token, "facts": facts}
        header["state"] = arrays.flattened(state)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            size = sum(array.nbytes for array in arrays.values)
            if shutil.disk_usage(self._folder).free < 2 * size + _ROOM_LEFT:
                raise OSError(f"The disk of {self._folder} is nearly full.")
            array_file.save(self._path(collection_pk, kind), header, arrays.values)
            with self._database.write() as connection:
                saved_indexes.add(connection, collection_pk, token)
        except (OSError, TagbridgeError) as error:
            log.warning("A search index cannot be saved, so the next start is slower. %s", error)
            return False
        return True

    def remove(self, collection_pk: int) -> None:
        for kind in get_args(Kind):
            with suppress(OSError):
                self._path(collection_pk, kind).unlink()

    def keep_only(self, collection_pks: Container[int]) -> None:
        """Also removes what a killed process had begun to write."""
        array_file.remove_abandoned(self._folder)
        for path in self._folder.glob("*.*"):
            if path.stem.isdecimal() and int(path.stem) not in collection_pks:
                self.remove(int(path.stem))

    def _path(self, collection_pk: int, kind: Kind) -> Path:
        return self._folder / f"{collection_pk}.{kind}"

    @cached_property
    def _digest(self) -> str:
        files, facts = [path for path in self._sources if not path.is_dir()], []
        for source in self._sources:
            for folder, _, names in os.walk(source):
                files += [Path(folder, name) for name in names if "__pycache__" not in folder]
        for path in files:
            with suppress(OSError):
                facts.append((path.name, (found := path.stat()).st_size, found.st_mtime_ns))
        return hashlib.sha256(repr(sorted(facts)).encode()).hexdigest()
