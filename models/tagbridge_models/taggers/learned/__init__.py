"""`learned`: the zero-shot tagger, corrected by a collection's own tags and rejections."""

from tagbridge_models.taggers.learned.tagger import LearnedTagger, load
from tagbridge_models.taggers.learned.training import Params, check, train

__all__ = ["LearnedTagger", "Params", "check", "load", "train"]
