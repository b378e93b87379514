"""Text documents, which are searched beside images."""

from tagbridge.db import collections, features, items, jobs, tags, text
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.schemas.items import Document, NewDocument
from tagbridge.services.library import checks, edits
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import analysis
from tagbridge_models.taggers.registry import TAGGERS


def get(context: Context, presenter: Presenter, id: str) -> Document:
    with context.database.read() as connection:
        item = items.get(connection, presenter.collection, "document", id)
        return presenter.documents(connection, [item])[0]


def put(context: Context, presenter: Presenter, id: str, new: NewDocument) -> tuple[Document, bool]:
    """Store a document whole, in place of any with that id. Returns it, and whether it is new."""
    collection = presenter.collection
    checks.check_id(id)
    edit = edits.checked(context, edits.Edit(tuple(new.tags)))
    _check(context, new, edit)
    embedding = None
    if TAGGERS[collection.tagger].uses_embedding:
        embedder = context.models.embedder.get(timeout=60)
        embedding = analysis.embed_document(context, embedder, new.title, new.text)
    nouns = analysis.document_tags(context, new.title, new.text)
    columns = {"title": new.title, "text": new.text, "generation": collection.generation}

    with context.database.write() as connection:
        locked = collections.lock(connection, collection.pk)
        if old := items.find(connection, locked.pk, "document", id):
            item = items.change(connection, locked, old.pk, **columns)
        else:
            item = items.create(connection, locked, "document", id, status="ready", **columns)
        tags.set_decisions(connection, locked, item.pk, [])
        tags.set_machine(connection, item.pk, nouns)
        features.set_embedding(connection, locked.pk, item.pk, embedding)
        text.reindex(connection, item, context.models.lexicon)
        item = edits.apply(context, connection, locked, item, edit)
        if locked.generation != collection.generation:
            jobs.enqueue(connection, locked.pk, "retag")
        return presenter.documents(connection, [item])[0], old is None


def _check(context: Context, new: NewDocument, edit: edits.Edit) -> None:
    whole = checks.check_text(new.title + new.text, "The document")
    if not whole.strip() and not edit.add_tags:
        raise InvalidInputError("The document is empty. Give it a title, text or tags.")
    limit = context.settings.max_document_bytes
    if (size := len(whole.encode())) > limit:
        raise TooLargeError(
            f"The document has {size:,} bytes. The limit is {limit:,} "
            "(TAGBRIDGE_MAX_DOCUMENT_BYTES). Split it."
        )
