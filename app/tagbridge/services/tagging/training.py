"""Training a tagger on a collection's human tags."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection
from threadpoolctl import threadpool_limits

from tagbridge.db import collections, features, items, tags, vocabulary
from tagbridge.db import jobs as job_rows
from tagbridge.db.collections import Collection, TrainedModel
from tagbridge.db.database import chunks
from tagbridge.db.types import now
from tagbridge.errors import ConflictError, InvalidInputError, TrainingDataError
from tagbridge.jobs.run import Run
from tagbridge.schemas.teaching import TrainingRequest
from tagbridge.services.library import files
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import analysis, retagging
from tagbridge.storage.base import model_key
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import TrainingError
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example, Picture, StorableTagger
from tagbridge_models.taggers.registry import TAGGERS

_EMBED_BATCH = 8
_ATTEMPTS = 3


class _ExampleDeletedError(ConflictError):
    pass


def parse_params(tagger: str, given: Mapping[str, Any]) -> Any:
    """The tagger's `Params`, from JSON values or from text."""
    params_type = TAGGERS[tagger].module.Params
    known = [field.name for field in fields(params_type)]
    if unknown := sorted(set(given) - set(known)):
        raise InvalidInputError(
            f"{tagger} has no parameter {unknown[0][:80]!r}. It has: {', '.join(known)}."
        )
    try:
        return TypeAdapter(params_type).validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(f"The parameter {first['loc'][0]}: {first['msg']}.") from error
    except TrainingError as error:
        raise InvalidInputError(str(error)) from error


def _with_one_spelling(examples: Sequence[Example], lexicon: Lexicon) -> list[Example]:
    """Spell equal tags alike: as most people did."""
    used = Counter(tag for example in examples for tag in (*example.tags, *example.rejected))
    spelling: dict[str, str] = {}
    for tag, _ in used.most_common():
        spelling.setdefault(lexicon.key(tag), tag)
    respelled = {tag: spelling[lexicon.key(tag)] for tag in used}

    def unify(words: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(respelled[word] for word in words))

    return [replace(e, tags=unify(e.tags), rejected=unify(e.rejected)) for e in examples]


def enqueue(context: Context, collection: Collection, request: TrainingRequest) -> str:
    """Refuse wrong parameters and too little data at once, or record the job."""
    params = parse_params(request.tagger, request.params)
    examples = _examples(context, collection, partial(_pixels, context))
    try:
        TAGGERS[request.tagger].module.check(list(examples.values()), params)
    except TrainingError as error:
        raise TrainingDataError(str(error)) from error
    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        return jobs.enqueue(context, connection, locked, "train", request.model_dump())


def enqueue_again(connection: Connection, collection: Collection) -> str:
    """Train the active model anew, after its vocabulary or embedding model changed."""
    trained = collections.trained(connection, collection.pk)
    active = next(model for model in trained if model.version == collection.model_version)
    payload = {"tagger": active.tagger, "params": active.params, "automatic": True}
    return job_rows.enqueue(connection, collection.pk, "train", payload)


def train(context: Context, run: Run) -> Mapping[str, Any]:
    """The job. The collection changes only once the new model is safely stored."""
    payload = dict(run.job.payload)
    automatic = payload.pop("automatic", False)
    request = TrainingRequest.model_validate(payload)
    with context.database.read() as connection:
        collection = collections.get(connection, run.job.collection_pk)
    embedder = context.models.embedder.get(None) if TAGGERS[request.tagger].uses_embedding else None
    tagger = _despite_deletions(partial(_fit, context, run, collection, request, embedder))
    run.report()
    run.check()
    model, activated = keep(context, collection, request, tagger, embedder, automatic=automatic)
    retagged = retagging.retag(context, run)["updated"] if activated else 0
    return {
        "tagger": model.tagger,
        "version": model.version,
        "activated": activated,
        "retagged": retagged,
        "quality": model.quality,
    }


def keep(
    context: Context,
    collection: Collection,
    request: TrainingRequest,
    tagger: StorableTagger,
    embedder: Embedder | None,
    *,
    automatic: bool = False,
) -> tuple[TrainedModel, bool]:
    """Store a trained tagger as a version, and return it with whether the collection switched.

    An `automatic` training gives way to a person who has chosen another tagger meanwhile.
    """
    info = tagger.info
    context.storage.put(model_key(collection.pk, info.version), tagger.to_file().to_bytes())
    model = TrainedModel(
        collection_pk=collection.pk,
        version=info.version,
        tagger=request.tagger,
        embedding_model=embedder.identity if embedder else None,
        training_data=info.training_data,
        vocabulary_size=len(tagger.terms),
        params=request.params,
        quality=dict(info.quality),
        created_at=now(),
    )
    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        collections.add_trained(connection, model)
        activate = request.activate and (not automatic or locked.tagger == model.tagger)
        if activate:
            collections.outdate(
                connection, collection.pk, tagger=model.tagger, model_version=model.version
            )
    return model, activate


def _despite_deletions(fit: Callable[[], StorableTagger]) -> StorableTagger:
    """Images are read as they are needed, so the loss of one means starting again without it."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(_ExampleDeletedError):
            return fit()
    return fit()


def _fit(
    context: Context,
    run: Run,
    collection: Collection,
    request: TrainingRequest,
    embedder: Embedder | None,
) -> StorableTagger:
    load = partial(_vector, context, embedder) if embedder else partial(_pixels, context)
    examples = _examples(context, collection, load)
    with context.database.read() as connection:
        terms = vocabulary.get(connection, collection.pk).terms
    if embedder:
        _embed_missing(context, run, embedder, list(examples))
    with threadpool_limits(context.settings.threads, "blas"):
        return TAGGERS[request.tagger].module.train(
            list(examples.values()),
            parse_params(request.tagger, request.params),
            context.models.lexicon,
            terms=terms,
            training_data=f"{len(examples):,} images of the collection {collection.name}",
            progress=run.progress,
            **({"embedder": embedder} if embedder else {}),
        )


def _examples(
    context: Context, collection: Collection, load: Callable[[int], Picture]
) -> dict[int, Example]:
    with context.database.read() as connection:
        labelled = dict(tags.labelled_images(connection, collection.pk))
        decisions = tags.decisions(connection, list(labelled))
        terms = vocabulary.get(connection, collection.pk).terms
    lexicon = context.models.lexicon
    # A synonym in the vocabulary teaches its term.
    term_of = {lexicon.key(synonym): term.tag for term in terms for synonym in term.synonyms}
    term_of |= {lexicon.key(term.tag): term.tag for term in terms}

    def words(pk: int, rejected: bool) -> tuple[str, ...]:
        found = decisions.get(pk, [])
        return tuple(term_of.get(d.key, d.tag) for d in found if d.rejected == rejected)

    examples = [
        Example(partial(load, pk), words(pk, False), category, words(pk, True))
        for pk, category in labelled.items()
    ]
    return dict(zip(labelled, _with_one_spelling(examples, lexicon), strict=True))


def _embed_missing(context: Context, run: Run, embedder: Embedder, pks: Sequence[int]) -> None:
    with context.database.read() as connection:
        embedded = features.embedded(connection, run.job.collection_pk, embedder.identity)
    missing = [pk for pk in pks if pk not in embedded]
    run.progress(0, len(missing))
    with ThreadPoolExecutor(context.settings.threads, "embed") as pool:
        for chunk in chunks(missing, _EMBED_BATCH):
            with context.database.read() as connection:
                batch = items.by_pk(connection, chunk)
            found = list(pool.map(partial(analysis.embed_item, context, embedder), batch))
            with context.database.write() as connection:
                locked = collections.lock(connection, run.job.collection_pk)
                current = {item.pk: item.sha256 for item in items.by_pk(connection, chunk)}
                for item, embedding in zip(batch, found, strict=True):
                    if current.get(item.pk) == item.sha256:
                        features.set_embedding(connection, locked.pk, item.pk, embedding)
                        items.change(connection, locked, item.pk)
            run.advance(len(chunk))


def _item(context: Context, pk: int) -> items.Item:
    with context.database.read() as connection:
        found = items.by_pk(connection, [pk])
    if not found:
        raise _ExampleDeletedError("Tagged images were deleted during training. Train again.")
    return found[0]


def _pixels(context: Context, pk: int) -> Picture:
    return Picture(files.load_pixels(context, _item(context, pk)))


def _vector(context: Context, embedder: Embedder, pk: int) -> Picture:
    with context.database.read() as connection:
        stored = features.embeddings(connection, [pk], embedder.identity).get(pk)
    return (stored or analysis.embed_item(context, embedder, _item(context, pk))).picture()
