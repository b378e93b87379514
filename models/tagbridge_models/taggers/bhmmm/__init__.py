"""`bhmmm`: the hierarchical mixture tagger of Shi et al. (2006)."""

from tagbridge_models.taggers.bhmmm.training import (
    PAPER,
    BhmmmTagger,
    Params,
    WordModel,
    check,
    fit_words,
    learn_blobs,
    load,
    train,
)

__all__ = [
    "PAPER",
    "BhmmmTagger",
    "Params",
    "WordModel",
    "check",
    "fit_words",
    "learn_blobs",
    "load",
    "train",
]
