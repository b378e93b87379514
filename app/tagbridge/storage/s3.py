"""A file store in an S3-compatible bucket."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import BinaryIO, cast

from obstore import exceptions
from obstore.store import S3Store

from tagbridge.errors import DiskFullError, InvalidInputError, StorageUnavailableError, is_disk_full

_CHUNK = 1 << 20
_KEPT_IN_MEMORY = 8 << 20
_ONE_PART = 5 << 20
_PROBE = "write-check"
_FULL = ("QuotaExceeded", "XMinioStorageFull", "XMinioAdminBucketQuotaExceeded")
"""How Ceph and MinIO say that there is no room."""
_ADDRESSES = ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")


class S3Storage:
    def __init__(self, bucket: str, prefix: str) -> None:
        key_id = os.environ.get("AWS_ACCESS_KEY_ID")
        secret = os.environ.get("AWS_SECRET_ACCESS_KEY")
        # Without a key, obstore would ask the cloud's metadata address for one.
        if not (key_id and secret):
            raise InvalidInputError(
                "TAGBRIDGE_STORAGE_URL names a bucket, but there is no key for it. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        for name in _ADDRESSES:
            if name in os.environ and not re.fullmatch(r"https?://[!-~]+", os.environ[name]):
                raise InvalidInputError(f"{name} must be an http:// or https:// address, or unset.")
        self._bucket = bucket
        with self._translated_errors():
            self._store = S3Store(
                bucket,
                prefix=prefix or None,
                access_key_id=key_id,
                secret_access_key=secret,
                client_options={
                    # Plain HTTP is used only if AWS_ENDPOINT_URL says so.
                    "allow_http": True,
                    "connect_timeout": timedelta(seconds=3),
                    "read_timeout": timedelta(seconds=30),
                    "timeout": timedelta(hours=2),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=5)},
            )
        # A wrong key or bucket is reported at the start, not at the first upload.
        with suppress(DiskFullError):  # A full store can still be read, and freed.
            self.put(_PROBE, b"")
        try:
            self.delete(_PROBE)
        except StorageUnavailableError as error:
            raise StorageUnavailableError(
                f"{error} It stores files but does not delete them. The key may lack that right, "
                "or the store may need AWS_DISABLE_BULK_DELETE=true."
            ) from error

    def put(self, key: str, content: bytes | BinaryIO) -> None:
        with self._translated_errors():
            if isinstance(content, bytes):
                self._store.put(key, content)
                return
            size = content.seek(0, os.SEEK_END)
            content.seek(0)
            parts = iter(partial(content.read, _CHUNK), b"")
            self._store.put(key, parts, use_multipart=size > _ONE_PART, max_concurrency=2)

    def open(self, key: str) -> BinaryIO:
        """Downloads the whole file first, so that a lost connection is not taken for damage."""
        with self._translated_errors(missing_is_normal=True), ExitStack() as on_failure:
            copy = on_failure.enter_context(tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY))
            for chunk in self._store.get(key).stream(_CHUNK):
                copy.write(chunk)
            copy.seek(0)
            on_failure.pop_all()
        return cast(BinaryIO, copy)

    def exists(self, key: str) -> bool:
        try:
            with self._translated_errors(missing_is_normal=True):
                self._store.head(key)
        except FileNotFoundError:
            return False
        return True

    def delete(self, key: str) -> None:
        with self._translated_errors():
            self._store.delete(key)

    def keys(self, prefix: str) -> Iterator[str]:
        with self._translated_errors():
            for page in self._store.list(prefix, chunk_size=1000):
                yield from (entry["path"] for entry in page)

    def delete_all(self, prefix: str) -> None:
        with self._translated_errors():
            self._store.delete(list(self.keys(prefix)))

    @contextmanager
    def _translated_errors(self, *, missing_is_normal: bool = False) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, OSError) as error:
            code = re.search(r"<Code>(\w+)</Code>", str(error))
            lost_bucket = code is not None and code[1] == "NoSuchBucket"
            if missing_is_normal and isinstance(error, FileNotFoundError) and not lost_bucket:
                raise
            if is_disk_full(error):
                raise DiskFullError("The temporary folder is full. Free some space.") from error
            if code and code[1] in _FULL:
                raise DiskFullError(
                    f"The bucket {self._bucket!r} is full ({code[1]}). Free some space, or delete "
                    "images or a collection."
                ) from error
            cause = code[1] if code else str(error).splitlines()[0].rpartition(" - ")[2]
            raise StorageUnavailableError(
                f"The bucket {self._bucket!r} cannot be used ({cause}). "
                "Check the store, AWS_ENDPOINT_URL and the key, and try again."
            ) from error
