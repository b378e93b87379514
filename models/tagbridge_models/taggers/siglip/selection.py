"""Picks varied tags from scored terms, so that one thing does not get five names."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.terms import Term, ancestors

MOST_TAGS = 12
"""Without a limit."""
_LEAST_LOGIT = 0.0
"""Without a limit, a tag must be more likely right than wrong."""
_SPARE_CANDIDATES = 32
_SAME_COSINE = 0.75
"""Texts this close name one thing: "surfer" and "surfing"."""
_RIVAL_COSINE = 0.5
_RIVAL_STEPS = 2
_RIVAL_LEAD = 1.0
"""In log-odds. A look-alike sibling this far behind is only the model's second guess."""


@dataclass(frozen=True)
class _Place:
    """Where a term stands among the others. The sets hold keys of words and names of senses."""

    key: str
    sense: str | None
    synonyms: frozenset[str]
    above: frozenset[str]
    just_above: frozenset[str]

    def is_kind_of(self, other: "_Place") -> bool:
        return other.key in self.above or other.sense in self.above


@dataclass(frozen=True, eq=False)
class Selector:
    terms: Sequence[Term]
    vectors: Floats
    centre: Floats
    place: Callable[[int], _Place]

    @classmethod
    def build(
        cls, terms: Sequence[Term], vectors: Floats, lexicon: Lexicon, centre: Floats
    ) -> "Selector":
        """`vectors` holds each term's text vector, and `centre` is `ZeroShot.centre`."""
        parents = {lexicon.key(term.tag): term.parents for term in terms if term.parents}
        # Most terms of a large vocabulary are never candidates, so each is placed on first use.
        return cls(terms, vectors, centre, cache(lambda i: _place(terms[i], parents, lexicon)))

    def choose(
        self, logits: Floats, *, limit: int | None = None, blocked: Container[str] = ()
    ) -> list[int]:
        """Indexes of terms by falling log-odds. Repetitive ones only serve to fill a `limit`."""
        wanted = MOST_TAGS if limit is None else limit
        pool = self._best(logits, wanted + _SPARE_CANDIDATES, blocked)
        if limit is None:
            pool = [index for index in pool if logits[index] >= _LEAST_LOGIT]
        # Past the first few dozen tags a caller wants a ranking, and variety is of no concern.
        head = pool[: MOST_TAGS + _SPARE_CANDIDATES]
        chosen = self._varied(head, logits, wanted)
        if limit is not None:
            chosen += [index for index in pool if index not in chosen][: limit - len(chosen)]
        return sorted(chosen, key=lambda index: (-logits[index], index))

    def _best(self, logits: Floats, count: int, blocked: Container[str]) -> list[int]:
        reach = count
        while True:
            reach = min(reach, len(logits))
            top = np.sort(np.argpartition(-logits, reach - 1)[:reach])
            order = top[np.argsort(-logits[top], kind="stable")].tolist()
            allowed = [index for index in order if self.terms[index].tag not in blocked]
            if len(allowed) >= count or reach == len(logits):
                return allowed[:count]
            reach *= 2

    def _varied(self, pool: list[int], logits: Floats, wanted: int) -> list[int]:
        directions = self.vectors[pool] - self.centre
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-6)
        cosines = (directions @ directions.T).tolist()
        values = logits[pool].tolist()
        kept: list[int] = []
        places: dict[int, _Place] = {}
        for row, index in enumerate(pool):
            if len(kept) == wanted:
                break
            place = self.place(index)
            # "Animal" and "bear" are surer than "polar bear", but "animal" is the one to go.
            above = [other for other in kept if place.is_kind_of(places[other])]
            broadest = [
                a for a in above if any(places[b].is_kind_of(places[a]) for b in above if b != a)
            ]
            rest = [other for other in kept if other not in broadest or values[row] < _LEAST_LOGIT]
            earlier = [(places[k], cosines[row][k], values[k] - values[row]) for k in rest]
            if not _repeats(place, earlier):
                kept, places[row] = [*rest, row], place
        return [pool[row] for row in kept]


def _repeats(place: _Place, earlier: Sequence[tuple[_Place, float, float]]) -> bool:
    """Whether a term adds too little to the earlier ones, each with its cosine and its lead."""
    broader = narrower = 0
    for other, cosine, lead in earlier:
        if place.is_kind_of(other):
            broader += 1
        elif other.is_kind_of(place):
            narrower += 1
        elif _is_same(place, other, cosine) or _is_second_guess(place, other, cosine, lead):
            return True
    # One thing gets two levels at most: "dog" with "beagle" or with "animal", not with both.
    return broader + bool(narrower) > 1 or any(
        a.is_kind_of(b) and (place.is_kind_of(a) or b.is_kind_of(place))
        for a, _, _ in earlier
        for b, _, _ in earlier
        if (broader or narrower) and a is not b
    )


def _is_same(place: _Place, other: _Place, cosine: float) -> bool:
    # Terms that merely borrow one sense, such as two water sports, are not alike as texts.
    one_sense = place.sense is not None and place.sense == other.sense and cosine >= _RIVAL_COSINE
    named = place.key in other.synonyms or other.key in place.synonyms
    return named or one_sense or cosine >= _SAME_COSINE


def _is_second_guess(place: _Place, other: _Place, cosine: float, lead: float) -> bool:
    siblings = not place.just_above.isdisjoint(other.just_above)
    return siblings and cosine >= _RIVAL_COSINE and lead >= _RIVAL_LEAD


def _place(term: Term, parents: dict[str, tuple[str, ...]], lexicon: Lexicon) -> _Place:
    key = lexicon.key(term.tag)
    steps = lexicon.ancestors(term.synset) if term.synset else {}
    chain = ancestors(key, lambda name: map(lexicon.key, parents.get(name, ())))
    above = {**steps, **chain}
    return _Place(
        key,
        term.synset,
        frozenset(map(lexicon.key, term.synonyms)),
        frozenset(above),
        frozenset(name for name, count in above.items() if count <= _RIVAL_STEPS),
    )
