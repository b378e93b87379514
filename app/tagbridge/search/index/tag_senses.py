"""Gives each human tag in the index the sense that its picture's other tags point to."""

from dataclasses import replace

import numpy as np

from tagbridge.db.bulk.tags import TagRows
from tagbridge_models.lexicon.context import SenseChooser


def with_senses(tags: TagRows, chooser: SenseChooser) -> TagRows:
    """The same rows. A tag with an unusual sense becomes a word of its own, with that `synset`."""
    numbers = np.repeat(np.arange(len(tags.words)), tags.uses)
    given = np.flatnonzero(tags.human & ~tags.rejected)
    used, places = np.unique(numbers[given], return_inverse=True)
    choices = chooser.choose_many([tags.words[n].tag for n in used], places, tags.pks[given])
    if not choices.any():
        return tags
    unusual = given[choices > 0]
    pairs, new = np.unique([numbers[unusual], choices[choices > 0]], axis=1, return_inverse=True)
    words = tags.words + [
        tags.words[number]._replace(synset=chooser.sense(tags.words[number].tag, choice))
        for number, choice in pairs.T.tolist()
    ]
    numbers[unusual] = len(tags.words) + new.ravel()
    order, uses = np.argsort(numbers, kind="stable"), np.bincount(numbers, minlength=len(words))
    return replace(
        tags,
        words=[word for word, count in zip(words, uses, strict=True) if count],
        uses=uses[uses > 0],
        pks=tags.pks[order],
        confidences=tags.confidences[order],
        human=tags.human[order],
        rejected=tags.rejected[order],
    )
