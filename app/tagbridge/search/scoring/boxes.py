"""Where in a result the query was seen."""

from collections.abc import Iterable, Mapping

import numpy as np

from tagbridge.search.index.cells import read_cells
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher
from tagbridge_models.embedding.boxes import Box, box_around
from tagbridge_models.taggers.siglip import scenes
from tagbridge_models.terms import Term

_WHOLE = 0.7
"""A box of at least this area stands for the whole picture."""


def of_phrases(
    embeddings: EmbeddingMatcher, thesaurus: Thesaurus, found: Mapping[str, Mask], rows: Rows
) -> dict[int, Box]:
    """Around the best of the texts that found each row by look and that name a thing."""
    things = [text for text in found if not _describes_whole(thesaurus, text)]
    if not things:
        return {}
    finds = np.stack([found[text][rows] for text in things], axis=1)
    rows, finds = rows[finds.any(axis=1)], finds[finds.any(axis=1)]
    places, cells = read_cells(embeddings.connection, embeddings.candidates.index, rows)
    if cells is None:
        return {}
    centred = [embeddings.texts[text].centred for text in things]
    cosines = np.stack([cells.cosines(one / np.linalg.norm(one)) for one in centred], axis=1)
    best = np.where(finds[places], cosines.max(axis=2), -np.inf).argmax(axis=1)
    chosen = cosines[np.arange(len(best)), best]
    return _parts(rows[places], map(box_around, chosen, cells.plain))


def of_example(embeddings: EmbeddingMatcher, rows: Rows) -> dict[int, Box]:
    """Around the part that is most like the first example's average cell."""
    example = embeddings.example
    if not (example and example.cells):
        return {}
    places, cells = read_cells(embeddings.connection, embeddings.candidates.index, rows)
    if cells is None:
        return {}
    look = example.cells[0].vectors().mean(axis=0) - example.cell_background
    return _parts(rows[places], map(box_around, cells.cosines(look / np.linalg.norm(look))))


def _describes_whole(thesaurus: Thesaurus, text: str) -> bool:
    return scenes.describes_whole(Term(text, synset=thesaurus.sense(text)), thesaurus.lexicon)


def _parts(rows: Rows, boxes: Iterable[Box]) -> dict[int, Box]:
    return {
        row: box
        for row, box in zip(rows.tolist(), boxes, strict=True)
        if (box[2] - box[0]) * (box[3] - box[1]) < _WHOLE
    }
