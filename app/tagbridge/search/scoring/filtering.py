"""Which items a search may return: its scope, required tags, filters and exclusions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias, cast

import numpy as np

from tagbridge.db import filters
from tagbridge.db.filters import Condition
from tagbridge.db.text import fold
from tagbridge.errors import InvalidInputError
from tagbridge.search.index.columns import Mask
from tagbridge.search.index.snapshot import DOCUMENT, IMAGE, TAGGED, Index
from tagbridge.search.query.model import Query, Ranking
from tagbridge.search.query.parsing import Term
from tagbridge.search.scoring import similarity, term_match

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


def narrowed(query: Query, tags: Sequence[str], conditions: Sequence[Condition]) -> Query:
    for tag in tags:
        word = query.expansion.query_word(tag)
        carrying = term_match.carrying(query, word, term_match.rejecting(query, word))
        query = replace(query, allowed=carrying)
    for alternatives in _grouped(conditions):
        query = replace(query, allowed=query.allowed & _satisfying(query, alternatives))
    for text in query.words.excluded:
        found = term_match.gather(query, Term(text, quoted=True))
        named = term_match.mask_of(query, [found.tagged.rows, found.text.rows])
        query = replace(query, allowed=query.allowed & ~named)
    return query


def without_visible(query: Query, ranking: Ranking) -> Ranking:
    """Drop results that show an excluded thing, though nothing written says so."""
    for text in query.words.excluded:
        showing = similarity.showing(query, text, query.index.mask(ranking.rows))
        showing[term_match.rejecting(query, query.expansion.query_word(text))] = False
        ranking = ranking.where(~showing[ranking.rows])
    return ranking


def warn_of_unknown_key(query: Query, key: str) -> None:
    if not filters.has_key(query.connection, query.index.collection_pk, key):
        query.warnings.append(f"No item has the metadata key {key[:80]!r}.")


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


def _satisfying(query: Query, alternatives: Sequence[Condition]) -> Mask:
    index = query.index
    warn_of_unknown_key(query, alternatives[0].key)
    pks = [filters.satisfying(query.connection, index.collection_pk, one) for one in alternatives]
    return index.mask(index.rows_of(np.concatenate(pks)))
