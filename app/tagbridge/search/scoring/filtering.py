"""Which items a search may return: its scope, required tags and exclusions."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from tagbridge.search.index.admission import Admission
from tagbridge.search.index.columns import Mask
from tagbridge.search.index.snapshot import DOCUMENT, IMAGE, TAGGED, Index
from tagbridge.search.query.model import Ranking
from tagbridge.search.query.parsing import Term
from tagbridge.search.scoring.matchers import Matchers
from tagbridge.search.scoring.tag_match import TagMatcher

Scope: TypeAlias = Literal["images", "tagged", "untagged", "documents"]


def in_scope(index: Index, scope: Scope) -> Mask:
    if scope == "untagged":
        return index.images & ~index.flagged(TAGGED)
    flags = {"images": IMAGE, "tagged": IMAGE | TAGGED, "documents": DOCUMENT}[scope]
    return index.flagged(flags).copy()


def carrying(tags: TagMatcher, admission: Admission, required: Sequence[str]) -> Mask:
    """The candidates with every required tag. Some words count only where a person gave them."""
    found = tags.candidates.allowed.copy()
    for text in required:
        word = tags.expansion.query_word(text)
        found &= tags.carrying(word, tags.rejecting(word))
        if admission.of_query(text).is_for_people_only and not tags.candidates.are_documents:
            found = tags.candidates.mask_of([tags.by_people(word, np.flatnonzero(found)).rows])
    return found


def without_named(matchers: Matchers, excluded: Sequence[str]) -> Matchers:
    """Keep the candidates that have no excluded term in a tag or a text."""
    for text in excluded:
        word = matchers.tags.expansion.query_word(text)
        rejected = matchers.tags.rejecting(word)
        named = matchers.tags.carrying(word, rejected)
        named[matchers.text.holding(Term(text, quoted=True)).without(rejected).rows] = True
        matchers = matchers.among(matchers.candidates.allowed & ~named)
    return matchers


def without_visible(matchers: Matchers, excluded: Sequence[str], ranking: Ranking) -> Ranking:
    """Drop the results that a search for an excluded term would find by look."""
    tags, embeddings = matchers.tags, matchers.embeddings
    for text in excluded:
        if text in embeddings.texts:
            results = matchers.candidates.index.mask(ranking.rows)
            found = embeddings.among(results).of_text(text, depth=len(results))
            ranking = ranking.with_warnings(found.warnings(with_cutoff=True))
            found.matches[tags.rejecting(tags.expansion.query_word(text))] = False
            ranking = ranking.where(~found.matches[ranking.rows])
    return ranking
