"""The interface of a file store, and the keys under which files are stored."""

from collections.abc import Iterator
from typing import BinaryIO, Literal, Protocol, TypeAlias

Rendition: TypeAlias = Literal["original", "preview", "thumbnail"]


class Storage(Protocol):
    """Files under keys that Tagbridge makes. No key holds a user's text."""

    def put(self, key: str, content: bytes | BinaryIO) -> None:
        """Store a whole file, or nothing. It is durable on return. A stream is rewound first."""

    def open(self, key: str) -> BinaryIO:
        """A seekable stream. Raises FileNotFoundError if there is no such file."""

    def exists(self, key: str) -> bool: ...

    def delete(self, key: str) -> None:
        """A file that is already gone is no error."""

    def keys(self, prefix: str) -> Iterator[str]:
        """The keys under a prefix that ends with a slash."""

    def delete_all(self, prefix: str) -> None: ...


def collection_prefix(collection_pk: int) -> str:
    return f"collections/{collection_pk}/"


def image_key(collection_pk: int, sha256: str, rendition: Rendition) -> str:
    suffix = "" if rendition == "original" else ".jpg"
    return f"{collection_prefix(collection_pk)}{rendition}s/{sha256[:2]}/{sha256}{suffix}"


def staged_prefix(collection_pk: int) -> str:
    return f"{collection_prefix(collection_pk)}staged/"


def staged_key(collection_pk: int, model: str, sha256: str) -> str:
    """Of a picture's embedding by a new model, until it replaces the one in the database."""
    return f"{staged_prefix(collection_pk)}{model}/{sha256[:2]}/{sha256}"


def model_key(collection_pk: int, version: str) -> str:
    return f"{collection_prefix(collection_pk)}models/{version}.npz"


def held_out_key(collection_pk: int, version: str) -> str:
    """Of the tags that a trained model gave to the images that it was not trained on."""
    return model_key(collection_pk, f"held-out-{version}")


def is_term_vectors(key: str) -> bool:
    """Whether the file holds vectors of a vocabulary, which are made again when they are needed."""
    return key.partition("/models/")[2].startswith("vocabulary-")
