"""Prefers plain words of the default vocabulary ("boat") to rare ones ("sampan")."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.files import SHIPPED
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.siglip.scoring import ZeroShot
from tagbridge_models.taggers.siglip.vocabulary import default_vocabulary

COUNTS_PATH = SHIPPED / "plainness.npy"
"""Holds `count`, which takes half a second to compute."""
FEATURES = ("uses", "kinds", "intercept")
_MOST_USES, _MOST_KINDS = 50, 20
_SHORTLIST = 16
_FADE = 2.0


def count(lexicon: Lexicon) -> NDArray[np.uint8]:
    """For each default word: its uses in WordNet, and how many other words are kinds of it."""
    terms = default_vocabulary()
    kinds = Counter(above for term in terms for above in lexicon.ancestors(term.synset or ""))
    rows = []
    for term in terms:
        uses = sum(m.uses for m in lexicon.meanings(term.tag) if m.sense == term.synset)
        below = kinds[term.synset or ""] if term.synset in lexicon.senses(term.tag) else 0
        rows.append((min(uses, _MOST_USES), min(below, _MOST_KINDS)))
    return np.array(rows, np.uint8)


def features() -> Doubles:
    """Of shape (default words, FEATURES)."""
    counts = np.load(COUNTS_PATH).astype(np.float64)
    return np.column_stack([np.log1p(counts), np.ones(len(counts))])


def prior(zero_shot: ZeroShot) -> Floats:
    """What each default word gains or loses, in log-odds."""
    weights = [zero_shot.constants["plainness"][name] for name in FEATURES]
    return np.asarray(features() @ weights, np.float32)


def part(logits: Floats, plainness: Floats) -> Floats:
    """The `prior` as it applies to one picture.

    It was fitted among the best few words of each picture, so a gain fades out below them.
    Otherwise "person" would reach every picture.
    """
    edge = np.partition(logits, -_SHORTLIST)[-_SHORTLIST]
    least = plainness.min()
    return np.asarray(least + (plainness - least) * np.exp(_FADE * np.minimum(logits - edge, 0)))
