"""From the text of `q` to phrases, terms and exclusions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tagbridge.db.tokens import UNSPACED
from tagbridge_models.lexicon import STOP_WORDS, Lexicon

MAX_TERMS = 32

_PIECES = re.compile(
    r"""(?P<minus>(?<![^\s,])-)?["“„«「](?P<quoted>[^"“”»」]*)["“”»」]
    | (?P<comma>,(?![0-9]{3}\b)|(?<![0-9]),|[，、])
    | (?P<word>(?:[^\s,，、"“”„«»「」]|(?<=[0-9]),(?=[0-9]{3}\b))+)""",
    re.VERBOSE,
)
_LONGEST_TAG = 8
_MOST_EMBEDDED = 6
_LONGEST_LISTED = 4
_PUNCTUATION = ".;:!?()[]'"


@dataclass(frozen=True)
class Term:
    """A word or compound that is compared with tags and looked up in text."""

    text: str
    quoted: bool = False


@dataclass(frozen=True)
class Phrase:
    """A part of the query between commas or inside quotes."""

    text: str
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Parsed:
    phrases: tuple[Phrase, ...] = ()
    excluded: tuple[str, ...] = ()
    dropped: int = 0
    """How many terms lay beyond `MAX_TERMS`."""

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(term for phrase in self.phrases for term in phrase.terms))

    @property
    def embedded_phrases(self) -> list[Phrase]:
        """Each phrase of a list, such as "red car, blue sky". A sentence with commas is one."""
        short = all(len(phrase.text.split()) <= _LONGEST_LISTED for phrase in self.phrases)
        if short and len(self.phrases) <= _MOST_EMBEDDED:
            return list(self.phrases)
        return [Phrase(", ".join(phrase.text for phrase in self.phrases), tuple(self.terms))]

    @property
    def embedded_texts(self) -> list[str]:
        """Every text whose embedding the search needs."""
        return [*(phrase.text for phrase in self.embedded_phrases), *self.excluded[:_MOST_EMBEDDED]]


def parse(q: str, lexicon: Lexicon, is_tag: Callable[[str], bool]) -> Parsed:
    """A tag of the collection is one term, whatever signs or stop words it holds."""
    q = " ".join(q.split())
    if q and is_tag(q):
        return Parsed((Phrase(q, (Term(q),)),))
    found, excluded = _split(q)
    room, dropped = MAX_TERMS, max(len(excluded) - MAX_TERMS, 0)
    phrases = []
    for text, quoted in dict.fromkeys(found):
        terms = [Term(text, quoted=True)] if quoted else _terms(text, lexicon, is_tag)
        phrases.append(Phrase(text, tuple(terms[:room])))
        dropped += len(terms[room:])
        room -= len(terms[:room])
    return Parsed(tuple(phrases), tuple(excluded[:MAX_TERMS]), dropped)


def _split(q: str) -> tuple[list[tuple[str, bool]], list[str]]:
    """The phrases, each with whether it was quoted, and the exclusions."""
    phrases: list[tuple[str, bool]] = []
    excluded: list[str] = []
    words: list[str] = []
    for piece in _PIECES.finditer(f"{q},"):
        word, quoted = piece["word"], (piece["quoted"] or "").strip()
        if word and word.startswith("-"):
            excluded.append(word.lstrip("-"))
        elif word:
            words.append(word)
        elif piece["minus"]:
            excluded.append(quoted)
        else:
            phrases += [(" ".join(words), False), (quoted, True)]
            words = []
    return [phrase for phrase in phrases if phrase[0]], list(dict.fromkeys(filter(None, excluded)))


def _terms(text: str, lexicon: Lexicon, is_tag: Callable[[str], bool]) -> list[Term]:
    found: list[str] = []
    for run, known in _runs(text.split(), " ", is_tag):
        for word in [run] if known else lexicon.phrases(run):
            if not known and UNSPACED.search(word):
                found += (part for part, _ in _runs(_letters(word), "", is_tag))
            else:
                found.append(word)
    telling = [word for word in found if word not in STOP_WORDS or is_tag(word)]
    by_key = {lexicon.key(word): word for word in telling or found or [text]}
    return [Term(word) for word in by_key.values()]


def _letters(word: str) -> list[str]:
    """Each letter of an unspaced script, and each run of other letters."""
    parts = UNSPACED.split(word)
    return [unit for at, part in enumerate(parts) for unit in (part if at % 2 else [part]) if unit]


def _runs(units: list[str], glue: str, is_tag: Callable[[str], bool]) -> Iterator[tuple[str, bool]]:
    """The text cut into the longest tags in it, and what lies between them.

    A plain single word is left to the lexicon, which may find it in a compound.
    """
    between: list[str] = []
    start = 0
    while start < len(units):
        for end in range(min(start + _LONGEST_TAG, len(units)), start, -1):
            text = glue.join(units[start:end])
            bare = text.strip(_PUNCTUATION)
            plain = glue and end == start + 1 and bare.isalnum()
            tag = None if plain else next((t for t in (text, bare) if t and is_tag(t)), None)
            if tag:
                if between:
                    yield glue.join(between), False
                yield tag, True
                between, start = [], end
                break
        else:
            between.append(units[start])
            start += 1
    if between:
        yield glue.join(between), False
