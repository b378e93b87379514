"""Text documents."""

from fastapi import APIRouter, Response

from tagbridge.api.dependencies import (
    COLLECTION,
    Actor,
    AppContext,
    Id,
    PathCollection,
)
from tagbridge.api.language import LabellingPresenter
from tagbridge.schemas.items import Document, NewDocument
from tagbridge.services.ingest import documents
from tagbridge.services.library import images

router = APIRouter(tags=["Documents"])

_DOCUMENT = f"{COLLECTION}/documents/{{id:path}}"


@router.put(_DOCUMENT, responses={201: {"model": Document, "description": "Created"}})
def put_document(
    context: AppContext,
    presenter: LabellingPresenter,
    actor: Actor,
    id: Id,
    document: NewDocument,
    response: Response,
) -> Document:
    """Store or replace a text document, which a search by words or by picture can then find."""
    stored, created = documents.put(context, presenter, id, document, actor)
    response.status_code = 201 if created else 200
    return stored


@router.get(_DOCUMENT)
def get_document(context: AppContext, presenter: LabellingPresenter, id: Id) -> Document:
    """A document with its human tags, and its main nouns as machine tags."""
    return documents.get(context, presenter, id)


@router.delete(_DOCUMENT, status_code=204)
def delete_document(context: AppContext, collection: PathCollection, actor: Actor, id: Id) -> None:
    """Delete a document."""
    images.delete(context, collection, "document", id, actor)
