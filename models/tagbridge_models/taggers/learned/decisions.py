"""Sorts people's decisions into tag lists and single answers, and finds the words they teach."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array

from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.base import Example
from tagbridge_models.taggers.common import vocabulary_of
from tagbridge_models.taggers.learned.regression import Targets
from tagbridge_models.taggers.learned.words import Words, numbers_by_key
from tagbridge_models.taggers.siglip import SiglipTagger
from tagbridge_models.terms import Term

_MOST_ANSWERS = 400
"""For one word. The fit's time grows with the cube, and more answers change it little."""
_CATALOGUE_WORDS, _NEARLY_ALL = 10, 0.9
_CHECKED_LISTS = 100
_SUGGESTED = -0.5
"""In log-odds. It is below the bar for tags, because an earlier release scored differently."""
_REVIEW_SUGGESTED, _REVIEW_REJECTIONS = 0.88, 0.1
"""The least share of listed tags that are suggested, and the fewest rejections for each of them.

In the catalogues of coco, met and corel5k, the share is below 0.8.
"""


@dataclass(frozen=True, eq=False)
class Decisions:
    words: Words
    examples: Sequence[Example]
    """Spelled as in `words`. Those with a list come first."""
    lists: Targets
    """Examples with a list by listed words: 1 where the example has the word."""
    answers: Sequence[tuple[int, int, bool]]
    """The example's number, the word's number among the answered words, and whether it fits."""

    @classmethod
    def sort(
        cls,
        examples: Sequence[Example],
        start: SiglipTagger,
        lexicon: Lexicon,
        embed: Callable[[Sequence[Term]], Floats],
        *,
        most_new_words: int,
        collection_size: int,
    ) -> "Decisions":
        """`examples` must be in a random order. `embed` is given the words that `start` lacks."""
        known = numbers_by_key(start.terms, lexicon)
        if _are_confirmations(examples, start, known, lexicon):
            examples = [replace(example, answered=example.tags) for example in examples]
        terms = _taught_terms(examples, start, known, lexicon, most_new_words)
        examples = _respelled(examples, terms, lexicon)
        if labels := _labels(examples, collection_size):
            examples = [
                replace(e, answered=tuple(t for t in e.tags if t in labels or t in e.answered))
                for e in examples
            ]
        examples = sorted(examples, key=lambda e: not e.listed)
        with_list = [example for example in examples if example.listed]
        listed = _numbered({tag for example in with_list for tag in example.listed})
        pairs = [
            (row, listed[tag]) for row, e in enumerate(with_list) for tag in e.tags if tag in listed
        ]
        rows, columns = np.array(pairs, np.intp).reshape(-1, 2).T
        shape = len(with_list), len(listed)
        lists = coo_array((np.ones(len(pairs), np.float32), (rows, columns)), shape=shape).tocsr()

        said: dict[str, list[tuple[int, bool]]] = defaultdict(list)
        for row, example in enumerate(examples):
            for tag in (*example.tags, *example.rejected):
                if not (example.listed and tag in listed and tag in example.tags):
                    said[tag].append((row, tag in example.tags))
        answered = _numbered(set(said))
        answers = [
            (row, word, yes) for tag, word in answered.items() for row, yes in _thinned(said[tag])
        ]

        new = [term for term in terms if lexicon.key(term.tag) not in known]
        vectors = start.vectors[[known.get(lexicon.key(term.tag), 0) for term in terms]]
        row_of = {term.tag: row for row, term in enumerate(terms)}
        if new:
            # Rounded as in a file, so that the fit sees what tagging will see.
            vectors[[row_of[term.tag] for term in new]] = embed(new).astype(np.float16)
        places = ([row_of[tag] for tag in tags] for tags in (listed, answered))
        words = Words.build(start, terms, vectors, next(places), next(places), lexicon)
        return cls(words, examples, lists, answers)


def _are_confirmations(
    examples: Sequence[Example], start: SiglipTagger, known: dict[str, int], lexicon: Lexicon
) -> bool:
    """Whether the lists are really answers from the review queue, as the first release stored them.

    A catalogue has tags that the zero-shot tagger misses, and no rejections beside them.
    """
    with_list = [example for example in examples if example.listed]
    rejections = sum(len(example.rejected) for example in examples)
    listed = sum(len(example.listed) for example in with_list)
    if not listed or rejections < _REVIEW_REJECTIONS * listed:
        return False
    suggested = []
    for example in with_list[:_CHECKED_LISTS]:
        logits = start.scores(example.load())
        words = (known.get(lexicon.key(tag)) for tag in example.listed)
        suggested += [word is not None and logits[word] > _SUGGESTED for word in words]
    return bool(np.mean(suggested) >= _REVIEW_SUGGESTED)


def _labels(examples: Sequence[Example], collection_size: int) -> set[str]:
    """The listed words that only mark some chosen pictures, and so count as answers.

    Lists teach by contrast with each other. If they have few words, or all have the same one, they
    say nothing of the many pictures without a list, which would all get those words.
    """
    lists = [example.listed for example in examples if example.listed]
    if len(lists) >= collection_size / 2:
        return set()
    uses = Counter(tag for listed in lists for tag in listed)
    if len(uses) < _CATALOGUE_WORDS:
        return set(uses)
    return {tag for tag, count in uses.items() if count >= _NEARLY_ALL * len(lists)}


def _taught_terms(
    examples: Sequence[Example],
    start: SiglipTagger,
    known: dict[str, int],
    lexicon: Lexicon,
    most_new_words: int,
) -> list[Term]:
    """The words of `start` that people judged, and the commonest of the others that they gave."""
    uses = Counter(tag for example in examples for tag in example.tags)
    keys = {tag: lexicon.key(tag) for tag in sorted(uses, key=lambda tag: (-uses[tag], tag))}
    new = [tag for tag, key in keys.items() if key not in known][:most_new_words]
    judged = {*keys.values(), *map(lexicon.key, {tag for e in examples for tag in e.rejected})}
    terms = {key: start.terms[known[key]] for key in judged if key in known}
    # A catalogue's spelling and sense replace the default vocabulary's, but not a collection's.
    own = set(new)
    if start.vectors is start.zero_shot.field:
        own.update(tag for e in examples for tag in e.listed if keys[tag] in known)
    tag_lists = [[tag for tag in example.tags if tag in own] for example in examples]
    for term in vocabulary_of(lexicon, tag_lists, ()):
        key = keys[term.tag]
        terms[key] = replace(terms[key], tag=term.tag, synset=term.synset) if key in known else term
    return sorted(terms.values(), key=lambda term: term.tag)


def _respelled(
    examples: Sequence[Example], terms: Sequence[Term], lexicon: Lexicon
) -> list[Example]:
    """The examples with their decisions about `terms` only."""
    by_key = {lexicon.key(term.tag): term.tag for term in terms}
    used = {tag for example in examples for tag in (*example.tags, *example.rejected)}
    spelling = {tag: by_key.get(lexicon.key(tag)) for tag in used}

    def respell(tags: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(spelling.get, tags))))

    found = [
        replace(e, tags=respell(e.tags), rejected=respell(e.rejected), answered=respell(e.answered))
        for e in examples
    ]
    return [example for example in found if example.tags or example.rejected]


def _numbered(tags: set[str]) -> dict[str, int]:
    return {tag: number for number, tag in enumerate(sorted(tags))}


def _thinned(answers: list[tuple[int, bool]]) -> list[tuple[int, bool]]:
    """At most `_MOST_ANSWERS`. A few rejections survive among thousands of confirmations."""
    rarer, commoner = sorted(
        ([a for a in answers if a[1] is yes] for yes in (True, False)), key=len
    )
    kept = rarer[: _MOST_ANSWERS // 2]
    return kept + commoner[: _MOST_ANSWERS - len(kept)]
