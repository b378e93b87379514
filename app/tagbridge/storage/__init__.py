"""Stored files: originals, previews and trained models."""

import re
from pathlib import Path
from urllib.request import url2pathname

from tagbridge.errors import InvalidInputError
from tagbridge.settings import Settings
from tagbridge.storage.base import Storage
from tagbridge.storage.folder import FolderStorage

_S3_URL = re.compile(r"s3://(?P<bucket>[A-Za-z0-9._-]+)(?P<prefix>(/(?!\.)[^/?#\x00-\x1f]+)*)/?")


def open_storage(settings: Settings) -> Storage:
    if settings.storage_url is None:
        return FolderStorage(settings.data_dir / "files")
    if settings.storage_url.startswith("file:///"):
        return FolderStorage(Path(url2pathname(settings.storage_url.removeprefix("file://"))))
    if not (url := _S3_URL.fullmatch(settings.storage_url)):
        raise InvalidInputError(
            "TAGBRIDGE_STORAGE_URL must be s3://BUCKET/PREFIX or file:///FOLDER. "
            "A store's address and key go in AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY."
        )
    try:
        from tagbridge.storage.s3 import S3Storage
    except ImportError as error:
        raise InvalidInputError(
            "S3 storage needs the extra `cluster`. Install tagbridge[cluster]."
        ) from error
    return S3Storage(url["bucket"], url["prefix"].strip("/"))
