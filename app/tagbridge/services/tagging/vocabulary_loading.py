"""Lets a collection go on tagging while a large vocabulary is embedded.

Embedding tens of thousands of terms can take hours. Until it is done, the tagger keeps its
earlier words, the vocabulary's `interim_terms`. So uploads need not wait, and the job can be
cancelled. The next retagging job goes on where it stopped.
"""

from tagbridge.db import collections, vocabulary
from tagbridge.db.collections import Collection
from tagbridge.db.vocabulary import Vocabulary
from tagbridge.jobs.run import Run
from tagbridge.services.runtime.context import Context
from tagbridge_models.taggers.base import Progress
from tagbridge_models.taggers.registry import TAGGERS
from tagbridge_models.terms import Term

FEW_TERMS = 500
"""An upload can wait while this many new terms are embedded."""


class Superseded(BaseException):
    """The vocabulary or the tagger has changed. Like `Interrupted`, it is no failure."""


def while_current(context: Context, run: Run, collection: Collection) -> Progress:
    """Reports the progress of embedding terms, and raises `Superseded` once they are obsolete."""

    def progress(done: int, total: int) -> None:
        run.progress(done, total)
        with context.database.read() as connection:
            if collections.get(connection, collection.pk).generation != collection.generation:
                raise Superseded

    return progress


def interim_terms(
    collection: Collection, old: Vocabulary, new: Vocabulary
) -> tuple[Term, ...] | None:
    """The terms that the tagger keeps for now, or None if it can take the new ones at once."""
    if not _tags_with_terms(collection):
        return None
    ready = {(term.tag, term.description) for term in old.tagger_terms}
    missing = sum((term.tag, term.description) not in ready for term in new.terms)
    return old.tagger_terms if missing > FEW_TERMS else None


def finish(context: Context, run: Run) -> None:
    """Embed the terms that the tagger is waiting for, if any, and switch it to them."""
    with context.database.read() as connection:
        collection = collections.get(connection, run.job.collection_pk)
        waiting = vocabulary.get(connection, collection.pk)
    if waiting.interim_terms is None:
        return
    run.progress(0, len(waiting.terms))
    context.models.admission(collection)  # Takes seconds, which the next request need not wait for.
    progress = while_current(context, run, collection)
    try:
        if _tags_with_terms(collection):
            embedder = context.models.embedder.get(None)
            context.models.term_vectors(collection, embedder).of(waiting.terms, progress)
    except Superseded:
        return  # That change has a job of its own.
    with context.database.write() as connection:
        if collections.lock(connection, collection.pk).generation == collection.generation:
            vocabulary.end_interim(connection, collection.pk)


def _tags_with_terms(collection: Collection) -> bool:
    return TAGGERS[collection.tagger].built_in == "vocabulary" and not collection.model_version
