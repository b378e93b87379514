"""Where in a result the query was seen."""

from collections.abc import Sequence

import numpy as np

from tagbridge.search.index.cells import read_cells
from tagbridge.search.index.columns import Rows
from tagbridge.search.query.example_vectors import ExampleVector
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher
from tagbridge_models.embedding import CellStack
from tagbridge_models.embedding.boxes import Box, box_around

_OUTLIERS = 0.1
"""This share of the example's cells may lie beyond each side of its box."""
_WHOLE = 0.7
"""A box of at least this area stands for the whole picture."""


def locate(embeddings: EmbeddingMatcher, texts: Sequence[str], rows: Rows) -> dict[int, Box]:
    """The box of each row that has one: around the best of `texts`, or else around the example."""
    places, cells = read_cells(embeddings.connection, embeddings.candidates.index, rows)
    boxes: list[Box] = []
    if cells and texts:
        centred = [embeddings.texts[text].centred for text in texts]
        cosines = np.stack([cells.cosines(one / np.linalg.norm(one)) for one in centred], axis=1)
        boxes = [
            box_around(of_row[of_row.max(axis=1).argmax()], plain)
            for of_row, plain in zip(cosines, cells.plain, strict=True)
        ]
    elif cells and embeddings.example and embeddings.example.cells:
        boxes = _around_example(cells, embeddings.example)
    return {
        row: box
        for row, box in zip(rows[places].tolist(), boxes, strict=False)
        if (box[2] - box[0]) * (box[3] - box[1]) < _WHOLE
    }


def _around_example(cells: CellStack, example: ExampleVector) -> list[Box]:
    """Around the cells that the better-matched half of the example's cells were matched with."""
    side = example.cells[0].side
    cosines, places = cells.matches(example.cells[0], example.background)
    better = np.argsort(-cosines, axis=1)[:, : cosines.shape[1] // 2]
    y, x = np.divmod(np.take_along_axis(places, better, axis=1), side)
    starts = np.quantile([x, y], _OUTLIERS, axis=2, method="nearest")
    ends = np.quantile([x, y], 1 - _OUTLIERS, axis=2, method="nearest") + 1
    edges = np.round(np.concatenate([starts, ends]).T / side, 3)
    return [(left, top, right, bottom) for left, top, right, bottom in edges.tolist()]
