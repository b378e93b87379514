"""Which items a search may return: its scope, required tags, filters and exclusions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias, cast

import numpy as np
from sqlalchemy import Connection

from tagbridge.db import filters
from tagbridge.db.field_values import fold
from tagbridge.db.filters import Condition
from tagbridge.errors import InvalidInputError
from tagbridge.search.index.columns import Mask
from tagbridge.search.index.snapshot import DOCUMENT, IMAGE, TAGGED, Index
from tagbridge.search.query.model import Ranking
from tagbridge.search.query.parsing import Term
from tagbridge.search.scoring.matchers import Matchers

Scope: TypeAlias = Literal["images", "tagged", "untagged", "documents"]


def parse_filter(text: str) -> Condition:
    found = re.fullmatch(r"(.*?)(>=|<=|=)(.*)", text, re.DOTALL)
    if found is None or not found[1].strip():
        raise InvalidInputError(
            f"The filter {text[:80]!r} is not key=value, key>=value or key<=value."
        )
    return Condition(found[1], cast(Literal["=", ">=", "<="], found[2]), found[3])


def in_scope(index: Index, scope: Scope) -> Mask:
    if scope == "untagged":
        return index.images & ~index.flagged(TAGGED)
    return index.flagged({"images": IMAGE, "tagged": IMAGE | TAGGED, "documents": DOCUMENT}[scope])


def satisfying(connection: Connection, index: Index, conditions: Sequence[Condition]) -> Mask:
    """The rows whose metadata pass the filters."""
    passing = np.ones(len(index.pks), np.bool_)
    for alternatives in _grouped(conditions):
        pks = [filters.satisfying(connection, index.collection_pk, one) for one in alternatives]
        passing &= index.mask(index.rows_of(np.concatenate(pks)))
    return passing


def unknown_keys(connection: Connection, index: Index, keys: Iterable[str]) -> list[str]:
    """A warning for each metadata key that no item has."""
    return [
        f"No item has the metadata key {key[:80]!r}."
        for key in dict.fromkeys(keys)
        if not filters.has_key(connection, index.collection_pk, key)
    ]


def narrowed(matchers: Matchers, required: Sequence[str], excluded: Sequence[str]) -> Matchers:
    """Keep the candidates with every required tag, and no excluded term in a tag or a text."""
    for text in required:
        word = matchers.tags.expansion.query_word(text)
        matchers = matchers.among(matchers.tags.carrying(word, matchers.tags.rejecting(word)))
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


def _grouped(conditions: Sequence[Condition]) -> list[list[Condition]]:
    """Equalities on one key are alternatives. Every other condition stands alone."""
    equalities = defaultdict(list)
    ranges = []
    for condition in dict.fromkeys(conditions):
        if condition.operator == "=":
            equalities[fold(condition.key)].append(condition)
        else:
            ranges.append([condition])
    return [*equalities.values(), *ranges]
