"""From the text of `q` to phrases, terms and exclusions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, pairwise

from tagbridge.db.text.passages import FILE_NAME, ID
from tagbridge.db.text.words import UNSPACED, words
from tagbridge.search.index.text.lookup import MOST_WORDS, TextLookup
from tagbridge.search.query import names
from tagbridge.search.query.negation import NEGATIONS, Negations
from tagbridge_models.lexicon import STOP_WORDS, Lexicon

MAX_TERMS = 32

_PIECES = re.compile(
    r"""(?P<minus>(?<![^\s,])-)?["“„«「](?P<quoted>[^"“”»」]*)["“”»」]
    | (?P<comma>,(?![0-9]{3}\b)|(?<![0-9]),|[，、])
    | (?P<word>(?:[^\s,，、"“”„«»「」]|(?<=[0-9]),(?=[0-9]{3}\b))+)""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"(?:[^\W\d_]{1,4}[-./ ]?)?\d+(?:[-./_ ]\d+)+[^\W\d_]?")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[-./_ ](?=\d)")
_LONGEST_TAG = 8
_MOST_EMBEDDED = 6
_LONGEST_LISTED = 4
_PUNCTUATION = ".;:!?()[]'"


@dataclass(frozen=True)
class Term:
    """A word or compound that is compared with tags and looked up in text."""

    text: str
    quoted: bool = False

    @cached_property
    def runs(self) -> list[tuple[str, ...]]:
        """A text must hold each run, with its words in order.

        A quoted term is one run, and so is "close-up". Chinese and the like give each pair of
        characters.
        """
        if self.quoted:
            return [tuple(words(self.text))]
        runs: list[tuple[str, ...]] = []
        for piece in self.text.split():
            for unspaced, group in groupby(words(piece), lambda word: bool(UNSPACED.match(word))):
                run = tuple(group)
                runs += pairwise(run) if unspaced and len(run) > 1 else [run]
        return list(dict.fromkeys(runs))[:MOST_WORDS]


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
    text: str = ""
    """All that is asked for, without the exclusions."""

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


def parse(
    q: str, lexicon: Lexicon, is_tag: Callable[[str], bool], lookup: TextLookup | None = None
) -> Parsed:
    """A tag of the collection is one term, whatever signs or stop words it holds.

    With `lookup`, so are a file's name and an artist's, and "no" in a title excludes nothing.
    """
    q = " ".join(q.split())
    if whole := (q if q and is_tag(q) else lookup and _as_catalogued(q, lookup)):
        return Parsed((Phrase(whole, (Term(whole),)),), text=whole)

    def is_title(text: str, whole: bool = True) -> bool:
        return bool(lookup and lookup.count(words(text), lambda field: field.is_title, whole=whole))

    def is_one_term(text: str) -> bool:
        return is_tag(text) or _is_code(text, lookup)

    negates = not NEGATIONS.isdisjoint(words(q)) and not is_title(q)
    negations = Negations(lexicon, is_tag, is_title, partial(is_title, whole=False))
    found, excluded = _split(q, negations if negates else None)
    room, dropped = MAX_TERMS, max(len(excluded) - MAX_TERMS, 0)
    phrases = []
    for text, quoted in dict.fromkeys(found):
        if quoted or (lookup and " " in text and names.is_creator(lookup, text)):
            terms = [Term(text, quoted)]
        else:
            terms = _terms(text, lexicon, is_one_term)
        phrases.append(Phrase(text, tuple(terms[:room])))
        dropped += len(terms[room:])
        room -= len(terms[:room])
    asked = " ".join(text for text, _ in found)
    return Parsed(tuple(phrases), tuple(excluded[:MAX_TERMS]), dropped, asked)


def plain_words(q: str) -> Iterator[re.Match[str]]:
    """The words that are neither quoted nor marked with a minus."""
    return (piece for piece in _PIECES.finditer(q) if piece["word"] and piece["word"][0] != "-")


def _split(q: str, negations: Negations | None) -> tuple[list[tuple[str, bool]], list[str]]:
    """The phrases, each with whether it was quoted, and the exclusions."""
    phrases: list[tuple[str, bool]] = []
    excluded: list[str] = []
    plain: list[str] = []
    for piece in _PIECES.finditer(f"{q},"):
        word, quoted = piece["word"], (piece["quoted"] or "").strip()
        if word and word.startswith("-"):
            excluded.append(word.lstrip("-"))
        elif word:
            plain.append(word)
        elif piece["minus"]:
            excluded.append(quoted)
        elif quoted and negations and plain and plain[-1].lower() in NEGATIONS:
            plain.pop()
            excluded.append(quoted)
        else:
            kept, negated = negations.split(plain) if negations else (plain, [])
            phrases += [(" ".join(kept), False), (quoted, True)]
            excluded += negated
            plain = []
    return [phrase for phrase in phrases if phrase[0]], list(dict.fromkeys(filter(None, excluded)))


def _as_catalogued(q: str, lookup: TextLookup) -> str | None:
    """A number with the signs that the catalogue puts in it, such as "17.190.5" for "17/190/5"."""
    if not _NUMBER.fullmatch(q):
        return None
    forms = (_BETWEEN_DIGITS.sub(sign, q) for sign in (r"\g<0>", ".", "-"))
    found = next((form for form in forms if lookup.count(words(form), whole=True)), None)
    return found if found != q else None


def _is_code(text: str, lookup: TextLookup | None) -> bool:
    """Whether it is a number such as "IMG_0042" or "1967/12a", or part of an id or a file name."""
    if " " in text or text != text.strip(_PUNCTUATION) or UNSPACED.search(text):
        return False
    if len(parts := words(text)) < 2:
        return False
    has_digit = any(map(str.isdigit, text))
    return has_digit or bool(lookup and lookup.count(parts, lambda field: field in (ID, FILE_NAME)))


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
