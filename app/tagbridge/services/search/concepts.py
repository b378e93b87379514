"""What a word means to search."""

import numpy as np

from tagbridge.db.collections import Collection
from tagbridge.schemas.vocabulary import Concept, Neighbour
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.library import checks
from tagbridge.services.library.access import model_words
from tagbridge.services.runtime.context import Context
from tagbridge_models.lexicon import MAX_DISTANCE

_NEAREST = 10


def describe(context: Context, collection: Collection | None, word: str) -> Concept:
    """A word outside WordNet and the vocabulary has no sense and no relatives."""
    word = checks.check_tag(word, context.settings, "word")
    thesaurus = model_words.thesaurus(context, collection)
    lexicon, term, sense = thesaurus.lexicon, thesaurus.term(word), thesaurus.sense(word)
    parents = thesaurus.parents(word)
    synonyms = [term.tag, *term.other_names] if term else []
    if sense and not thesaurus.borrows_sense(word):
        synonyms += lexicon.lemmas(sense)
    root = sense or next(filter(None, map(thesaurus.sense, parents)), None)
    above = [lexicon.lemmas(ancestor)[0] for ancestor in lexicon.ancestors(root or "")]
    return Concept(
        word=word,
        synset=sense,
        synonyms=[
            text for text in dict.fromkeys(synonyms) if thesaurus.key(text) != thesaurus.key(word)
        ],
        ancestors=list(dict.fromkeys([*parents, *above])),
        nearest=_nearest(thesaurus, sense),
    )


def _nearest(thesaurus: Thesaurus, sense: str | None) -> list[Neighbour]:
    if sense is None or not thesaurus.vocabulary:
        return []
    tags, senses = zip(*thesaurus.vocabulary_senses.items(), strict=True)
    distances = thesaurus.lexicon.distances([sense], senses)[0]
    return [
        Neighbour(tag=tags[at], synset=senses[at], distance=int(distances[at]))
        for at in np.argsort(distances, kind="stable")[:_NEAREST]
        if distances[at] < MAX_DISTANCE
    ]
