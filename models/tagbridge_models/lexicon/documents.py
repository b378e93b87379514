"""The bag of words that stands for a text."""

import math
from collections import Counter

from tagbridge_models.lexicon.english import STOP_WORDS
from tagbridge_models.lexicon.lexicon import Lexicon

_LEAST_NOUN_SHARE = 0.15
_FOREIGN_WEIGHT = 1.5


def telling_nouns(lexicon: Lexicon, text: str, limit: int) -> list[str]:
    """The keys of the nouns that say most about what a text shows, best first."""
    counts: Counter[str] = Counter()
    for phrase, count in Counter(lexicon.phrases(text)).items():
        if _may_be_noun(lexicon, phrase):
            counts[lexicon.key(phrase)] += count
    scores = {word: (1 + math.log(n)) * _weight(lexicon, word) for word, n in counts.items()}
    return sorted(scores, key=lambda word: -scores[word])[:limit]


def _may_be_noun(lexicon: Lexicon, word: str) -> bool:
    if word in STOP_WORDS or (word.isascii() and sum(map(str.isalpha, word)) < 2 and len(word) < 3):
        return False
    share = lexicon.noun_share(word)
    return "'" not in word if share is None else share >= _LEAST_NOUN_SHARE


def _weight(lexicon: Lexicon, word: str) -> float:
    """High for things that can be pictured, and lower for the commonest nouns of any prose."""
    meanings = lexicon.meanings(word)
    if not meanings:
        return _FOREIGN_WEIGHT
    uses = sum(meaning.uses for meaning in meanings)
    seen = sum((meaning.uses + 1) * meaning.picturability for meaning in meanings)
    return (1 + seen / (uses + len(meanings))) / (1 + 0.1 * math.log1p(uses))
