"""The tags that a collection's images carry."""

from collections.abc import Iterator

import numpy as np

from tagbridge.db.bulk.tags import Word
from tagbridge.db.collections import Collection
from tagbridge.schemas.search import TagList, TagUse
from tagbridge.search.index import bags
from tagbridge.search.index.confident import confident
from tagbridge.search.index.expansion import QueryExpansion
from tagbridge.search.scoring.explanations import count_tags
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context
from tagbridge_models.lexicon.folding import fold


def complete(
    context: Context,
    collection: Collection,
    prefix: str,
    limit: int,
    language: str | None = None,
    contains: str = "",
    min_confidence: float = 0,
) -> TagList:
    """Commonest first.

    `prefix` may start any spelling of a tag. `contains` may also stand in its synonyms and labels.
    """
    index, expansion = indexes.current(context, collection)
    if min_confidence:
        with context.database.read() as connection:
            index = confident(connection, index, min_confidence)
    rows = np.flatnonzero(index.images)
    counts = count_tags(index, expansion, rows, bags.confidences("both"))
    human = count_tags(index, expansion, rows, bags.confidences("human"))
    start, inner = _plain(prefix), _plain(contains)
    fits = [
        (_plain(word.key).startswith(start) or spelled.startswith(start))
        and (inner in spelled or any(inner in name for name in _names(expansion, word)))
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
            for n in counts.commonest(limit, numbers)
        ]
    )


def _plain(text: str) -> str:
    return fold(text.replace("_", " "))


def _names(expansion: QueryExpansion, word: Word) -> Iterator[str]:
    term = expansion.thesaurus.term(word.tag)
    return map(_plain, (word.key, term.tag, *term.other_names) if term else (word.key,))
