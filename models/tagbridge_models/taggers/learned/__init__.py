"""`learned`: the tagger that a collection trains on its own tags and rejections."""

from tagbridge_models.taggers.learned.training import LearnedTagger, Params, check, load, train

__all__ = ["LearnedTagger", "Params", "check", "load", "train"]
