"""The field and the excerpt of each text match on a page of results."""

from collections.abc import Iterator, Sequence

import numpy as np

from tagbridge.db.items import Item
from tagbridge.db.provenance import statements
from tagbridge.db.text.passages import TAGS, Field, passages
from tagbridge.schemas.search import Match
from tagbridge.search.scoring.excerpts import Excerpts
from tagbridge.services.library.statements.precedence import describe
from tagbridge.services.search.execution import Outcome


def of_results(outcome: Outcome, results: Sequence[Item]) -> dict[int, list[Match]]:
    """By the key of each result that matched by text: one match for each term that it holds."""
    by_text, text = outcome.ranking.by_text, outcome.matchers.text
    if by_text is None:
        return {}
    rows = outcome.index.rows_of(np.array([item.pk for item in results], np.int64))
    typed = outcome.query.words.terms
    excerpts, found = Excerpts(text.lookup, outcome.query.words), {}
    tags = outcome.matchers.among(outcome.index.mask(rows)).tags
    rejecting = [set(tags.rejecting(word).tolist()) for word in outcome.query.typed_words]
    containing = {number for term in typed for number in text.tags_containing(term).tolist()}
    for item, row in zip(results, rows.tolist(), strict=True):
        if not by_text[row]:
            continue
        terms = [term for term, out in zip(typed, rejecting, strict=True) if row not in out]
        in_tags = _human_tags(outcome, row, containing) if containing else ()
        own = excerpts.of([*passages(item), *in_tags], terms)
        own = own or excerpts.of(_broader_levels(outcome, item), terms)
        found[item.pk] = [
            Match(query=one.term, tag=one.matched, distance=0, field=one.field, excerpt=one.text)
            for one in own
        ]
    return found


def _human_tags(outcome: Outcome, row: int, among: set[int]) -> Iterator[tuple[Field, str]]:
    tags = outcome.matchers.tags
    _, numbers, strengths = tags.bags.unpack(np.array([row], np.intp))
    for number in numbers[tags.human_confidences[strengths] > 0].tolist():
        if number in among:
            yield TAGS, tags.bags.words[number].tag


def _broader_levels(outcome: Outcome, item: Item) -> list[tuple[Field, str]]:
    """They take a query of their own, so they are read only when nothing else explains a match."""
    stated = statements.of_items(outcome.connection, [item.pk]).get(item.pk, [])
    return [(TAGS, level) for level in describe(stated).broader]
