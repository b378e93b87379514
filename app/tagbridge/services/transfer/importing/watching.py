"""Follows a folder while the server runs, by importing it again whenever it has changed."""

import hashlib
import logging
import threading
from pathlib import Path

import watchfiles

from tagbridge.errors import TagbridgeError
from tagbridge.services.library import collections
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing import opening
from tagbridge.services.transfer.importing.requests import Options, enqueue_path

log = logging.getLogger(__name__)

# A network share sends no notice of what other machines do, so the folder is also looked at.
_LOOK_SECONDS = 300
_RETRY_SECONDS = 10
_OPTIONS = Options(actor="watcher", await_copies=True)


class Watcher:
    def __init__(self, context: Context, collection_name: str, folder: Path) -> None:
        self._context, self._collection_name = context, collection_name
        self._folder = folder.resolve()
        self._own = opening.own_folders(context.settings, self._folder)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="watcher", daemon=True)
        self._seen: bytes | None = None

    def start(self) -> None:
        """Call it before the first import begins, so that no change falls between the two."""
        self._seen = self._digest()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _follow(self) -> None:
        """The notices start anew now and then: they end when a disk is unmounted."""
        pause = _RETRY_SECONDS
        while not self._stopping.is_set():
            try:
                self._watch()
            except FileNotFoundError:
                self._stopping.wait(1)
            except (OSError, RuntimeError) as error:
                log.warning("Changes to the folder are not noticed at once. %s", error)
                self._stopping.wait(pause)
                pause = min(2 * pause, _LOOK_SECONDS)
                self._look()

    def _watch(self) -> None:
        """Returns after a long time without a notice, or when the folder itself has gone."""
        device = self._folder.stat().st_dev
        notices = watchfiles.watch(
            self._folder,
            watch_filter=lambda _, path: not any(map(Path(path).is_relative_to, self._own)),
            stop_event=self._stopping,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        quiet_seconds = 0
        for turn, changes in enumerate(notices):
            quiet_seconds = 0 if changes else quiet_seconds + 1
            if changes or turn == 0:
                self._look()
            is_replaced = any(Path(path) == self._folder for _, path in changes)
            if (
                quiet_seconds >= _LOOK_SECONDS
                or is_replaced
                or self._folder.stat().st_dev != device
            ):
                notices.close()

    def _look(self) -> None:
        if (digest := self._digest()) in (None, self._seen) or self._stopping.is_set():
            return
        try:
            collection = collections.get(self._context, self._collection_name)
            job_id = enqueue_path(self._context, collection, self._folder, None, _OPTIONS)
        except TagbridgeError as error:
            log.warning("The folder has changed, but cannot be imported now. %s", error)
            return
        self._seen = digest
        self._context.runner.submit(job_id)

    def _digest(self) -> bytes | None:
        """Of the names, sizes and times of all that an import reads. None if it is not there."""
        try:
            listing = opening.folder(self._context.settings, self._folder)
        except TagbridgeError:
            return None
        files = [file for one in listing.pictures for file in (one.file, *one.sidecars)]
        text = "\n".join(f"{file.id} {file.version}" for file in (*files, *listing.lone_sidecars))
        return hashlib.sha256(text.encode()).digest()
