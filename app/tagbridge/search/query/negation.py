"""Reads "without", "no" and "not" as exclusions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from tagbridge_models.lexicon import STOP_WORDS, Lexicon

NEGATIONS = frozenset({"without", "no", "not"})

_JOINING = frozenset({"and", "or", "nor"})
_LONGEST_TAG, _LONGEST_TITLE = 5, 12
_LONGEST_EXCLUDED = 4
_PUNCTUATION = ".;:!?()[]"


@dataclass(frozen=True)
class Negations:
    lexicon: Lexicon
    is_tag: Callable[[str], bool]
    is_title: Callable[[str], bool]
    is_in_title: Callable[[str], bool]

    def split(self, words: Sequence[str]) -> tuple[list[str], list[str]]:
        """The words that are asked for, and the things that are excluded."""
        kept: list[str] = []
        excluded: list[str] = []
        at = 0
        while at < len(words):
            things, end = self._excluded_after(words, at) if self._negates(words, at) else ([], at)
            excluded += things
            if things:
                # "but" and "with" in "dogs but no cats" and "with no people" join nothing any more.
                while kept and kept[-1].lower() in STOP_WORDS:
                    kept.pop()
                at = end
            else:
                kept.append(words[at])
                at += 1
        return kept, excluded

    def _negates(self, words: Sequence[str], at: int) -> bool:
        if words[at].lower().lstrip("(") not in NEGATIONS or at + 1 == len(words):
            return False
        if words[at].lower() == "no" and words[at + 1][0].isdigit():
            return False  # "Symphony no 5"
        if any(self.is_tag(run.strip(_PUNCTUATION)) for run in _around(words, at, _LONGEST_TAG)):
            return False
        titles = chain([" ".join(words)], _around(words, at, _LONGEST_TITLE))
        return not (
            self.is_in_title(" ".join(words[at : at + 2])) and any(map(self.is_title, titles))
        )

    def _excluded_after(self, words: Sequence[str], at: int) -> tuple[list[str], int]:
        """What the word at `at` excludes, as in "without a dog or a cat", and where that ends."""
        things: list[str] = []
        end = at
        while not things or (end < len(words) and words[end].lower() in _JOINING):
            rest = [word.strip(_PUNCTUATION) for word in words[end + 1 : end + _LONGEST_TITLE]]
            start = next((n for n, word in enumerate(rest) if _is_telling(word)), None)
            # "without people and with dogs" asks for the dogs.
            if start is None or (things and {"with", *NEGATIONS} & set(rest[:start])):
                break
            size = self._size(rest[start : start + _LONGEST_EXCLUDED])
            things.append(" ".join(rest[start : start + size]))
            end += 1 + start + size
        return things, end

    def _size(self, words: Sequence[str]) -> int:
        """How many of the words make one thing: a noun with its adjectives, a tag or a name."""
        run = next((n for n, word in enumerate(words) if not _is_telling(word)), len(words))
        if run <= 1:
            return 1
        lexicon = self.lexicon
        for size in range(run, 1, -1):
            if self.is_tag(text := " ".join(words[:size])) or lexicon.senses(text):
                return size
        first, second = lexicon.noun_share(words[0]), lexicon.noun_share(words[1])
        is_name = all(word[0].isupper() for word in words[:2]) or (first, second) == (None, None)
        is_colour = any(meaning.colour for meaning in lexicon.meanings(words[0]))
        if is_name or is_colour or (first is not None and first < 0.5):
            return 1 + self._size(words[1:run])
        return 1


def _is_telling(word: str) -> bool:
    return bool(word) and word.lower() not in STOP_WORDS


def _around(words: Sequence[str], at: int, longest: int) -> Iterator[str]:
    """Each run of words that holds the one at `at` and the next."""
    for start in range(max(at + 2 - longest, 0), at + 1):
        for end in range(at + 2, min(start + longest, len(words)) + 1):
            yield " ".join(words[start:end])
