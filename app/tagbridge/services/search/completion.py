"""The tags that a collection's images carry."""

from itertools import islice

import numpy as np

from tagbridge.db.collections import Collection
from tagbridge.schemas.search import TagList, TagUse
from tagbridge.search.index import bags
from tagbridge.search.scoring.explanations import count_tags
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context
from tagbridge_models.lexicon.english import normalise


def complete(
    context: Context, collection: Collection, prefix: str, limit: int, language: str | None = None
) -> TagList:
    """Commonest first. The prefix may start any spelling of a tag."""
    index, expansion = indexes.current(context, collection)
    rows = np.flatnonzero(index.images)
    counts = count_tags(index, expansion, rows, bags.confidences("both"))
    human = count_tags(index, expansion, rows, bags.confidences("human"))
    start = normalise(prefix)
    fits = [
        word.key.startswith(start) or spelled.startswith(start)
        for word, spelled in zip(expansion.words, expansion.spellings, strict=True)
    ]
    numbers = np.unique(expansion.key_numbers[np.array(fits, np.bool_)])
    return TagList(
        items=[
            TagUse(
                tag=(tag := counts.spelling(n)),
                label=expansion.thesaurus.label(tag, language),
                count=int(counts.by_key[n]),
                human=int(human.by_key[n]),
            )
            for n in islice(counts.falling(numbers), limit)
        ]
    )
