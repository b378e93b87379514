"""Facts about English spelling that WordNet does not record."""

import re
import unicodedata

LONGEST_NOUN = 100
"""In characters. Anything longer is a sentence, or no word at all."""

_STOP_WORDS = """
    a about above across after again against all along also am among an and another any are around
    as at be because been before behind being below beneath beside between both but by can could
    did do does doing down during each either else ever every few for from had has have having he
    her here hers herself him himself his how i if in inside into is it its itself just least less
    let many may me might more most much must my myself near neither next no nor not now of off on
    once one ones only onto or other others our ours out outside over own per same shall she should
    since so some such than that the their theirs them themselves then there these they this those
    though through thus to too toward towards two under until up upon us very via was we were what
    when where whether which while who whom whose why will with within without would yet you your
    yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_FILLERS = "bunch couple front group kind lot middle number pair part piece side sort top type"
FILLERS = frozenset(_FILLERS.split())
"""Nouns that carry no meaning before "of", as in "in front of" and "a number of"."""

_NOT_PLURALS = """
    aids arms bellows blinds blues boxers braces briefs checkers cola crying customs darts draughts
    fatigues glasses goods greens grounds ischia lei manners marches minutes quarters roma savings
    scales shades shorts spectacles spirits stamina stocks taps tights tours trivia vela woods works
"""
NOT_PLURALS = frozenset(_NOT_PLURALS.split())
"""Words that look like plurals but, as tags, have their own meaning: "arms" are weapons."""

_PLURAL_ENDINGS = (
    ("s", ""),
    *((f"{stem}es", stem) for stem in ("s", "x", "z", "ch", "sh", "o")),
    ("ies", "y"),
    ("men", "man"),
)
_OTHER_ENDINGS = re.compile(r"(?:s|es|ed|ing|er|est)$")
_TYPOGRAPHY = str.maketrans(
    {"_": " ", "’": "'", "‐": "-", "\N{SOFT HYPHEN}": "", "\u200b": "", "\ufeff": ""}
)


def normalise(text: str) -> str:
    """The text without differences of case, Unicode form, spacing or typography."""
    if text.isascii():
        return " ".join(text.lower().replace("_", " ").split())
    folded = unicodedata.normalize("NFKC", text).casefold().translate(_TYPOGRAPHY)
    return " ".join(unicodedata.normalize("NFKC", folded).split())


def regular_singulars(word: str) -> list[str]:
    """What the word would be if it were a regular plural."""
    if word.endswith("ss"):
        return []
    stems = [word.removesuffix(old) + new for old, new in _PLURAL_ENDINGS if word.endswith(old)]
    # A two-letter singular must be an abbreviation: "tvs" is a plural, and "los" is not.
    return [stem for stem in stems if len(stem) > 2 or re.fullmatch("[^aeiouy]{2}", stem)]


def regular_plurals(word: str) -> list[str]:
    """What the word's plural would be if it were regular."""
    return [word.removesuffix(old) + new for new, old in _PLURAL_ENDINGS if word.endswith(old)]


def regular_stems(word: str) -> list[str]:
    """What the word would be if it were a regular form of a verb or an adjective."""
    stem = _OTHER_ENDINGS.sub("", word)
    return [] if stem == word else [stem, f"{stem}e", re.sub("i$", "y", stem)]


def split_words(text: str) -> list[str]:
    """The words of a text in any script. "f-16", "o'clock" and "3.5" are one word each."""
    text = normalise(text)
    # `\w` would cut the words of Indic scripts and Thai at each vowel sign.
    classes = "".join(
        "w" if unicodedata.category(letter)[0] in "LNM" else letter for letter in text
    )
    words = re.finditer(r"w+(?:[-'.&]w+)*", classes)
    return [text[word.start() : word.end()].removesuffix("'s") for word in words]
