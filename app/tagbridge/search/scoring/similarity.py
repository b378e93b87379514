"""What embeddings say: how well each item fits a text or the examples, and whether it matches.

The constants were chosen for SigLIP 2 on corel5k's training split. docs/search.md explains them.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagbridge.search.index.baselines import BASELINE_RANK, level
from tagbridge.search.index.columns import Mask
from tagbridge.search.index.nearest import Neighbours
from tagbridge.search.index.snapshot import EMBEDDED
from tagbridge.search.query.model import Query
from tagbridge.search.query.parsing import Parsed
from tagbridge.search.scoring import cutoff
from tagbridge_models.arrays import Floats

DEPTH = 20_000
"""How many neighbours are compared by look, at least."""
_MOST_PHRASES = 6
_LONGEST_LISTED = 4

# A change of cosine that makes a match about e times as likely.
_TEXT_SPREAD, _IMAGE_SPREAD = 0.012, 0.05
_SHARE_OF_PEAK, _HIGHEST_BAR = 0.45, 0.045
_CLOSE_IMAGES, _CLOSE_SHARE = (0.6, 0.72), 0.2


@dataclass(frozen=True, eq=False)
class Look:
    """Both cover the whole index. Rows that were not reached share the lowest fit."""

    fit: Floats
    """Roughly the log-odds of a match."""
    matches: Mask
    present: bool
    """Whether the collection shows the thing at all. If not, nothing matches."""


def texts(words: Parsed) -> list[str]:
    """All that `of_text` and `showing` may be asked about."""
    return [*phrase_texts(words), *words.excluded[:_MOST_PHRASES]]


def phrase_texts(words: Parsed) -> list[str]:
    """Each phrase, unless the commas are more likely a sentence's than a list's."""
    phrases = [phrase.text for phrase in words.phrases]
    short = all(len(text.split()) <= _LONGEST_LISTED for text in phrases)
    return phrases if short and len(phrases) <= _MOST_PHRASES else [", ".join(phrases)]


def of_text(query: Query, text: str, depth: int = DEPTH) -> Look:
    """On each item the text competes with the default vocabulary, whose levels are stored."""
    found, everywhere = _reach(query, query.text_vectors[text].vector, depth)
    levels = query.index.levels.values.take(everywhere.rows, axis=0)
    margins: Floats = everywhere.similarities - level(levels, BASELINE_RANK)
    bar = min(_SHARE_OF_PEAK * max(cutoff.peak(margins), 0), _HIGHEST_BAR)
    fit = (margins[: len(found.rows)] - bar) / np.float32(_TEXT_SPREAD)
    return _look(query, found, fit, present=_is_present(query, text, everywhere, levels))


def of_examples(query: Query) -> Look:
    embeddings = [example.embedding for example in query.examples if example.embedding]
    mean = np.mean([embedding.vector for embedding in embeddings], axis=0)
    length = np.linalg.norm(mean)
    found, everywhere = _reach(query, mean / length, DEPTH)
    cosines = found.similarities * length  # The mean of those with each example.
    if query.wants_documents:
        bar = np.mean([level(embedding.levels, 100) for embedding in embeddings])
        fit = (cosines - bar) / _TEXT_SPREAD
    else:
        # Scans of one archive all resemble each other more than photos from anywhere do.
        usual = np.quantile(np.append(everywhere.similarities * length, 0), 1 - _CLOSE_SHARE)
        fit = (cosines - np.float32(np.clip(usual, *_CLOSE_IMAGES))) / _IMAGE_SPREAD
    return _look(query, found, fit, present=True)


def showing(query: Query, text: str, among: Mask) -> Mask:
    """The rows that a search for the text would find by look."""
    if text not in query.text_vectors:
        return np.zeros_like(among)
    return of_text(replace(query, allowed=among, cutoff=True), text, len(among)).matches


def _reach(query: Query, vector: Floats, depth: int) -> tuple[Neighbours, Neighbours]:
    """The neighbours among the allowed rows, and those followed by the ones among the rest.

    Cut-offs are set from the second, so that a filter only ever removes results.
    """
    embedded = query.index.flagged(query.kind | EMBEDDED)
    found = _nearest(query, vector, embedded & query.allowed, depth)
    others = _nearest(query, vector, embedded & ~query.allowed, DEPTH)
    rows = np.concatenate([found.rows, others.rows])
    return found, Neighbours(rows, np.concatenate([found.similarities, others.similarities]))


def _nearest(query: Query, vector: Floats, allowed: Mask, depth: int) -> Neighbours:
    count = int(np.count_nonzero(allowed))
    if not count:
        return Neighbours(np.empty(0, np.intp), np.empty(0, np.float32))
    return query.vectors.nearest(query.connection, query.index, vector, allowed, min(depth, count))


def _is_present(query: Query, text: str, found: Neighbours, levels: NDArray[np.float16]) -> bool:
    if not len(found.rows):
        return False
    if query.wants_documents:
        return True  # Cosines between texts are on another scale.
    expansion = query.expansion
    own = expansion.is_tag(text) or expansion.thesaurus.term(text) is not None
    signs = cutoff.signs(
        found.similarities,
        levels,
        query.text_vectors[text],
        unknown=not own and cutoff.is_unknown(text, expansion.thesaurus.lexicon),
    )
    return cutoff.is_present(signs, query.population)


def _look(query: Query, found: Neighbours, fit: Floats, *, present: bool) -> Look:
    matches = (fit >= 0) & present
    reachable = np.count_nonzero(query.allowed & query.index.flagged(EMBEDDED))
    if len(found.rows) < reachable and (not query.cutoff or matches.sum() > len(matches) / 10):
        query.warnings.append(
            f"Only the {len(found.rows):,} closest items were compared by look, so more may "
            "match. Narrow the search with a tag or a filter."
        )
    every = np.full(len(query.allowed), fit.min(initial=0) - 1, np.float32)
    every[found.rows] = fit
    return Look(every, query.index.mask(found.rows[matches]), present)
