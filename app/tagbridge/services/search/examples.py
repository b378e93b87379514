"""The pictures that a search is asked to find more of."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import features, items, tags
from tagbridge.db.bulk.features import read_regions
from tagbridge.db.collections import Collection
from tagbridge.db.tags import MachineTag
from tagbridge.errors import ConflictError
from tagbridge.search.query.model import Example
from tagbridge.services.library import checks, files
from tagbridge.services.runtime.context import Context
from tagbridge.services.search.ranker_choice import choose_ranker
from tagbridge.services.tagging import analysis
from tagbridge_models.taggers.base import Picture
from tagbridge_models.vision import regions


def from_file(
    context: Context,
    collection: Collection,
    source: files.Source,
    tags: Sequence[str] = (),
    ranker: str | None = None,
) -> Example:
    """Computes what `ranker` needs, and stores nothing. Given `tags`, no tagger runs."""
    given = checks.check_tags(tags, context.settings)
    with files.opened(source) as stream:
        memory = analysis.inspect(context, stream)
        _, chosen = choose_ranker(context, collection, ranker)
        loaded = None if given or chosen.uses_regions else context.models.tagger(collection)
        embedder = loaded.embedder if loaded else None
        if chosen.uses_embeddings:
            embedder = context.models.embedder.get(timeout=60)
        with analysis.decoded(context, stream, memory) as image:
            embedding = analysis.embed_pixels(context, embedder, image.pixels) if embedder else None
            picture = Picture(image.pixels, embedding.vector if embedding else None)
            proposed = analysis.machine_tags(context, loaded, picture) if loaded else []
            described = regions.describe(image.pixels) if chosen.uses_regions else None
    return Example(_bag(given, proposed), bool(given), embedding, described, _senses(proposed))


def stored(
    connection: Connection, collection: Collection, id: str, model: str | None
) -> tuple[int, Example]:
    """An image's key, and the image as an example. With `model`, it must have that embedding."""
    item = items.get(connection, collection, "image", id)
    decisions = tags.decisions(connection, [item.pk]).get(item.pk, [])
    human = [decision.tag for decision in decisions if not decision.rejected]
    decided = {decision.key for decision in decisions}
    proposed = tags.machine(connection, [item.pk]).get(item.pk, [])
    proposed = [tag for tag in proposed if tag.key not in decided]
    embedding = features.embeddings(connection, [item.pk], model).get(item.pk) if model else None
    if model and embedding is None:
        raise ConflictError(
            f"The image {id!r} has not been embedded by the current model yet. "
            "Wait for the collection's jobs to end, or use ranker=words."
        )
    found, flat = read_regions(connection, np.array([item.pk]))
    described = flat.reshape(regions.SHAPE) if len(found) else None
    return item.pk, Example(
        _bag(human, proposed), bool(human), embedding, described, _senses(proposed)
    )


def _bag(human: Sequence[str], proposed: Sequence[MachineTag]) -> dict[str, float]:
    return dict.fromkeys(human, 1.0) or {tag.tag: tag.confidence for tag in proposed}


def _senses(proposed: Sequence[MachineTag]) -> dict[str, str | None]:
    return {tag.tag: tag.synset for tag in proposed}
