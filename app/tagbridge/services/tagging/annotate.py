"""Tagging an image without storing it."""

import base64
from collections.abc import Mapping

from tagbridge.db.collections import Collection
from tagbridge.formats.images import encode_thumbnail
from tagbridge.schemas.annotation import Annotation, Category, ExplainedTag
from tagbridge.search.index.admission import Verdict
from tagbridge.services.library import files
from tagbridge.services.library.access import model_words
from tagbridge.services.library.presenter import tag_view
from tagbridge.services.runtime import model_change
from tagbridge.services.runtime.context import Context
from tagbridge.services.tagging import analysis
from tagbridge.settings import TaggerName
from tagbridge_models.taggers.base import Picture, Segmenter

_CATEGORIES = 10


def annotate(
    context: Context,
    source: files.Source,
    *,
    collection: Collection | None = None,
    tagger: TaggerName | None = None,
    limit: int | None = None,
    min_confidence: float = 0.0,
    explain: bool = False,
    language: str | None = None,
) -> Annotation:
    segmentation = None
    with files.opened(source) as stream:
        memory = analysis.inspect(context, stream)
        if collection and not tagger:
            loaded = model_change.usable_tagger(context, collection)
        else:
            loaded = context.models.tagger(collection, tagger)
        with analysis.decoded(context, stream, memory) as image:
            picture = Picture(image.pixels)
            if loaded.embedder:
                embedding = analysis.embed_pixels(context, loaded.embedder, image.pixels)
                picture = embedding.picture(image.pixels)
            found = loaded.annotate(picture, limit=limit)
            if explain and isinstance(loaded.tagger, Segmenter):
                jpeg = encode_thumbnail(loaded.tagger.segmentation(image.pixels))
                segmentation = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"

    def shown(parts: Mapping[str, float]) -> dict[str, float] | None:
        return {name: round(value, 4) for name, value in parts.items()} if explain else None

    def is_admitted(word: str) -> bool:
        return context.models.admission(collection).of_proposal(word) is Verdict.ADMITTED

    thesaurus = context.models.thesaurus(collection)
    is_shown = model_words.shown(context, collection, tagger)
    min_confidence = max(min_confidence, context.database.view.min_confidence)
    tags = [
        ExplainedTag(
            **dict(
                tag_view(
                    thesaurus, tag.tag, tag.confidence, tag.synset, loaded.label, tag.box, language
                )
            ),
            parts=shown(tag.parts),
        )
        for tag in found.tags
        if is_shown(tag.tag)
    ]
    categories = [
        Category(
            category=entry.category,
            score=round(entry.score, 4),
            tags=[tag for tag in entry.tags if is_admitted(tag)] if explain else None,
            parts=shown(entry.parts),
        )
        for entry in found.categories[:_CATEGORIES]
        if not model_words.are_private(context, collection, tagger)
    ]
    return Annotation(
        tagger=loaded.tagger.info.name,
        tags=[tag for tag in tags if tag.confidence >= min_confidence],
        categories=categories or None,
        segmentation=segmentation,
    )
