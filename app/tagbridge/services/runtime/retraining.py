"""The trainings that nobody asks for, which keep a trained model up to date."""

from sqlalchemy import Connection

from tagbridge.db import collections, jobs, vocabulary
from tagbridge.db.collections import Collection
from tagbridge_models.taggers.registry import TAGGERS

_MOST_JOBS = 1000


def enqueue_again(connection: Connection, collection: Collection) -> str:
    """Train the active model anew, after its vocabulary or embedding model changed."""
    trained = collections.trained(connection, collection.pk)
    active = next(model for model in trained if model.version == collection.model_version)
    payload = {"tagger": active.tagger, "params": active.params, "automatic": True}
    return jobs.enqueue(connection, collection.pk, "train", payload)


def follow_vocabulary(connection: Connection, locked: Collection) -> str | None:
    """Train again if the active model has missed an edit of the vocabulary. Returns the job."""
    if not TAGGERS[locked.tagger].follows_vocabulary:
        return None
    trained = collections.trained(connection, locked.pk)
    digest = next(m.vocabulary_digest for m in trained if m.version == locked.model_version)
    is_current = digest in (None, vocabulary.get(connection, locked.pk).words_digest)
    return None if is_current else enqueue_again(connection, locked)


def after_choice(connection: Connection, locked: Collection) -> str | None:
    """The same for a person's choice. No training may undo a rollback to an older version."""
    if locked.model_version is None:
        return None
    trained = collections.trained(connection, locked.pk)
    if next(m.version for m in trained if m.tagger == locked.tagger) == locked.model_version:
        return follow_vocabulary(connection, locked)
    for job in jobs.recent(connection, _MOST_JOBS, locked.pk, jobs.UNFINISHED):
        if job.kind == "train" and job.payload.get("automatic"):
            jobs.cancel(connection, job.id)
    return None
