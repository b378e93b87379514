"""What a word means to search."""

import numpy as np

from tagbridge.db.collections import Collection
from tagbridge.schemas.vocabulary import Concept, Neighbour
from tagbridge.search.index.thesaurus import Glossary
from tagbridge.services.library import checks
from tagbridge.services.runtime.context import Context
from tagbridge_models.lexicon import MAX_DISTANCE

_NEAREST = 10


def describe(context: Context, collection: Collection | None, word: str) -> Concept:
    """A word outside WordNet and the vocabulary has no sense and no relatives."""
    word = checks.check_tag(word, context.settings, "word")
    glossary = context.models.glossary(collection)
    lexicon, term, sense = glossary.lexicon, glossary.term(word), glossary.sense(word)
    parents = glossary.parents(word)
    synonyms = [term.tag, *term.synonyms] if term else []
    if sense and not glossary.borrows_sense(word):
        synonyms += lexicon.lemmas(sense)
    root = sense or next(filter(None, map(glossary.sense, parents)), None)
    above = [lexicon.lemmas(ancestor)[0] for ancestor in lexicon.ancestors(root or "")]
    return Concept(
        word=word,
        synset=sense,
        synonyms=[
            text for text in dict.fromkeys(synonyms) if glossary.key(text) != glossary.key(word)
        ],
        ancestors=list(dict.fromkeys([*parents, *above])),
        nearest=_nearest(glossary, sense),
    )


def _nearest(glossary: Glossary, sense: str | None) -> list[Neighbour]:
    tags = sorted({term.tag for term in glossary.vocabulary})
    if sense is None or not tags:
        return []
    senses = [glossary.sense(tag) for tag in tags]
    distances = glossary.lexicon.distances([sense], senses)[0]
    return [
        Neighbour(tag=tags[at], synset=senses[at], distance=int(distances[at]))
        for at in np.argsort(distances, kind="stable")[:_NEAREST]
        if distances[at] < MAX_DISTANCE
    ]
