"""The machine tags whose confirmation or rejection would teach the most."""

import numpy as np

from tagbridge.db import items
from tagbridge.schemas.teaching import Question, Review
from tagbridge.search.index import bags
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.index.snapshot import Index
from tagbridge.search.scoring.explanations import count_tags
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context

_MOST_IMAGES = 20_000
_MOST_CANDIDATES = 20_000
_REPEATED_WORD, _REPEATED_IMAGE = 0.25, 0.02
"""What is left of a question's worth for each earlier one about the same word or image."""


def review(context: Context, presenter: Presenter, limit: int) -> Review:
    index, expansion = indexes.current(context, presenter.collection)
    chosen = _choose(index, expansion, limit)
    with context.database.read() as connection:
        found = items.by_pk(connection, list({pk for pk, _ in chosen}))
        images = dict(
            zip((item.pk for item in found), presenter.images(connection, found), strict=True)
        )
    return Review(
        items=[
            Question(image=images[pk], tag=tag)
            for pk, word in chosen
            for tag in (images[pk].tags if pk in images else ())
            if tag.source == "machine" and tag.tag == word
        ]
    )


def _choose(index: Index, expansion: QueryExpansion, limit: int) -> list[tuple[int, str]]:
    """Uncertain tags of words that the tagger uses often and people have seldom judged."""
    rows = np.flatnonzero(index.images)
    machine = bags.confidences("machine")
    uses = count_tags(index, expansion, rows, machine).by_key
    judged = count_tags(index, expansion, rows, bags.only(bags.HUMAN) + bags.only(bags.REJECTED))
    need = np.log1p(uses) / np.sqrt(1 + judged.by_key)

    rows = rows[:: len(rows) // _MOST_IMAGES + 1]
    owners, words, strengths = index.bags.unpack(rows)
    keys, confidence = expansion.key_numbers[words], machine[strengths]
    worth = need[keys] * (confidence > 0) * (0.01 + confidence * (1 - confidence))
    best = np.argsort(-worth, kind="stable")[: min(_MOST_CANDIDATES, np.count_nonzero(worth))]
    owners, words, keys, worth = owners[best], words[best], keys[best], np.log(worth[best])
    chosen = []
    for _ in range(min(limit, len(best))):
        at = int(worth.argmax())
        chosen.append((int(index.pks[rows[owners[at]]]), index.bags.words[words[at]].tag))
        worth[keys == keys[at]] += np.log(_REPEATED_WORD)
        worth[owners == owners[at]] += np.log(_REPEATED_IMAGE)
        worth[at] = -np.inf
    return chosen
