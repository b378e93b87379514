"""Training a tagger on a collection's human tags."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError
from threadpoolctl import threadpool_limits

from tagbridge.db import collections, items, vocabulary
from tagbridge.db.collections import Collection, TrainedModel
from tagbridge.db.types import now
from tagbridge.errors import InvalidInputError, TrainingDataError
from tagbridge.jobs.run import Run
from tagbridge.schemas.teaching import TrainingRequest
from tagbridge.services.runtime import jobs, retraining
from tagbridge.services.runtime.context import Context
from tagbridge.services.runtime.retraining import enqueue_again as enqueue_again
from tagbridge.services.tagging import (
    comparison,
    retagging,
    staging,
    training_examples,
    vocabulary_loading,
)
from tagbridge.storage.base import model_key
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import TrainingError
from tagbridge_models.taggers.base import Example, StorableTagger
from tagbridge_models.taggers.registry import TAGGERS

_ATTEMPTS = 3
_NEW_WORDS_SHOWN = 20


@dataclass(frozen=True)
class _Fitted:
    tagger: StorableTagger
    examples: Mapping[int, Example]
    held_out: comparison.HeldOutTags
    vocabulary_digest: str
    new_words: Sequence[str]
    """The commonest of the words that the model adds to the zero-shot tagger's."""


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


def enqueue(context: Context, collection: Collection, request: TrainingRequest) -> str:
    """Refuse wrong parameters and too little data at once, or record the job."""
    params = parse_params(request.tagger, request.params)
    examples = training_examples.read(context, collection, None)
    try:
        TAGGERS[request.tagger].module.check(list(examples.values()), params)
    except TrainingError as error:
        raise TrainingDataError(str(error)) from error
    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        return jobs.enqueue(context, connection, locked, "train", request.model_dump())


def train(context: Context, run: Run) -> Mapping[str, Any]:
    """The job. The collection changes only once the new model is safely stored."""
    payload = dict(run.job.payload)
    automatic = payload.pop("automatic", False)
    request = TrainingRequest.model_validate(payload)
    with context.database.read() as connection:
        collection = collections.get(connection, run.job.collection_pk)
    embedder = context.models.embedder.get(None) if TAGGERS[request.tagger].uses_embedding else None
    if embedder:
        staging.stage(context, run, embedder)
        _embed_vocabulary(context, run, embedder)
    left_out: dict[str, str] = {}
    try:
        fit = partial(_fit, context, run, collection, request, embedder, left_out)
        fitted = _despite_deletions(fit)
    except TrainingError as error:
        _name(run, left_out)
        if not left_out:
            raise
        id, cause = next(iter(left_out.items()))
        raise TrainingError(
            f"{error} {len(left_out):,} more could not be read, such as {id!r}: {cause}"
        ) from error
    run.report()
    run.check()
    with context.database.read() as connection:
        # Training may be long, and the tagger in use may have changed meanwhile.
        collection = collections.get(connection, collection.pk)
    compared = comparison.compare(context, run, collection, fitted.examples, fitted.held_out)
    reason = None
    if request.activate == "if-better":
        request.activate, reason = compared.no_worse, compared.reason
    comparison.store(context, collection, fitted.tagger.info.version, fitted.held_out)
    model, activated = keep(
        context,
        collection,
        request,
        fitted.tagger,
        embedder,
        automatic=automatic,
        vocabulary_digest=fitted.vocabulary_digest,
    )
    if not activated:  # Otherwise retagging meets the same images, and names them.
        _name(run, left_out)
    retagged = retagging.retag(context, run)["updated"] if activated else 0
    return {
        "tagger": model.tagger,
        "version": model.version,
        "activated": activated,
        "reason": reason,
        "retagged": retagged,
        "new_words": fitted.new_words,
        "quality": model.quality,
        "compared": compared.figures.model_dump(),
    }


def keep(
    context: Context,
    collection: Collection,
    request: TrainingRequest,
    tagger: StorableTagger,
    embedder: Embedder | None,
    *,
    automatic: bool = False,
    vocabulary_digest: str | None = None,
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
        vocabulary_digest=vocabulary_digest,
    )
    again = None
    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        collections.add_trained(connection, model)
        activate = request.activate is True and (not automatic or locked.tagger == model.tagger)
        if activate:
            locked = collections.outdate(
                connection, collection.pk, tagger=model.tagger, model_version=model.version
            )
            again = retraining.follow_vocabulary(connection, locked)
    if again:
        context.runner.submit(again)
    return model, activate


@contextmanager
def _all_cores(context: Context) -> Iterator[None]:
    """The limit belongs to the process, so the one that a training finds may be another's."""
    import scipy.linalg  # noqa: F401  A limit reaches only the libraries that are loaded.

    threadpool_limits(context.settings.threads, "blas")
    try:
        yield
    finally:
        threadpool_limits(1, "blas")


def _embed_vocabulary(context: Context, run: Run, embedder: Embedder) -> None:
    """This can take hours, so it goes over to any newer vocabulary as soon as there is one."""
    while True:
        with context.database.read() as connection:
            collection = collections.get(connection, run.job.collection_pk)
            terms = vocabulary.get(connection, collection.pk).terms
        with suppress(vocabulary_loading.Superseded):
            progress = vocabulary_loading.while_current(context, run, collection)
            context.models.term_vectors(collection, embedder).of(terms, progress)
            return


def _name(run: Run, left_out: Mapping[str, str]) -> None:
    for id, cause in left_out.items():
        run.fail(id, f"Left out of the training. {cause}")


def _despite_deletions(fit: Callable[[], _Fitted]) -> _Fitted:
    """Images are read as they are needed, so the loss of one means starting again without it."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(training_examples.ExampleDeletedError):
            return fit()
    return fit()


def _fit(
    context: Context,
    run: Run,
    collection: Collection,
    request: TrainingRequest,
    embedder: Embedder | None,
    left_out: dict[str, str],
) -> _Fitted:
    """Adds the images that cannot be read to `left_out`, by id and with the cause."""
    # Read first, so that every later edit shows as a difference in the digest.
    with context.database.read() as connection:
        words = vocabulary.get(connection, collection.pk)
        size = items.count(connection, collection.pk, "image")
    examples = training_examples.read(context, collection, embedder)
    if embedder:
        lost = training_examples.embed_missing(context, run, embedder, list(examples))
    else:
        lost = training_examples.unreadable(context, run, list(examples))
    left_out.update(lost.values())
    examples = {pk: example for pk, example in examples.items() if pk not in lost}
    held_out: dict[str, Sequence[str] | None] = dict.fromkeys(e.id for e in examples.values())
    options: dict[str, Any] = {}
    if embedder:
        options = {
            "embedder": embedder,
            "strict": words.strict,
            "sample": training_examples.sample(context, collection, embedder),
            "collection_size": size,
            "start": context.models.untrained(collection, embedder, words.terms, run.progress),
            "embed": context.models.term_vectors(collection, embedder).of,
        }
    with _all_cores(context):
        tagger = TAGGERS[request.tagger].module.train(
            list(examples.values()),
            parse_params(request.tagger, request.params),
            context.models.lexicon,
            terms=words.terms,
            training_data=f"{len(examples):,} images of the collection {collection.name}",
            progress=run.progress,
            held_out=lambda example, tags: held_out.update({example.id: tags}),
            **options,
        )
    added = {term.tag for term in tagger.terms[len(options["start"].terms) :]} if embedder else ()
    uses = Counter(tag for example in examples.values() for tag in example.tags if tag in added)
    new_words = [tag for tag, _ in uses.most_common(_NEW_WORDS_SHOWN)]
    return _Fitted(tagger, examples, held_out, words.words_digest, new_words)
