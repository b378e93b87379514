"""Which ranker answers a search."""

from tagbridge.db.bulk.features import has_embeddings
from tagbridge.db.collections import Collection
from tagbridge.errors import ConflictError
from tagbridge.search.rankers import RANKERS, Ranker
from tagbridge.services.runtime.context import Context
from tagbridge_models.taggers.registry import DEFAULT_TAGGER, TAGGERS


def choose_ranker(context: Context, collection: Collection, name: str | None) -> tuple[str, Ranker]:
    embeds = TAGGERS[collection.tagger].uses_embedding
    name = name or ("hybrid" if embeds else "words")
    if RANKERS[name].uses_embeddings and not embeds:
        with context.database.read() as connection:
            if not has_embeddings(connection, collection.pk):
                raise ConflictError(
                    f"The ranker {name} needs embeddings, which the tagger {collection.tagger} "
                    "does not make. Use ranker=words or irm, or PUT "
                    f'{{"tagger": "{DEFAULT_TAGGER}"}} to /v1/collections/{collection.name}.'
                )
    return name, RANKERS[name]
