"""Tells names and numbers from words that describe a picture.

A picture cannot show who made it or what number it has, so a search by look would only add
pictures that merely resemble the right ones.
"""

from functools import cache

from tagbridge.db.text.words import UNSPACED, words
from tagbridge.search.index.text.lookup import TextLookup
from tagbridge.search.query.text_vectors import TextVector
from tagbridge_models.lexicon import STOP_WORDS, Lexicon
from tagbridge_models.taggers.siglip.vocabulary import default_vocabulary

_ARTIST = "creator.n.02"
_LONGEST_NAME = 6


def is_name(lookup: TextLookup, text: str, vector: TextVector) -> bool:
    """Whether the text is a name or a number of the catalogue, or any well-known artist."""
    if is_known_artist(lookup.lexicon, text):
        return True
    # A German catalogue has "Pferd", and that is no name.
    return vector.translation is None and is_in_catalogue(lookup, text)


def is_in_catalogue(lookup: TextLookup, text: str) -> bool:
    """Whether the text is a name or a number that some item's text holds."""
    typed, lexicon = words(text), lookup.lexicon
    if not typed:
        return False
    if all(map(_is_number, typed)):
        return lookup.count(typed) > 0
    # "Turner" is a name where an artist has it, but "church" stays a thing to see.
    if " ".join(typed) not in _visible_things() and not STOP_WORDS.issuperset(typed):
        in_creators = (lookup.count([word], lambda field: field.is_creator) for word in typed)
        if len(typed) <= _LONGEST_NAME and _is_one_creator(lookup, typed, all(in_creators)):
            return True
    if UNSPACED.search(text) or all(is_ordinary(lexicon, word) for word in typed):
        return False
    if any(is_ordinary(lexicon, word) and word not in STOP_WORDS for word in typed):
        # "Havemeyer Collection" or "photo 17" counts only as it stands.
        return len(typed) <= _LONGEST_NAME and lookup.count(typed, whole=_is_sentence(typed)) > 0
    return all(lookup.count([word]) for word in typed if word not in STOP_WORDS)


def is_known_artist(lexicon: Lexicon, text: str) -> bool:
    """Whether WordNet knows the text only as a name, and one of its bearers as an artist."""
    meanings = lexicon.meanings(" ".join(words(text)))
    return all(meaning.proper for meaning in meanings) and any(
        _ARTIST in lexicon.ancestors(meaning.sense) for meaning in meanings
    )


def is_ordinary(lexicon: Lexicon, word: str) -> bool:
    """Whether it is an English word and more than a name."""
    if _is_number(word) or (share := lexicon.noun_share(word)) is None:
        return word in STOP_WORDS
    return share < 1 or not all(meaning.proper for meaning in lexicon.meanings(word))


def _is_one_creator(lookup: TextLookup, typed: list[str], each_is_in_one: bool) -> bool:
    """Everyday words must stand together, or "green hill" would be taken for two surnames."""
    if not each_is_in_one:
        return False
    everyday = all(is_ordinary(lookup.lexicon, word) for word in typed)
    return not everyday or lookup.count(typed, lambda field: field.is_creator) > 0


def _is_sentence(typed: list[str]) -> bool:
    return not STOP_WORDS.isdisjoint(typed)


def _is_number(word: str) -> bool:
    return any(map(str.isdigit, word))


@cache
def _visible_things() -> frozenset[str]:
    return frozenset(" ".join(words(term.tag)) for term in default_vocabulary())
