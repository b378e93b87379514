"""Tells names and numbers from words that describe a picture.

A picture does not show who made it or what number it has, so a search by look would only add
pictures that resemble the right ones.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from tagbridge.db.text.words import UNSPACED, words
from tagbridge.search.index.text.lookup import TextLookup
from tagbridge.search.query.text_vectors import TextVector
from tagbridge_models.lexicon import STOP_WORDS, Lexicon
from tagbridge_models.taggers.siglip.vocabulary import default_vocabulary

SOME_ARTISTS = (
    "Ansel Adams",
    "Mary Cassatt",
    "Goya",
    "Hokusai",
    "Paul Klee",
    "Henri Matisse",
    "Berthe Morisot",
    "Jackson Pollock",
    "Diego Rivera",
    "Auguste Rodin",
    "Egon Schiele",
    "Titian",
)
"""The mean of their embeddings stands for any artist's name."""

_ARTIST = "creator.n.02"
_LONGEST_NAME = 6


def is_in_catalogue(lookup: TextLookup, text: str) -> bool:
    """Whether the text is a name or a number that some item's text holds."""
    if is_creator(lookup, text):
        return True
    typed = words(text)
    telling = [word for word in typed if word not in STOP_WORDS]
    ordinary = [word for word in telling if is_ordinary(lookup.lexicon, word)]
    if len(ordinary) == len(telling) or UNSPACED.search(text):
        return False
    if ordinary:
        # "Havemeyer Collection" counts as it stands, and "a boat in Venice" does not.
        return len(telling) == len(typed) <= _LONGEST_NAME and lookup.count(typed) > 0
    return all(lookup.count([word]) for word in telling)


def is_creator(lookup: TextLookup, text: str) -> bool:
    """Whether it stands in a field such as "artist". "Turner" may, but "church" is a thing."""
    typed = words(text)
    if not 0 < len(typed) <= _LONGEST_NAME or not STOP_WORDS.isdisjoint((typed[0], typed[-1])):
        return False
    found = lookup.count(typed, lambda field: field.is_creator)
    return found > 0 and " ".join(typed) not in _visible_things()


def is_artist(
    lexicon: Lexicon, text: str, vector: TextVector, artists: Callable[[], Sequence[TextVector]]
) -> bool:
    """Whether the text names an artist, in the collection or not.

    `artists` gives the embeddings of `SOME_ARTISTS`. A name must be closer to their mean than to
    any default word.
    """
    typed = words(text)
    if is_known_artist(lexicon, text):
        return True
    ordinary = sum(is_ordinary(lexicon, word) for word in typed)
    # One word of a name may be an everyday one, as in "Edward Hopper".
    if len(typed) > _LONGEST_NAME or ordinary > min(len(typed) - 1, 1):
        return False
    if not all(meaning.proper for meaning in lexicon.meanings(" ".join(typed))):
        return False
    mean = np.mean([one.centred / np.linalg.norm(one.centred) for one in artists()], axis=0)
    lengths = np.linalg.norm(mean) * np.linalg.norm(vector.centred)
    return bool(mean @ vector.centred > vector.nearest_word * lengths)


def is_known_artist(lexicon: Lexicon, text: str) -> bool:
    """Whether WordNet knows the text only as the name of people, and one of them as an artist."""
    meanings = lexicon.meanings(" ".join(words(text)))
    return all(meaning.proper and meaning.person for meaning in meanings) and any(
        _ARTIST in lexicon.ancestors(meaning.sense) for meaning in meanings
    )


def is_ordinary(lexicon: Lexicon, word: str) -> bool:
    """Whether it is an English word, and more than a name or a number."""
    if any(map(str.isdigit, word)) or (share := lexicon.noun_share(word)) is None:
        return word in STOP_WORDS
    return share < 1 or not all(meaning.proper for meaning in lexicon.meanings(word))


@cache
def _visible_things() -> frozenset[str]:
    return frozenset(" ".join(words(term.tag)) for term in default_vocabulary())
