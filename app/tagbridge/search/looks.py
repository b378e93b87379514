"""What embeddings say: how well each item fits a text or the examples, and whether it matches."""

import math
from dataclasses import dataclass

import numpy as np

from tagbridge.search.columns import Mask, Rows
from tagbridge.search.index import EMBEDDED
from tagbridge.search.levels import level
from tagbridge.search.parsing import Parsed
from tagbridge.search.query import Query
from tagbridge.search.vectors import Neighbours
from tagbridge_models.arrays import Floats

DEPTH = 20_000
"""How many neighbours are asked for at first."""
_MOST_PHRASES = 6

# Cosines between a text and images spread by about this much, and between images by this much.
_TEXT_SPREAD, _IMAGE_SPREAD = 0.012, 0.05
_RELATED_IMAGES = 0.65
_KEEP_RANK, _EXCLUDE_RANK = 100, 30


@dataclass(frozen=True, eq=False)
class Look:
    """Both cover the whole index. Rows that were not reached share the lowest fit."""

    fit: Floats
    """Roughly the log-odds of a match."""
    matches: Mask


def texts(words: Parsed) -> list[str]:
    """All that `of_text` and `showing` may be asked about."""
    return [*phrase_texts(words), *words.excluded[:_MOST_PHRASES]]


def phrase_texts(words: Parsed) -> list[str]:
    """Each phrase, unless the commas are more likely a sentence's than a list's."""
    phrases = [phrase.text for phrase in words.phrases]
    is_list = len(phrases) <= _MOST_PHRASES and all(len(text.split()) <= 4 for text in phrases)
    return phrases if is_list else [", ".join(phrases)]


def of_text(query: Query, text: str, *, known_present: bool) -> Look:
    """A text competes on each item with the default vocabulary, whose best scores are stored."""
    vector = query.text_vectors[text]
    found = _reach(query, vector, query.allowed, DEPTH)
    present = known_present or _is_present(query, vector, found)
    if present and _runs_on(query, found):
        found = _reach(query, vector, query.allowed, len(query.allowed))
        if _runs_on(query, found):
            _warn_of_depth(query, found)
    fit = (found.similarities - _baseline(query, found.rows)) / _TEXT_SPREAD
    return _look(query, found, fit, present & _stands_out(query, found, _KEEP_RANK))


def of_examples(query: Query) -> Look:
    embeddings = [example.embedding for example in query.examples if example.embedding]
    total = np.sum([embedding.vector for embedding in embeddings], axis=0)
    found = _reach(query, total / np.linalg.norm(total), query.allowed, DEPTH)
    # The mean of the cosines with each example.
    cosines = found.similarities * np.float32(np.linalg.norm(total) / len(embeddings))
    if query.wants_documents:
        bar = np.mean([level(embedding.levels, _KEEP_RANK) for embedding in embeddings])
        fit = (cosines - bar) / _TEXT_SPREAD
    else:
        fit = (cosines - _RELATED_IMAGES) / _IMAGE_SPREAD
    if _is_partial(query, found) and np.mean(fit > 0) > 0.5:
        _warn_of_depth(query, found)
    return _look(query, found, fit, fit > 0)


def showing(query: Query, text: str, among: Mask) -> Rows:
    """The rows in which what the text names is clearly visible."""
    if text not in query.text_vectors:
        return np.empty(0, np.intp)
    found = _reach(query, query.text_vectors[text], among, len(among))
    return found.rows[_stands_out(query, found, _EXCLUDE_RANK)]


def _reach(query: Query, vector: Floats, among: Mask, depth: int) -> Neighbours:
    allowed = among & query.index.flagged(EMBEDDED)
    count = int(np.count_nonzero(allowed))
    if not count:
        return Neighbours(np.empty(0, np.intp), np.empty(0, np.float32))
    return query.vectors.nearest(query.connection, query.index, vector, allowed, min(depth, count))


def _baseline(query: Query, rows: Rows) -> Floats:
    return level(query.index.levels.values[rows], 30)


def _stands_out(query: Query, found: Neighbours, rank: int) -> Mask:
    return found.similarities >= level(query.index.levels.values[found.rows], rank)


def _is_present(query: Query, vector: Floats, found: Neighbours) -> bool:
    """Decided on the whole collection, so that a filter only ever removes results."""
    if _passes_gate(query, found):
        return True
    others = query.index.flagged(query.kind) & ~query.allowed
    return _passes_gate(query, _reach(query, vector, others, DEPTH))


def _passes_gate(query: Query, found: Neighbours) -> bool:
    """The more items there are, the higher some will score by chance."""
    margins = found.similarities - level(query.index.levels.values[found.rows], 10)
    return bool(np.any(margins >= 0.003 * math.log10(max(query.population, 1) / 500)))


def _is_partial(query: Query, found: Neighbours) -> bool:
    return len(found.rows) < np.count_nonzero(query.allowed & query.index.flagged(EMBEDDED))


def _runs_on(query: Query, found: Neighbours) -> bool:
    """Whether so many of the neighbours match that more must lie beyond them."""
    return _is_partial(query, found) and np.mean(_stands_out(query, found, _KEEP_RANK)) > 0.25


def _warn_of_depth(query: Query, found: Neighbours) -> None:
    query.warnings.append(
        f"Only the {len(found.rows):,} closest items were compared by look, so more may match. "
        "Narrow the search with a tag or a filter."
    )


def _look(query: Query, found: Neighbours, fit: Floats, matches: Mask) -> Look:
    if not query.cutoff and _is_partial(query, found):
        _warn_of_depth(query, found)
    every = np.full(len(query.allowed), fit.min(initial=0) - 1, np.float32)
    every[found.rows] = fit
    return Look(every, query.index.mask(found.rows[matches]))
