"""Downloads a model's files into the hub's usual cache, and reports the bytes."""

import errno
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tagbridge_models.errors import ModelUnavailableError

# The hub's client reads this at import. Otherwise it tells the hub which tools are installed.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

_ABANDONED_SECONDS = 600


def download(
    name: str,
    files: Sequence[str],
    revision: str | None,
    progress: Callable[[int, int], None],
    again: Sequence[str] = (),
) -> Path:
    """The cache folder that holds `files`. Only missing files use the network.

    So do those named in `again`. Each stays as it is until its new copy is whole.

    `progress` gets the bytes done and their total, first before any file is fetched. An exception
    that it raises stops the download, and is passed on as it is.
    """
    if not again and (folder := _whole_snapshot(name, files, revision)):
        return folder
    from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]

    def report(done: int, total: int) -> None:
        try:
            progress(done, total)
        except Exception as reason:
            raise _InterruptedError(reason) from reason

    try:
        return _fetch(name, files, revision, report, again)
    except _InterruptedError as interruption:
        raise interruption.reason from None
    # The hub's client lets errors of its HTTP and storage libraries through, with no common base.
    except (HTTPError, OSError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        if os.strerror(errno.ENOSPC) in cause:
            raise ModelUnavailableError(
                f"The disk for the embedding model {name} is full. Free some space, or set HF_HOME "
                "to a folder on another disk."
            ) from error
        raise ModelUnavailableError(
            f"Cannot download the embedding model {name} ({cause}). Check the name and the "
            f"connection, or copy its {', '.join(files)} to a folder and name that as the model."
        ) from error


def _whole_snapshot(name: str, files: Sequence[str], commit: str | None) -> Path | None:
    """By the cache's documented layout, since the hub's client is slow to import."""
    from huggingface_hub import constants

    snapshots = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots")
    is_whole = commit and all((snapshots / commit / file).is_file() for file in files)
    return snapshots / commit if commit and is_whole else None


class _InterruptedError(Exception):
    """Wraps an exception from the progress callback, to tell it from a failed download."""

    def __init__(self, reason: Exception) -> None:
        self.reason = reason


def cached(name: str, files: Sequence[str], revision: str | None) -> dict[str, Path]:
    """Those of the files that are in the cache. It never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    found = {file: try_to_load_from_cache(name, file, revision=revision) for file in files}
    return {file: Path(path) for file, path in found.items() if isinstance(path, str)}


def _fetch(
    name: str,
    files: Sequence[str],
    revision: str | None,
    progress: Callable[[int, int], None],
    again: Sequence[str],
) -> Path:
    from huggingface_hub import hf_hub_download

    present = cached(name, files, revision)
    if len(present) == len(files) and not again:
        return present[files[0]].parent

    # The client prints its warnings itself, besides passing them on to the program's log.
    logging.getLogger("huggingface_hub").handlers.clear()
    plan = [hf_hub_download(name, file, revision=revision, dry_run=True) for file in files]
    folder = Path(plan[0].local_path).parent
    total = sum(file.file_size or 0 for file in plan)
    wanted = [file for file in plan if file.will_download or file.filename in again]
    done = total - sum(file.file_size or 0 for file in wanted)
    progress(done, total)
    _delete_partial_files(folder, _ABANDONED_SECONDS)
    for file in plan:
        size = (file.file_size or 0) if file in wanted else 0
        bar = reporting_bar(progress, done, size, total)
        force = file.filename in again
        hf_hub_download(
            name, file.filename, revision=revision, tqdm_class=bar, force_download=force
        )
        done += size
    _delete_partial_files(folder, 0)
    return folder


def _delete_partial_files(snapshot: Path, idle_seconds: float) -> None:
    """A process that ends while it downloads leaves a file that the client never uses or deletes.

    Until our own download is complete, a file that still grows may be another process's.
    """
    for partial in snapshot.parents[1].glob("blobs/*.incomplete"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime >= idle_seconds:
                partial.unlink()


def reporting_bar(progress: Callable[[int, int], None], start: int, size: int, total: int) -> Any:
    """A silent progress bar class for `tqdm_class`, which is how the hub's client reports bytes."""
    from huggingface_hub.utils.tqdm import tqdm

    reached = 0

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**{**options, "disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            # The client may open two bars for one file: for bytes received and for bytes written.
            nonlocal reached
            self.n += n or 0
            reached = max(reached, min(int(self.n), size))
            progress(start + reached, total)

    return Bar
