"""Where an item's text holds the query's terms, and what stands around them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tagbridge.db.items import Item
from tagbridge.db.text.passages import TAGS, Field, metadata_passages, passages
from tagbridge.db.text.words import Located, located, without_urls, words
from tagbridge.search.index.text.lookup import TextLookup
from tagbridge.search.index.text.segment import Pattern
from tagbridge.search.query.parsing import Parsed, Term
from tagbridge.search.scoring.text_match import field_weight
from tagbridge_models.lexicon.folding import fold

_LENGTH = 160
"""Of an excerpt, in characters, unless the matched words alone are longer."""
_BLOCK, _OVERLAP = 4_000, 1_000
"""A long text is read in blocks, and only those that may hold a term are split into words."""
_SPACE = re.compile(r"\s")


class Excerpt(NamedTuple):
    term: str
    field: str
    matched: str
    text: str


class Excerpts:
    def __init__(self, lookup: TextLookup, query: Parsed) -> None:
        self._known: dict[str, dict[Pattern, tuple[int, int]]] = {}
        """Results share many of their values."""
        self._patterns = {term: [lookup.pattern(run) for run in term.runs] for term in query.terms}
        every = [pattern for patterns in self._patterns.values() for pattern in patterns]
        self._fields = {TAGS}.union(*map(lookup.fields, every))
        """The index tells where to look, which spares reading most of a record."""
        self._keys = {field.name for field in self._fields if field.is_metadata}
        self._only_metadata = all(field.is_metadata for field in self._fields - {TAGS})
        # It counts as one more find, so that "van Gogh" is shown and not "Gogh, Vincent van".
        every.append(lookup.pattern(words(query.text)))
        self._stems = {
            pattern: [_stems(forms) for forms in pattern] for pattern in every if pattern
        }

    def passages_of(self, item: Item) -> Iterator[tuple[Field, str]]:
        """Those that may hold a term, and few others."""
        if self._only_metadata:
            return metadata_passages(item, self._keys.__contains__)
        return passages(item)

    def of(self, texts: Iterable[tuple[Field, str]], terms: Sequence[Term]) -> list[Excerpt]:
        """One for each of the terms that is found, from the passage that best fits the query."""
        found = []
        for field, text in texts:
            if field in self._fields:
                if (spans := self._known.get(text)) is None:
                    spans = self._known[text] = self._spans(text)
                if spans:
                    found.append((field, text, spans))
        if len(found) > 1:
            found.sort(key=lambda one: (-len(one[2]), -field_weight(one[0]), _unmatched(*one[1:])))
        excerpts = []
        for term in terms:
            patterns = self._patterns[term]
            for field, text, spans in found:
                if own := [spans[one] for one in patterns if one in spans]:
                    excerpts.append(_excerpt(term, field, text, sorted(own)))
                    break
        return excerpts

    def _spans(self, text: str) -> dict[Pattern, tuple[int, int]]:
        """Where each pattern first stands."""
        spans: dict[Pattern, tuple[int, int]] = {}
        for offset, block in _blocks(text):
            holds = fold(block).replace("'", "").__contains__
            wanted = [
                pattern
                for pattern, stems in self._stems.items()
                if pattern not in spans and all(any(map(holds, one)) for one in stems)
            ]
            in_order, variants = located(without_urls(block)) if wanted else ([], [])
            for pattern in wanted:
                among = in_order + variants if len(pattern) == 1 else in_order
                if span := _first(pattern, among):
                    spans[pattern] = offset + span[0], offset + span[1]
            if len(spans) == len(self._stems):
                break
        return spans


def _stems(forms: Sequence[str]) -> Sequence[str]:
    """Strings of which a text must hold one if it has any of the forms."""
    return [form for form in forms if sum(map(form.__contains__, forms)) == 1]


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    while len(text) - start > _BLOCK + _OVERLAP:
        yield start, text[start : _next_gap(text, start + _BLOCK + _OVERLAP)]
        start = _next_gap(text, start + _BLOCK)
    yield start, text[start:]


def _next_gap(text: str, at: int) -> int:
    gap = _SPACE.search(text, at, at + _LENGTH)
    return gap.start() if gap else at


def _first(pattern: Pattern, among: Sequence[Located]) -> tuple[int, int] | None:
    first, *others = pattern
    for at in range(len(among) - len(others)):
        if among[at][0] in first and (
            not others or all(among[n][0] in forms for n, forms in enumerate(others, at + 1))
        ):
            return among[at][1], among[at + len(others)][2]
    return None


def _unmatched(text: str, spans: dict[Pattern, tuple[int, int]]) -> bool:
    """False if the terms are all of the text."""
    return (min(spans.values())[0], max(end for _, end in spans.values())) != (0, len(text))


def _excerpt(term: Term, field: Field, text: str, spans: Sequence[tuple[int, int]]) -> Excerpt:
    start, end = spans[0]
    for next_start, next_end in spans[1:]:
        if not any(map(str.isalnum, text[end:next_start])):
            end = max(end, next_end)
    matched = text[start:end]
    if len(text) <= _LENGTH:
        return Excerpt(term.text, field.name, _one_line(matched), _one_line(text))
    room = max(_LENGTH - (end - start), 0)
    left = max(min(start - room // 2, len(text) - (end - start) - room), 0)
    right = max(min(left + room + (end - start), len(text)), end)
    before, after = text[left:start], text[end:right]
    # Cut between words, where there are spaces.
    if left > 0:
        before = "…" + _SPACE.split(before, 1)[-1].lstrip()
    if right < len(text):
        after = _SPACE.split(after[::-1], 1)[-1][::-1].rstrip() + "…"
    return Excerpt(term.text, field.name, _one_line(matched), _one_line(before + matched + after))


def _one_line(text: str) -> str:
    return " ".join(text.split())
