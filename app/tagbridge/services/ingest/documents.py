"""Text documents, which are searched beside images."""

from tagbridge.db import features, items, tags
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.provenance.statements import PERSON, Statement
from tagbridge.errors import InvalidInputError, TooLargeError
from tagbridge.schemas.items import Document, NewDocument
from tagbridge.services.ingest import content as contents
from tagbridge.services.library import checks, edits
from tagbridge.services.library.history import states
from tagbridge.services.library.history.states import CONTENT, State
from tagbridge.services.library.history.writing import Author, Step
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import analysis
from tagbridge_models.taggers.registry import TAGGERS


def get(context: Context, presenter: Presenter, id: str) -> Document:
    with context.database.read() as connection:
        item = items.get(connection, presenter.collection, "document", id)
        return presenter.documents(connection, [item])[0]


def put(
    context: Context, presenter: Presenter, id: str, new: NewDocument, actor: str = "api"
) -> tuple[Document, bool]:
    """Store a document whole, in place of any with that id. Returns it, and whether it is new."""
    state = checked(context, presenter.collection, id, new, PERSON)
    item, created = store(context, presenter.collection, state, Author(actor))
    with context.database.read() as connection:
        return presenter.documents(connection, [item])[0], created


def checked(
    context: Context, collection: Collection, id: str, new: NewDocument, source: str
) -> State:
    checks.check_id(id)
    edit = edits.checked(context, edits.Edit(tuple(new.tags)), context.models.thesaurus(collection))
    whole = checks.check_text(new.title + new.text, "The document")
    if not whole.strip() and not edit.add_tags:
        raise InvalidInputError("The document is empty. Give it a title, text or tags.")
    limit = context.settings.max_document_bytes
    if (size := len(whole.encode())) > limit:
        raise TooLargeError(
            f"The document has {size:,} bytes. The limit is {limit:,} "
            "(TAGBRIDGE_MAX_DOCUMENT_BYTES). Split it."
        )
    columns = {"kind": "document", "has_original": False, "title": new.title, "text": new.text}
    given = edits.to_claims(context, State(id), edit)
    statements = [Statement(source, "upload", given)] if given else []
    return State(id, dict.fromkeys(CONTENT) | columns, statements)


def store(
    context: Context, collection: Collection, state: State, author: Author
) -> tuple[Item, bool]:
    title, text = state.content["title"], state.content["text"]
    embedding = None
    if TAGGERS[collection.tagger].uses_embedding:
        embedder = context.models.embedder.get(timeout=60)
        embedding = analysis.embed_document(context, embedder, title, text)
    nouns = analysis.document_tags(context, title, text)
    with contents.writing(context, collection.pk, author, []) as writer:
        connection, locked = writer.connection, writer.locked

        def store_computed(item: Item) -> None:
            items.change(
                connection, locked, item.pk, status="ready", generation=collection.generation
            )
            tags.set_machine(connection, item.pk, nouns)
            features.set_embedding(connection, locked.pk, item.pk, embedding)

        old = items.find(connection, locked.pk, "document", state.id)
        before = states.load(context, connection, [old])[old.pk] if old else None
        if old and before and not any(states.difference(before, state)):
            return old, False
        item = writer.save(Step(old, before, state, store_computed))
    assert item is not None
    return item, old is None
