"""The field and the excerpt of each text match on a page of results."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tagbridge.db.items import Item
from tagbridge.db.provenance import statements
from tagbridge.db.text.passages import TAGS, Field
from tagbridge.schemas.search import Match
from tagbridge.search.index.columns import Rows
from tagbridge.search.scoring.excerpts import Excerpts
from tagbridge.services.library.statements.precedence import describe
from tagbridge.services.search.execution import Outcome


def of_results(outcome: Outcome, results: Sequence[Item]) -> dict[int, list[Match]]:
    """By the key of each result that matched by text: one match for each term that it holds."""
    by_text, text = outcome.ranking.by_text, outcome.matchers.text
    if by_text is None:
        return {}
    rows = outcome.index.rows_of(np.array([item.pk for item in results], np.int64))
    if not by_text[rows].any():
        return {}
    typed = outcome.query.words.terms
    excerpts, found = Excerpts(text.lookup, outcome.query.words), {}
    rejecting = [{*text.tags.rejecting(word).tolist()} for word in outcome.query.typed_words]
    in_tags = _containing_tags(outcome, rows)
    for item, row in zip(results, rows.tolist(), strict=True):
        if not by_text[row]:
            continue
        terms = [term for term, out in zip(typed, rejecting, strict=True) if row not in out]
        own = excerpts.of([*excerpts.passages_of(item), *in_tags[row]], terms)
        own = own or excerpts.of(_broader_levels(outcome, item), terms)
        found[item.pk] = [
            Match(query=one.term, tag=one.matched, distance=0, field=one.field, excerpt=one.text)
            for one in own
        ]
    return found


def _containing_tags(outcome: Outcome, rows: Rows) -> dict[int, list[tuple[Field, str]]]:
    """For each row, its human tags of which a term is only a part."""
    text, tags = outcome.matchers.text, outcome.matchers.tags
    wanted = np.zeros(len(tags.bags.words), np.bool_)
    for term in outcome.query.words.terms:
        wanted[text.tags_containing(term)] = True
    found: dict[int, list[tuple[Field, str]]] = defaultdict(list)
    if not wanted.any():
        return found
    owners, numbers, strengths = tags.bags.unpack(rows)
    for at in np.flatnonzero(wanted[numbers] & (tags.human_confidences[strengths] > 0)):
        found[int(rows[owners[at]])].append((TAGS, tags.bags.words[numbers[at]].tag))
    return found


def _broader_levels(outcome: Outcome, item: Item) -> list[tuple[Field, str]]:
    """They take a query of their own, so they are read only when nothing else explains a match."""
    stated = statements.of_items(outcome.connection, [item.pk]).get(item.pk, [])
    return [(TAGS, level) for level in describe(stated).broader]
