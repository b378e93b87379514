"""Lists a folder and everything below it."""

import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from tagbridge.errors import InvalidInputError
from tagbridge.formats.listing import File, Listing, is_clutter, sort_files
from tagbridge.formats.names import to_id


def list_folder(root: Path, skip: Iterable[Path] = ()) -> Listing:
    """Ids are paths relative to `root`. The folders in `skip` are left out.

    Links are followed, but each folder is listed once, under its own name rather than a link's.
    """
    files, problems = [], []
    seen = {os.path.realpath(folder) for folder in skip}
    queue = deque([root])
    while queue:
        folder = queue.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            paths = sorted(path for path in folder.iterdir() if not is_clutter(path.name))
        except OSError as error:
            if folder == root:
                raise InvalidInputError(
                    f"The folder {to_id(str(root))} cannot be read ({error.strerror})."
                ) from error
            problems.append((_id(folder, root), f"The folder cannot be read ({error.strerror})."))
            continue
        for path in paths:
            try:
                if path.is_dir():
                    (queue.append if path.is_symlink() else queue.appendleft)(path)
                elif (
                    path.is_file() or not path.exists()
                ):  # A broken link is reported; a pipe is not.
                    files.append(local_file(path, _id(path, root)))
            except OSError as error:
                problems.append((_id(path, root), f"The file cannot be read ({error.strerror})."))
    return sort_files(files, problems)


def local_file(path: Path, file_id: str) -> File:
    status = path.stat()
    version = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return File(file_id, status.st_size, version, lambda: path.open("rb"), path)


def _id(path: Path, root: Path) -> str:
    return to_id(path.relative_to(root).as_posix())
