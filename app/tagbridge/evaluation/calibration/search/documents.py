"""Fitting the cut-off for documents."""

from tagbridge.evaluation.calibration.search import objectives
from tagbridge.evaluation.calibration.search.objectives import Judged
from tagbridge.evaluation.calibration.search.pictures import collections_of
from tagbridge.evaluation.calibration.search.texts import Texts, read_queries
from tagbridge.search.index.baselines import baselines_of
from tagbridge.search.index.columns import Rows
from tagbridge.search.query.constants import Features, Linear
from tagbridge.search.scoring import cutoff
from tagbridge_models.embedding import Embedder

_SIZES, _EACH = (2, 6, 18), 12
_LARGEST = 100
_REFUSED = 0.93


def fit(embedder: Embedder, texts: Texts) -> Linear:
    """Each document has a few queries that it answers without holding their words."""
    documents = read_queries("documents.csv")
    openings = [". ".join(filter(None, (one["title"], one["text"]))) for one in documents]
    vectors = embedder.embed_texts(openings)
    baselines = baselines_of(vectors, texts.zero_shot.field)
    asked = [(q, row) for row, one in enumerate(documents) for q in one["queries"].split("|")]

    def features(text: str, rows: Rows) -> Features:
        cosines = vectors[rows] @ texts[text].vector
        return cutoff.of_documents(cosines, baselines[rows], texts[text], len(rows))

    *samples, every = collections_of(len(documents), _SIZES, _EACH)
    judged = [
        Judged(features(text, every), every == row)
        for text, row in (*asked, *((text, -1) for text in texts.nonsense))
    ]
    model = objectives.for_log_odds(judged, ["margin", "nonsense"])
    absent = [[features(q, rows) for q, row in asked if row not in rows] for rows in samples]
    return objectives.refusing(model, absent, _REFUSED, _LARGEST)
