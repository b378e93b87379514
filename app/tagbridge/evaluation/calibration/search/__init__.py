"""Fitting the constants of search for one embedding model.

The pictures are corel5k's training split, the Met paintings and the COCO photos. The files under
`queries/` are model-written. The lists under `benchmarks/` test the result, and share no query
with them.
"""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tagbridge.evaluation.calibration.search import by_example, by_text, documents
from tagbridge.evaluation.calibration.search.pictures import Pictures
from tagbridge.evaluation.calibration.search.texts import Texts
from tagbridge.evaluation.datasets import sample
from tagbridge.evaluation.labels import read_labels
from tagbridge.search.query.constants import BlendWeights
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers import siglip

COREL_IMAGES = 1_500


def fit(
    embedder: Embedder,
    data: Path,
    *,
    corel_images: int = COREL_IMAGES,
    held_out: Collection[str] = (),
) -> dict[str, Any]:
    """The section `search` of the model's record. Its section `tags` must be fitted already.

    `data` holds the folders corel5k, met and coco. The tags of the sets in `held_out` take no part,
    so that `evaluate` can then test the constants on those sets.
    """
    lexicon = Lexicon.load()
    tagger = siglip.build(embedder, lexicon)
    labels = {name: read_labels(data / name, lexicon) for name in ("corel5k", "met", "coco")}
    labels["corel5k"] = sample([e for e in labels["corel5k"] if e.split == "train"], corel_images)
    sets = {name: Pictures.embed(labels[name], embedder, tagger, lexicon) for name in labels}
    fitted_on = {name: pictures for name, pictures in sets.items() if name not in held_out}

    texts = Texts(embedder, tagger.zero_shot, lexicon)
    words = by_text.fit(fitted_on, sets["coco"], texts)
    examples = by_example.fit(fitted_on, embedder, tagger, lexicon)
    # A title outranks any match by look, a person's tag a title, and a rejection undoes both.
    text = round(3 * words.highest_log_odds, 1)
    blend = BlendWeights(
        1.5 * text, text, words.machine, 2.5 * text, examples.shared_human, examples.shared_machine
    )
    return {
        "training_data": {name: len(pictures) for name, pictures in fitted_on.items()},
        "texts": texts.constants_as_json(),
        "by_text": asdict(words.scoring),
        "presence": asdict(words.presence),
        "by_example": asdict(examples.scoring),
        "usual_detail": examples.usual_detail,
        "documents": asdict(documents.fit(embedder, texts)),
        "blend": {name: round(weight, 2) for name, weight in asdict(blend).items()},
    }
