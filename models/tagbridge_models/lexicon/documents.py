"""Chooses the nouns of a document that become its machine tags."""

import math
import re
from collections import Counter
from itertools import pairwise

from tagbridge_models.lexicon.english import FILLERS, LONGEST_NOUN, STOP_WORDS
from tagbridge_models.lexicon.lexicon import Lexicon

_LEAST_NOUN_SHARE = 0.15
_FOREIGN_WEIGHT = 1.5
"""For a word outside WordNet. It lies between those of concrete and abstract nouns."""
_YEAR = re.compile(r"[12]\d{3}")


def telling_nouns(lexicon: Lexicon, text: str, limit: int) -> list[str]:
    """The keys of the nouns that say most about what a text shows, best first."""
    counts: Counter[str] = Counter()
    phrases = Counter(
        phrase
        for phrase, following in pairwise([*lexicon.phrases(text), ""])
        if following != "of" or phrase.removesuffix("s") not in FILLERS
    )
    for phrase, count in phrases.items():
        if _may_be_noun(lexicon, phrase):
            counts[lexicon.key(phrase)] += count
    scores = {word: (1 + math.log(n)) * _weight(lexicon, word) for word, n in counts.items()}
    return sorted(scores, key=lambda word: -scores[word])[:limit]


def _may_be_noun(lexicon: Lexicon, word: str) -> bool:
    shortest = 2 if word.isascii() else 1
    if word in STOP_WORDS or not shortest <= len(word) <= LONGEST_NOUN:
        return False
    if not any(map(str.isalpha, word)):
        return bool(_YEAR.fullmatch(word))
    share = lexicon.noun_share(word)
    if share is None:
        return "'" not in word
    # Animals and plants always count: in a text about pictures, "bear" is seldom a verb.
    return share >= _LEAST_NOUN_SHARE or any(first.living for first in lexicon.meanings(word)[:1])


def _weight(lexicon: Lexicon, word: str) -> float:
    """High for things that can be pictured, and lower for the commonest nouns of any prose."""
    meanings = lexicon.meanings(word)
    if not meanings:
        return _FOREIGN_WEIGHT
    uses = sum(meaning.uses for meaning in meanings)
    seen = sum((meaning.uses + 1) * meaning.picturability for meaning in meanings)
    return (1 + seen / (uses + len(meanings))) / (1 + 0.1 * math.log1p(uses))
