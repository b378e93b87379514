"""Chooses the pictures of a bulk edit. A slip must never reach every picture."""

import re
from dataclasses import replace

from tagbridge.db.collections import Collection
from tagbridge.errors import InvalidInputError
from tagbridge.schemas.edits import BulkEdit, Selection
from tagbridge.schemas.search import REPEATABLE
from tagbridge.search.fields.selection import folder_path
from tagbridge.services.library import bulk, edits
from tagbridge.services.library.edits import Edit
from tagbridge.services.runtime.context import Context
from tagbridge.services.search import answer

_WORD = re.compile('[^-\\s,，、"“”„«»「」]')
"""Any sign that is more than a query's spacing and punctuation."""


def enqueue_edit(context: Context, collection: Collection, request: BulkEdit, actor: str) -> str:
    rename = (request.rename_tag.old, request.rename_tag.to) if request.rename_tag else None
    edit = replace(Edit.from_patch(request), rename_tag=rename)
    edit = edits.checked(context, edit, context.models.thesaurus(collection))
    if edit == Edit():
        raise InvalidInputError("The edit changes nothing. Give tags, a category or metadata.")
    if bool(request.ids) == (request.search is not None):
        raise InvalidInputError("Choose the images with either `ids` or `search`.")
    if request.search is None:
        return bulk.enqueue(context, collection, edit, actor, ids=request.ids or ())
    _check(request.search, only_renames=edit == Edit(rename_tag=edit.rename_tag))
    # All matches are edited, unless the search asks for one page.
    paged = bool({"limit", "offset"} & request.search.model_fields_set)
    search = request.search
    if "spelling" not in search.model_fields_set:
        search = search.model_copy(update={"spelling": "off"})  # A guess must not choose them.
    pks, warnings = answer.matching_pks(context, collection, search, paged=paged)
    return bulk.enqueue(context, collection, edit, actor, pks, warnings=warnings)


def _check(search: Selection, *, only_renames: bool) -> None:
    if search.scope == "documents":
        raise InvalidInputError("Only images can be edited in bulk. Replace a document with PUT.")
    blank = [tag for tag in search.tag if not tag.strip()]
    if blank or ("q" in search.model_fields_set and not _WORD.search(search.q)):
        raise InvalidInputError("The search has an empty `q` or `tag`, which matches every image.")
    keys = (key.strip() for key in (*search.has, *search.lacks))
    if not all((*keys, *map(folder_path, search.folder))):
        raise InvalidInputError(
            "The search has an empty `has`, `lacks` or `folder`, which matches every image."
        )
    narrows = search.q or any(getattr(search, name) for name in REPEATABLE if name != "facets")
    if not (narrows or only_renames or "scope" in search.model_fields_set):
        raise InvalidInputError(
            'The search selects nothing. To edit every image, send "search": {"scope": "images"}.'
        )
