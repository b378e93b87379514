"""Failures that a user can act on. Each message names the cause and the remedy."""

import errno
from typing import ClassVar


class TagbridgeError(Exception):
    """`slug` is the stable part of the problem `type`; docs/api.md lists them all."""

    slug: ClassVar[str] = "internal-error"
    title: ClassVar[str] = "Internal error"
    status: ClassVar[int] = 500
    retry_after: ClassVar[int | None] = None


class InvalidInputError(TagbridgeError):
    slug, title, status = "invalid-input", "Invalid input", 422


class UnsupportedFormatError(TagbridgeError):
    slug, title, status = "unsupported-format", "Unsupported format", 415


class DamagedFileError(TagbridgeError):
    slug, title, status = "damaged-file", "Damaged file", 422


class TooLargeError(TagbridgeError):
    slug, title, status = "too-large", "Too large", 413


class NotFoundError(TagbridgeError):
    slug, title, status = "not-found", "Not found", 404


class SlowClientError(TagbridgeError):
    slug, title, status = "request-timeout", "Request timeout", 408


class ForgottenError(TagbridgeError):
    slug, title, status = "forgotten", "No longer recorded", 410


class ConflictError(TagbridgeError):
    slug, title, status = "conflict", "Conflict", 409


class StaleEditError(TagbridgeError):
    slug, title, status = "precondition-failed", "Precondition failed", 412


class TrainingDataError(TagbridgeError):
    slug, title, status = "cannot-train", "Cannot train", 422


class UnauthorizedError(TagbridgeError):
    slug, title, status = "unauthorized", "Key needed", 401


class ForbiddenError(TagbridgeError):
    slug, title, status = "forbidden", "Forbidden", 403


class TaggerUnavailableError(TagbridgeError):
    slug, title, status = "model-unavailable", "Model unavailable", 503
    retry_after = 30


class OverloadedError(TagbridgeError):
    slug, title, status = "overloaded", "Overloaded", 503
    retry_after = 2


class DatabaseUnavailableError(TagbridgeError):
    slug, title, status = "database-unavailable", "Database unavailable", 503
    retry_after = 5


class StorageUnavailableError(TagbridgeError):
    slug, title, status = "storage-unavailable", "File storage unavailable", 503
    retry_after = 5


class DiskFullError(TagbridgeError):
    slug, title, status = "disk-full", "Disk full", 507


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
