"""The embeddings of a search's examples, merged into one query."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge.db.features import Embedding
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Cells
from tagbridge_models.taggers.siglip.scoring import ZeroShot

_SHARPNESS = 100.0
"""About SigLIP's own logit scale."""
_MOST_MATCHED = 3
"""Of how many examples the cells are matched."""


@dataclass(frozen=True, eq=False)
class ExampleVector:
    vector: Floats
    """The mean of the examples' vectors."""
    baselines: Floats
    subject: Floats
    """What they show, as a centred text vector: a weighted mean of their best default words.

    A photo and a painting of a horse are far apart as pictures, but both fit this.
    """
    cells: Sequence[Cells]
    background: Floats
    """The model's average picture."""
    cell_background: Floats
    """Its average cell."""


def merge(embeddings: Sequence[Embedding], zero_shot: ZeroShot) -> ExampleVector:
    vectors = np.array([embedding.vector for embedding in embeddings])
    cosines = vectors @ zero_shot.field.T
    odds = np.exp(_SHARPNESS * (cosines - cosines.max(axis=1, keepdims=True)))
    shares = (odds / odds.sum(axis=1, keepdims=True)).mean(axis=0)
    return ExampleVector(
        vectors.mean(axis=0),
        np.mean([embedding.baselines for embedding in embeddings], axis=0),
        shares @ zero_shot.field - zero_shot.centre,
        [embedding.cells for embedding in embeddings if embedding.cells][:_MOST_MATCHED],
        zero_shot.background,
        zero_shot.cell_background,
    )
