"""Which taggers can run."""

from tagbridge.db.collections import Collection
from tagbridge.errors import TaggerUnavailableError
from tagbridge.schemas.models import Download, ModelList, ModelStatus
from tagbridge.services.runtime.context import Context
from tagbridge.settings import TaggerName
from tagbridge_models.taggers.registry import TAGGERS


def describe_all(context: Context, collection: Collection | None) -> ModelList:
    return ModelList(items=[describe(context, collection, name) for name in TAGGERS])


def describe(context: Context, collection: Collection | None, name: TaggerName) -> ModelStatus:
    """Never starts loading the embedding model, or embedding a vocabulary."""
    default = name == (collection.tagger if collection else context.settings.tagger)
    kind = TAGGERS[name]
    status = ModelStatus(
        name=name,
        title=kind.title,
        built_in=bool(kind.built_in),
        trains=kind.trains,
        default=default,
        ready=False,
    )
    source = context.models.embedder
    embedder = source.loaded() if kind.uses_embedding else None
    if kind.uses_embedding and embedder is None:
        state = source.state
        status.detail = state.detail or "The embedding model loads on first use."
        if state.done is not None and state.total is not None:
            status.download = Download(done=state.done, total=state.total)
        return status
    status.device = embedder.device if embedder else "cpu"
    try:
        if embedder and context.models.must_embed(collection, name, embedder):
            status.detail = "Its vocabulary is being embedded, or will be on first use."
            return status
        tagger = context.models.tagger(collection, name, timeout=2).tagger
    except TaggerUnavailableError as error:
        status.detail = str(error)
        return status
    status.ready, status.version = True, tagger.info.version
    is_trained = bool(collection and collection.model_version) if default else not kind.built_in
    if not (is_trained and context.database.view.published):  # It counts hidden pictures too.
        status.vocabulary_size, status.training_data = len(tagger.terms), tagger.info.training_data
    return status
