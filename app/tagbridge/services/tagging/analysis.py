"""From an image's bytes to its features and machine tags. Nothing is stored here."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import BinaryIO

import numpy as np

from tagbridge.db import features
from tagbridge.db.features import Embedding
from tagbridge.db.items import Item
from tagbridge.db.tags import MachineTag
from tagbridge.errors import TooLargeError
from tagbridge.formats.images import Decoded, decode, decode_cost
from tagbridge.search.index.baselines import baselines_of
from tagbridge.services.library import files
from tagbridge.services.library.checks import tag_key
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.models import LoadedTagger
from tagbridge.storage.base import staged_key
from tagbridge.storage.verifying import read_derived
from tagbridge_models.arrays import Floats, Pixels
from tagbridge_models.embedding import Cells, Embedder
from tagbridge_models.embedding.cells import unpack_picture
from tagbridge_models.lexicon import telling_nouns
from tagbridge_models.taggers.base import Picture

_DOCUMENT_WORDS = 12
# Far more than the text tower reads, and little enough to tokenise quickly.
_EMBEDDED_CHARS = 2_000


def inspect(context: Context, stream: BinaryIO) -> int:
    """Refuse at once what the size or the header rules out. Returns the memory to decode it."""
    limit = context.settings.max_image_bytes
    if (size := stream.seek(0, io.SEEK_END)) > limit:
        raise TooLargeError(
            f"The image has {size:,} bytes. The limit is {limit:,} (TAGBRIDGE_MAX_IMAGE_BYTES)."
        )
    stream.seek(0)
    max_pixels = context.settings.max_image_pixels
    return decode_cost(stream, max_pixels=max_pixels, side=files.PREVIEW_SIDE)


@contextmanager
def decoded(context: Context, stream: BinaryIO, memory: int) -> Iterator[Decoded]:
    """Decode an inspected image, and hold a core for the work inside the block."""
    with context.capacity.work(memory):
        yield decode(stream, max_pixels=context.settings.max_image_pixels, side=files.PREVIEW_SIDE)


def embed_pixels(context: Context, embedder: Embedder, pixels: Pixels) -> Embedding:
    with nullcontext() if embedder.device == "cpu" else context.capacity.aside():
        vector, cells = embedder.embed_picture(pixels)
    return _embedding(context, embedder, vector, cells)


def embed_document(context: Context, embedder: Embedder, title: str, text: str) -> Embedding:
    opening = ". ".join(part for part in (title, text[:_EMBEDDED_CHARS]) if part)
    return _embedding(context, embedder, embedder.embed_texts([opening])[0])


def known_embedding(context: Context, embedder: Embedder, sha256: str) -> Embedding | None:
    with context.database.read() as connection:
        return features.embedding_of_content(connection, sha256, embedder.identity)


def embed_item(context: Context, embedder: Embedder, item: Item) -> Embedding:
    """Embed a stored item, unless that is done already for an identical file, or is staged."""
    if item.sha256 is None:
        return embed_document(context, embedder, item.title or "", item.text or "")
    if known := known_embedding(context, embedder, item.sha256):
        return known
    staged = staged_key(item.collection_pk, embedder.identity, item.sha256)
    if packed := read_derived(context.storage, staged):
        return _embedding(context, embedder, *unpack_picture(packed, embedder.dimension))
    with context.capacity.work():
        return embed_pixels(context, embedder, files.load_pixels(context, item))


def machine_tags(context: Context, loaded: LoadedTagger, picture: Picture) -> list[MachineTag]:
    return [
        MachineTag(
            tag_key(context, tag.tag), tag.tag, tag.confidence, tag.synset, loaded.label, tag.box
        )
        for tag in loaded.annotate(picture).tags
    ]


def document_tags(context: Context, title: str, text: str) -> list[MachineTag]:
    """A document's most telling nouns. They are in its text, so their confidence is 1."""
    nouns = telling_nouns(context.models.lexicon, f"{title}.\n{title}.\n{text}", _DOCUMENT_WORDS)
    return [MachineTag(tag_key(context, noun), noun, 1.0, None, "nouns@1") for noun in nouns]


def _embedding(
    context: Context, embedder: Embedder, vector: Floats, cells: Cells | None = None
) -> Embedding:
    # Rounded as the database rounds it, so that retagging gives what the upload gave.
    stored = vector.astype(np.float16).astype(np.float32)
    return Embedding(
        embedder.identity, stored, baselines_of(stored, context.models.field(embedder)), cells
    )
