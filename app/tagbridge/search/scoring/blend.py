"""Combines embedding scores with tags and text. The `visual` and `hybrid` rankers share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tagbridge.search.index.columns import Mask
from tagbridge.search.query.candidates import Candidates
from tagbridge.search.query.model import Ranking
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
    rejected: Mask,
    tagged: Sequence[Hits] = (),
    in_text: Sequence[Hits] = (),
) -> Part:
    """`human`, `tagged` and `in_text` have one entry for each term of the phrase."""
    candidates, weights = embeddings.candidates, embeddings.constants.blend
    embedding = embeddings.of_text(text)
    log_odds = embedding.log_odds
    rows = np.flatnonzero(candidates.mask_of(hits.rows for hits in (*human, *tagged, *in_text)))
    people, anyone, written = (mean_of(hits, rows) for hits in (human, tagged, in_text))
    covered = mean_of([Hits.certain(hits.rows) for hits in in_text], rows)
    # Squared, so that one word of a sentence counts for little.
    confirmed = np.maximum(people, covered) ** 2
    log_odds[rows] -= _FORGIVEN * confirmed * np.minimum(log_odds[rows], 0)
    log_odds[rows] += weights.human * people**2 + weights.machine * anyone
    log_odds[rows] += weights.text * written * covered
    log_odds[rejected] -= weights.rejected
    by_people, by_text = (candidates.mask_of(hits.rows for hits in of) for of in (human, in_text))
    return Part(embedding, log_odds, by_people, by_text, embedding.matches & ~rejected)


def of_examples(embeddings: EmbeddingMatcher) -> Part:
    """By look alone."""
    scores = embeddings.of_examples()
    nothing = np.zeros(len(scores.matches), np.bool_)
    return Part(scores, scores.log_odds, nothing, nothing, scores.matches)


def ranking(
    candidates: Candidates, phrases: Sequence[Part], examples: Sequence[Part], *, cutoff: bool
) -> Ranking:
    """Given both phrases and examples, the phrases decide what matches, and both the order."""
    masks = ((part.by_tags, part.by_text, part.by_look) for part in phrases or examples)
    by_tags, by_text, by_look = (reduce(np.logical_or, each) for each in zip(*masks, strict=True))
    rows = np.flatnonzero(by_tags | by_text | by_look if cutoff else candidates.allowed)

    def of_rows(part: Part) -> Floats:
        return part.log_odds if len(rows) == len(part.log_odds) else part.log_odds[rows]

    # Summed, this is minus the log of the chance that no phrase matches. So images that show
    # every phrase come first, and then those that show any.
    scores = [np.logaddexp(0, of_rows(p)) if len(phrases) > 1 else of_rows(p) for p in phrases]
    scores += map(of_rows, examples)
    warnings = [
        warning
        for part in (*phrases, *examples)
        for warning in part.embedding.warnings(with_cutoff=cutoff)
    ]
    total = sum(scores[1:], scores[0])
    return Ranking(rows, total, None, by_text, by_look, warnings, [p.by_look for p in phrases])
