"""Adds to a picture's reply who stated what."""

from collections.abc import Sequence

from sqlalchemy import Connection

from tagbridge.db.items import Item
from tagbridge.db.views import view_of
from tagbridge.schemas.items import Image
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.library.statements import stored
from tagbridge.services.library.statements.precedence import describe


def complete(
    connection: Connection, thesaurus: Thesaurus, found: Sequence[Item], images: list[Image]
) -> list[Image]:
    """A source's name may be a path on the server, so the public view has no origins."""
    if view_of(connection).restricted:
        return images
    statements = stored.load(connection, found, thesaurus.key)
    for item, image in zip(found, images, strict=True):
        description = describe(statements[item.pk])
        image.metadata_origins = description.field_origins
        for tag in image.tags:
            if tag.source == "human":
                tag.origins = description.tag_origins.get(thesaurus.key(tag.tag), [])
    return images
