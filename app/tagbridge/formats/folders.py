"""Lists a folder and everything below it, with one `stat` a file."""

import os
import stat
import sys
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from tagbridge.errors import InvalidInputError
from tagbridge.formats.listing import File, Listing, clutter_reason, sort_files
from tagbridge.formats.names import IMAGE_SUFFIXES, split_suffix, to_id

_ENCODING, _ERRORS = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
# Nearly every file has one of these, and no clutter does, so they are spared the closer look.
_COMMON_SUFFIXES = frozenset(s for suffix in IMAGE_SUFFIXES for s in (suffix, suffix.upper()))


def list_folder(root: Path, skip: Iterable[Path] = ()) -> Listing:
    """Ids are paths relative to `root`. The folders in `skip` are left out.

    Links are followed, but each folder is listed once, under its own name rather than a link's.
    Raises `InvalidInputError` if `root` cannot be opened.
    """
    try:
        os.scandir(root).close()
    except OSError as error:
        raise InvalidInputError(
            f"The folder {to_id(str(root))} cannot be read ({error.strerror})."
        ) from error
    walk = _Walk(root, skip)
    while walk.folders:
        walk.visit(*walk.folders.popleft())
    return sort_files(walk.files, walk.problems, walk.skipped, walk.unreadable_folders)


def local_file(path: Path, file_id: str) -> File:
    return _file(file_id, os.fsencode(path), path.stat())


def _file(file_id: str, location: bytes, status: os.stat_result) -> File:
    size = status.st_size
    return File(file_id, size, f"{size}-{status.st_mtime_ns}-{status.st_ctime_ns}", location)


class _Walk:
    def __init__(self, root: Path, skip: Iterable[Path]) -> None:
        self.folders = deque([("", str(root))])
        """The id and path of each folder still to be listed. Linked folders come last."""
        self.files: list[File] = []
        self.problems: list[tuple[str, str]] = []
        self.skipped: list[tuple[str, str]] = []
        self.unreadable_folders: list[str] = []
        self._reasons_to_skip = dict.fromkeys(
            map(os.path.realpath, skip), "It holds Tagbridge's own data."
        )

    def visit(self, folder_id: str, path: str) -> None:
        real = os.path.realpath(path)
        if reason := self._reasons_to_skip.get(real):
            self.skipped.append((folder_id, reason))
            return
        self._reasons_to_skip[real] = f"It is the same folder as '{folder_id or '.'}'."
        try:
            with os.scandir(path) as entries:
                subfolders = self._take(entries, f"{folder_id}/" if folder_id else "")
        except OSError as error:
            self.problems.append((folder_id, f"The folder cannot be read ({error.strerror})."))
            self.unreadable_folders.append(folder_id)
            return
        # In order of name, so that a folder with several links gets the same id every time.
        for subfolder_id, subfolder, linked in sorted(subfolders):
            (self.folders.append if linked else self.folders.appendleft)((subfolder_id, subfolder))

    def _take(
        self, entries: Iterable[os.DirEntry[str]], prefix: str
    ) -> list[tuple[str, str, bool]]:
        """Records the files. Returns each subfolder's id and path, and whether it is a link."""
        subfolders = []
        for entry in entries:
            name = entry.name
            entry_id = prefix + (name if name.isprintable() else to_id(name))
            is_plain = name[-4:] in _COMMON_SUFFIXES and name[0] not in ".~"
            if not is_plain and (reason := clutter_reason(name)):
                self.skipped.append((entry_id, reason))
                continue
            try:
                status = entry.stat()
            except OSError as error:
                self.problems.append((entry_id, f"The file cannot be read ({error.strerror})."))
                if not split_suffix(name)[1]:  # It may be a link to a disk that is not mounted.
                    self.unreadable_folders.append(entry_id)
                continue
            if stat.S_ISREG(status.st_mode):
                self.files.append(_file(entry_id, entry.path.encode(_ENCODING, _ERRORS), status))
            elif stat.S_ISDIR(status.st_mode):
                subfolders.append((entry_id, entry.path, entry.is_symlink()))
            else:
                self.skipped.append((entry_id, "It is a pipe, a socket or a device."))
        return subfolders
