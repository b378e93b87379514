"""Combines embedding scores with tags and text. The `visual` and `hybrid` rankers share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.index.masks import marked
from tagbridge.search.query.candidates import Candidates
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.scoring.embedding_match import EmbeddingMatcher, EmbeddingScores
from tagbridge.search.scoring.hits import Hits, mean_of
from tagbridge_models.arrays import Floats

_FORGIVEN = 0.9
"""The share of a negative score that is ignored where a person wrote the whole phrase."""


@dataclass(frozen=True, eq=False)
class Part:
    """The scores for one phrase, or for the examples. The arrays cover the whole index."""

    embedding: EmbeddingScores
    log_odds: Floats
    by_tags: Mask
    by_text: Mask
    by_look: Mask


def of_phrase(
    embeddings: EmbeddingMatcher,
    text: str,
    *,
    human: Sequence[Hits],
    rejected: Sequence[Rows],
    tagged: Sequence[Hits] = (),
    in_text: Sequence[Hits] = (),
) -> Part:
    """`human`, `rejected`, `tagged` and `in_text` have one entry for each term of the phrase."""
    candidates, weights = embeddings.candidates, embeddings.constants.blend
    embedding = embeddings.of_text(text)
    log_odds = embedding.log_odds
    found = [hits.rows for hits in (*human, *tagged, *in_text) if len(hits.rows)]
    rows = marked(candidates.mask_of(found)) if found else np.empty(0, np.intp)
    people, anyone, written = (mean_of(hits, rows) for hits in (human, tagged, in_text))
    covered = mean_of([Hits.certain(hits.rows) for hits in in_text], rows)
    # Squared, so that one word of a sentence counts for little.
    confirmed = np.maximum(people, covered) ** 2
    log_odds[rows] -= _FORGIVEN * confirmed * np.minimum(log_odds[rows], 0)
    log_odds[rows] += weights.human * people**2 + weights.machine * anyone
    log_odds[rows] += weights.text * written * covered
    by_look, refused = embedding.matches, reduce(np.union1d, rejected, rows[:0])
    if len(refused):
        log_odds[refused] -= weights.rejected
        by_look = by_look & ~candidates.mask_of([refused])
    by_people, by_text = (candidates.mask_of(hits.rows for hits in of) for of in (human, in_text))
    return Part(embedding, log_odds, by_people, by_text, by_look)


def of_examples(embeddings: EmbeddingMatcher) -> Part:
    """By look alone."""
    scores = embeddings.of_examples()
    nothing = np.zeros(len(scores.matches), np.bool_)
    return Part(scores, scores.log_odds, nothing, nothing, scores.matches)


def ranking(
    candidates: Candidates, query: Query, phrases: Sequence[Part], examples: Sequence[Part]
) -> Ranking:
    """Given both phrases and examples, the phrases decide what matches, and both the order."""
    masks = ((part.by_tags, part.by_text, part.by_look) for part in phrases or examples)
    by_tags, by_text, by_look = (reduce(np.logical_or, each) for each in zip(*masks, strict=True))
    parts, unscored = (*phrases, *examples), None
    if query.cutoff:
        rows = marked(by_tags | by_text | by_look)
    else:
        rows, unscored = _contenders(candidates, parts, by_text, query.depth)

    def of_rows(part: Part) -> Floats:
        return part.log_odds if len(rows) == len(part.log_odds) else part.log_odds[rows]

    # Summed, this is minus the log of the chance that no phrase matches. So images that show
    # every phrase come first, and then those that show any.
    scores = [np.logaddexp(0, of_rows(p)) if len(phrases) > 1 else of_rows(p) for p in phrases]
    scores += map(of_rows, examples)
    warnings = [one for p in parts for one in p.embedding.warnings(with_cutoff=query.cutoff)]
    total, by_phrase = sum(scores[1:], scores[0]), [part.by_look for part in phrases]
    return Ranking(rows, total, None, by_text, by_look, warnings, by_phrase, unscored)


def _contenders(
    candidates: Candidates, parts: Sequence[Part], by_text: Mask, depth: int | None
) -> tuple[Rows, Mask | None]:
    """The rows to score without the cut-off, and those that cannot be among the first `depth`.

    In a large collection most rows were not compared, and have the floor as their only score.
    """
    if depth and not all(part.embedding.is_complete for part in parts):
        above = reduce(np.logical_or, (part.log_odds > part.embedding.floor for part in parts))
        above |= by_text
        above &= candidates.allowed
        rows = marked(above)
        sure = np.all([part.log_odds[rows] > part.embedding.floor for part in parts], axis=0)
        if np.count_nonzero(sure) >= depth:
            return rows, candidates.besides(rows)
    return marked(candidates.allowed), None
