"""Adds to a picture's reply who stated what, or takes from it what the read key may not see."""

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
    """A source's name may be a path on the server, so the read key is not shown origins."""
    statements = stored.load(connection, found, thesaurus.key)
    for item, image in zip(found, images, strict=True):
        description = describe(statements[item.pk])
        if view_of(connection).restricted:
            shown = [key for key in image.metadata if key not in description.private]
            image.metadata = {key: image.metadata[key] for key in shown}
            continue
        image.metadata_origins = description.field_origins
        for tag in image.tags:
            if tag.source == "human":
                tag.origins = description.tag_origins.get(thesaurus.key(tag.tag), [])
    return images
