"""How `siglip` reads a collection's own words, for which no judged tags exist."""

from collections.abc import Sequence

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Progress
from tagbridge_models.taggers.siglip.scoring import ZeroShot
from tagbridge_models.taggers.siglip.vocabulary import TextEmbedder, embed_terms, prompt
from tagbridge_models.terms import Term

_NEIGHBOURS = 30
_LEAST_CROWDING = 0.27
"""Names and foreign words have few neighbours among English ones, and get no bonus for it."""
_MOST_USES = 50
_TERMS_AT_ONCE = 1024


def embed(embedder: TextEmbedder, terms: Sequence[Term], progress: Progress) -> Floats:
    """The mean direction of each term alone and in a caption."""
    captions = [Term(f"a photo of {prompt(term.tag, term.description)}.") for term in terms]
    both = embed_terms(embedder, [*terms, *captions], progress)
    return _unit(both[: len(terms)] + both[len(terms) :])


def prior(terms: Sequence[Term], vectors: Floats, zero_shot: ZeroShot, lexicon: Lexicon) -> Floats:
    """Log-odds for each term. A word with many near neighbours fires on their pictures too."""
    found, weights = features(terms, vectors, zero_shot, lexicon), zero_shot.constants["own_words"]
    return np.asarray(sum(weights[name] * values for name, values in found.items()), np.float32)


def features(
    terms: Sequence[Term], vectors: Floats, zero_shot: ZeroShot, lexicon: Lexicon
) -> dict[str, Floats]:
    field = _unit(zero_shot.field - zero_shot.centre)
    crowding = np.empty(len(terms), np.float32)
    for start in range(0, len(terms), _TERMS_AT_ONCE):
        rows = slice(start, start + _TERMS_AT_ONCE)
        cosines = _unit(vectors[rows] - zero_shot.centre) @ field.T
        crowding[rows] = np.partition(cosines, -_NEIGHBOURS)[:, -_NEIGHBOURS:].mean(axis=1)
    uses = [sum(m.uses for m in lexicon.meanings(t.tag) if m.sense == t.synset) for t in terms]
    return {
        "crowding": np.maximum(crowding, _LEAST_CROWDING),
        "uses": np.log1p(np.minimum(uses, _MOST_USES)),
        "specificity": np.linalg.norm(vectors - zero_shot.centre, axis=1),
        "intercept": np.ones(len(terms), np.float32),
    }


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))
