"""WordNet's nouns, the senses of tags, and the distance between words."""

from tagbridge_models.lexicon.documents import telling_nouns
from tagbridge_models.lexicon.english import STOP_WORDS
from tagbridge_models.lexicon.lexicon import Lexicon
from tagbridge_models.lexicon.senses import choose_senses
from tagbridge_models.lexicon.taxonomy import MAX_DISTANCE

__all__ = ["MAX_DISTANCE", "STOP_WORDS", "Lexicon", "choose_senses", "telling_nouns"]
