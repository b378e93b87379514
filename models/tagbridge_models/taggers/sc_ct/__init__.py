"""`sc-ct`: the structure-composition and colour-texture tagger of Datta et al. (2006)."""

from tagbridge_models.taggers.sc_ct.training import (
    PAPER,
    Params,
    ScCtTagger,
    check,
    load,
    train,
    train_orders,
)

__all__ = ["PAPER", "Params", "ScCtTagger", "check", "load", "train", "train_orders"]
