"""Items as the API and the command line show them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from urllib.parse import quote

from sqlalchemy import Connection

from tagbridge.db import tags
from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.views import view_of
from tagbridge.schemas.items import Document, Image, Tag
from tagbridge.search.index.admission import Admission
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.library import origins
from tagbridge_models.embedding import Box


@dataclass(frozen=True)
class Links:
    """Makes the URLs in a reply."""

    root: str = ""
    query: Callable[[str, Item], str] = lambda path, item: ""
    """Gives the query, if any, with which a picture's path opens without a key."""

    def plain(self, collection: Collection, resource: str, item: Item) -> str:
        return self.root + quote(_path(collection, resource, item))

    def to(self, collection: Collection, rendition: str, item: Item) -> str:
        query = self.query(path := _path(collection, rendition, item), item)
        return self.root + quote(path) + (query and f"?{query}")


def _path(collection: Collection, resource: str, item: Item) -> str:
    return f"/v1/collections/{collection.name}/{resource}s/{item.id}"


@dataclass(frozen=True)
class Presenter:
    """Get one from `collections.presenter`, before opening a transaction."""

    collection: Collection
    admission: Admission
    links: Links
    language: str | None = None
    """If given, tags also carry their label in it."""
    min_confidence: float = 0
    """Machine tags below it are not shown."""

    @property
    def thesaurus(self) -> Thesaurus:
        return self.admission.thesaurus

    def images(self, connection: Connection, items: Sequence[Item]) -> list[Image]:
        images = [
            Image(
                **dict(zip(_STORED_IMAGE_FIELDS, _stored_image_fields(item), strict=True)),
                tags=shown,
                rejected_tags=rejected,
                thumbnail_url=self.links.to(self.collection, "thumbnail", item),
                preview_url=self.links.to(self.collection, "preview", item),
            )
            for item, (shown, rejected) in zip(items, self._tags(connection, items), strict=True)
        ]
        return origins.complete(connection, self.thesaurus, items, images)

    def documents(self, connection: Connection, items: Sequence[Item]) -> list[Document]:
        return [
            Document(
                id=item.id,
                title=item.title or "",
                text=item.text or "",
                tags=shown,
                created_at=item.created_at,
                updated_at=item.updated_at,
            )
            for item, (shown, _) in zip(items, self._tags(connection, items), strict=True)
        ]

    def _tags(
        self, connection: Connection, items: Sequence[Item]
    ) -> list[tuple[list[Tag], list[str]]]:
        """Each item's visible tags and its rejections."""
        pks = [item.pk for item in items]
        decisions, proposals = tags.decisions(connection, pks), tags.machine(connection, pks)
        # A document's machine tags are words of its own text.
        of_images = {item.pk: proposals.get(item.pk, []) for item in items if item.kind == "image"}
        proposals |= self.admission.admitted(connection, of_images)
        given = [[d.tag for d in decisions.get(pk, []) if not d.rejected] for pk in pks]
        # A rejection names a wrong tag, which is worse than a doubtful one.
        shows_rejected = not view_of(connection).min_confidence
        view, found = partial(tag_view, self.thesaurus, language=self.language), []
        for pk, words, senses in zip(
            pks, given, self.thesaurus.senses.choose_each(given), strict=True
        ):
            decided = {decision.key: decision for decision in decisions.get(pk, [])}
            human = [view(word, synset=sense) for word, sense in zip(words, senses, strict=True)]
            machine = [
                view(tag.tag, tag.confidence, tag.synset, tag.model, tag.box)
                for tag in proposals.get(pk, [])
                if tag.key not in decided
            ]
            machine = [tag for tag in machine if tag.confidence >= self.min_confidence]
            rejected = [d.tag for d in decided.values() if d.rejected and shows_rejected]
            found.append((human + machine, rejected))
        return found


_STORED_IMAGE_FIELDS = (
    *("id", "status", "error", "width", "height", "file_name", "missing"),
    *("category", "metadata", "created_at", "updated_at"),
)
_stored_image_fields = attrgetter(*_STORED_IMAGE_FIELDS)


def tag_view(
    thesaurus: Thesaurus,
    tag: str,
    confidence: float = 1.0,
    synset: str | None = None,
    model: str | None = None,
    box: Box | None = None,
    language: str | None = None,
) -> Tag:
    """A tag without a model is a human one."""
    label, sense, uri = thesaurus.shown(tag, synset, language)
    return Tag(
        tag=tag,
        label=label,
        source="machine" if model else "human",
        confidence=round(confidence, 4),
        synset=sense,
        uri=uri,
        model=model,
        box=box,
    )
