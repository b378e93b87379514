"""The pictures that a search is asked to find more of."""

from collections.abc import Callable, Sequence

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import features, items, tags
from tagbridge.db.bulk.features import read_regions
from tagbridge.db.collections import Collection
from tagbridge.db.features import Embedding
from tagbridge.db.tags import MachineTag
from tagbridge.errors import ConflictError, TagbridgeError
from tagbridge.jobs.run import PASSING_TROUBLE
from tagbridge.search.index.admission import Admission
from tagbridge.search.query.model import Example
from tagbridge.search.query.region import Region
from tagbridge.services.library import checks, files
from tagbridge.services.library.access import model_words
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.model_change import earlier_embedder, usable_tagger
from tagbridge.services.search.ranker_choice import choose_ranker
from tagbridge.services.tagging import analysis
from tagbridge_models.arrays import Pixels
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers.base import Picture
from tagbridge_models.vision import regions


def from_file(
    context: Context,
    collection: Collection,
    source: files.Source,
    tags: Sequence[str] = (),
    ranker: str | None = None,
    region: str | None = None,
) -> Example:
    """Computes what `ranker` needs, and stores nothing. Given `tags`, no tagger runs."""
    given = checks.check_tags(tags, context.settings)
    with files.opened(source) as stream:
        memory = analysis.inspect(context, stream)
        analyse = _analyser(context, collection, given, ranker)
        with analysis.decoded(context, stream, memory) as image:
            return analyse(Region.parse(region).crop(image.pixels) if region else image.pixels)


def part_of_stored(
    context: Context, collection: Collection, id: str, ranker: str | None, region: str
) -> Example:
    """A region of a stored image. Its stored tags describe the whole, so they are not used."""
    with context.database.read() as connection:
        item = items.get(connection, collection, "image", id)
    analyse = _analyser(context, collection, (), ranker)
    with context.capacity.work():
        return analyse(Region.parse(region).crop(files.load_pixels(context, item)))


def _analyser(
    context: Context, collection: Collection, given: Sequence[str], ranker: str | None
) -> Callable[[Pixels], Example]:
    """Waits for the models first, so that no core is held meanwhile."""
    _, chosen = choose_ranker(context, collection, ranker)
    # While the collection changes model, its tagger reads other vectors than its search does.
    earlier = earlier_embedder(context, collection.pk) if chosen.uses_embeddings else None
    needs_tags = not (given or chosen.uses_regions or earlier)
    loaded = usable_tagger(context, collection) if needs_tags else None
    embedder = loaded.embedder if loaded else None
    if chosen.uses_embeddings:
        embedder = earlier or context.models.embedder.get(timeout=60)
    is_shown, bar = model_words.shown(context, collection), context.database.view.min_confidence

    def analyse(pixels: Pixels) -> Example:
        embedding = analysis.embed_pixels(context, embedder, pixels) if embedder else None
        picture = embedding.picture(pixels) if embedding else Picture(pixels)
        proposed = analysis.machine_tags(context, loaded, picture) if loaded else []
        proposed = [tag for tag in proposed if tag.confidence >= bar and is_shown(tag.tag)]
        described = regions.describe(pixels) if chosen.uses_regions else None
        return Example(_bag(given, proposed), bool(given), embedding, described, _senses(proposed))

    return analyse


def embedding_of(
    context: Context, collection: Collection, embedder: Embedder, id: str
) -> Embedding:
    """A stored image's embedding. If it has none by this model, one is made and not stored."""
    with context.database.read() as connection:
        item = items.get(connection, collection, "image", id)
        found = features.embeddings(connection, [item.pk], embedder.identity).get(item.pk)
    try:
        return found or analysis.embed_item(context, embedder, item)
    except PASSING_TROUBLE:
        raise
    except TagbridgeError as error:
        raise ConflictError(
            f"The image {id!r} has no vector of the model that this search uses, and cannot be "
            f"embedded now. {error} Or use ranker=words."
        ) from error


def stored(
    connection: Connection,
    collection: Collection,
    admission: Admission,
    id: str,
    embedding: Embedding | None,
) -> tuple[int, Example]:
    """An image's key, and the image as an example."""
    item = items.get(connection, collection, "image", id)
    decisions = tags.decisions(connection, [item.pk]).get(item.pk, [])
    human = [decision.tag for decision in decisions if not decision.rejected]
    decided = {decision.key for decision in decisions}
    proposed = admission.admitted(connection, tags.machine(connection, [item.pk])).get(item.pk, [])
    proposed = [tag for tag in proposed if tag.key not in decided]
    found, flat = read_regions(connection, np.array([item.pk]))
    described = flat.reshape(regions.SHAPE) if len(found) else None
    return item.pk, Example(
        _bag(human, proposed), bool(human), embedding, described, _senses(proposed)
    )


def _bag(human: Sequence[str], proposed: Sequence[MachineTag]) -> dict[str, float]:
    return dict.fromkeys(human, 1.0) or {tag.tag: tag.confidence for tag in proposed}


def _senses(proposed: Sequence[MachineTag]) -> dict[str, str | None]:
    return {tag.tag: tag.synset for tag in proposed}
