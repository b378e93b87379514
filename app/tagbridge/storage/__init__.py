"""Stored files: originals, previews and trained models."""

from tagbridge.settings import Settings
from tagbridge.storage.base import Storage
from tagbridge.storage.folder import FolderStorage


def open_storage(settings: Settings) -> Storage:
    return FolderStorage(settings.data_dir / "files")
