"""Fitting how an example scores pictures: similar ones, other media, and a detail's source."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagbridge.evaluation.calibration.search import objectives
from tagbridge.evaluation.calibration.search.objectives import Judged, equally_weighted
from tagbridge.evaluation.calibration.search.pictures import Analysed, Pictures, analyse
from tagbridge.evaluation.cut_outs import cut_out
from tagbridge.formats.images import decode
from tagbridge.search.index.columns import Mask
from tagbridge.search.query import example_vectors
from tagbridge.search.query.constants import Linear, Scoring
from tagbridge.search.rankers.hybrid import LENDERS
from tagbridge.search.scoring import features
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.siglip import SiglipTagger, ZeroShot

_SCORE = ("whole", "detail", "detail_lead", "subject", "subject_overall")
_POOL, _EXAMPLES, _DETAILS = 500, 150, 50
_TELLING = 0.1
"""A picture is right for an example if they share a tag that at most this share of its set has."""


@dataclass(frozen=True)
class Fitted:
    scoring: Scoring
    usual_detail: float
    shared_human: float
    shared_machine: float
    """The weights of a picture's tags that the example has too."""


class _Asked(NamedTuple):
    example: Analysed
    pool: Pictures
    judged: Judged


def fit(
    sets: Mapping[str, Pictures], embedder: Embedder, tagger: SiglipTagger, lexicon: Lexicon
) -> Fitted:
    zero_shot = tagger.zero_shot
    pools = {name: one.part(slice(None, None, -(-len(one) // _POOL))) for name, one in sets.items()}
    # Examples come from outside the collection, so each set is also searched by its other half.
    halves = [(one.part(slice(1, None, 2)), one.part(slice(0, None, 2))) for one in pools.values()]
    usual_detail = _usual_detail(halves, zero_shot)
    photos = [one for name, pool in sets.items() if name != "met" for one in pool.analysed]
    searches = [(examples.analysed, pool) for examples, pool in halves]
    searches += [(photos, pools["met"])] if "met" in pools else []
    asked = [
        [_ask(one, pool, right, zero_shot, usual_detail) for one, right in _right(given, pool)]
        for given, pool in searches
    ]
    for name, pool in pools.items():
        if name != "coco":  # Its details test the result.
            asked.append([])
            for row in np.linspace(0, len(pool) - 1, _DETAILS, dtype=int):
                pixels = decode(cut_out(pool.entries[row])).pixels
                detail = analyse(pixels, (), embedder, tagger, lexicon)
                right = np.arange(len(pool)) == row
                asked[-1].append(_ask(detail, pool, right, zero_shot, usual_detail))

    queries = equally_weighted([[one.judged for one in group] for group in asked])
    score = objectives.for_ranking(queries, _SCORE)
    queries = [query.with_features({"score": score(query.features)}) for query in queries]
    similar = [query for query in queries if query.right.sum() > 1]
    scoring = Scoring(
        score,
        objectives.for_estimate(queries, ["whole", "usual"]),
        objectives.for_bar(similar, ["usual"]),
    )
    human, machine = (_shared_weight(asked, score, human=human) for human in (True, False))
    return Fitted(scoring, usual_detail, human, machine)


def _shared_weight(asked: Sequence[Sequence[_Asked]], score: Linear, *, human: bool) -> float:
    """On collections that have only human tags, or only machine tags. Mirrors `hybrid`."""

    def with_tags(example: Analysed, pool: Pictures, judged: Judged) -> Judged:
        scores = score(judged.features)
        tags = [
            dict.fromkeys(one.true_tags, 1.0) if human else one.machine_tags
            for one in pool.analysed
        ]
        wanted: dict[str, float] = defaultdict(float, example.machine_tags)
        for row in np.argsort(-scores)[:LENDERS]:
            for key, confidence in tags[row].items():
                wanted[key] += confidence / LENDERS
        shared = [max([0, *(wanted[key] / 2 * c for key, c in one.items())]) for one in tags]
        # Here any shared tag makes a picture right, as in the scenarios of `evaluate`.
        right = pool.showing(example.true_tags) if example.true_tags else judged.right
        return Judged({"score": scores, "shared": np.array(shared)}, right)

    queries = equally_weighted([[with_tags(*one) for one in group] for group in asked])
    return objectives.for_precision(queries, "shared")


def _usual_detail(searches: Sequence[tuple[Pictures, Pictures]], zero_shot: ZeroShot) -> float:
    """The `detail` that the best picture reaches for nine examples in ten."""
    best = [
        pool.cells.matches(one.embedding.cells, zero_shot.background).mean(axis=1).max()
        for examples, pool in searches
        for one in examples.analysed[:_DETAILS]
        if one.embedding.cells
    ]
    return round(float(np.quantile(best, 0.1)), 3)


def _right(examples: Sequence[Analysed], pool: Pictures) -> Iterator[tuple[Analysed, Mask]]:
    """Some of the examples that have right pictures in the pool, each with those."""
    uses = Counter(key for one in pool.analysed for key in one.true_tags)
    telling = frozenset(key for key, count in uses.items() if count <= _TELLING * len(pool))
    usable = [one for one in examples if one.true_tags & telling]
    for one in usable[:: -(-len(usable) // _EXAMPLES)]:
        yield one, pool.showing(one.true_tags & telling)


def _ask(
    example: Analysed, pool: Pictures, right: Mask, zero_shot: ZeroShot, usual_detail: float
) -> _Asked:
    merged = example_vectors.merge([example.embedding], zero_shot)
    cosines = pool.vectors @ merged.vector
    found = {
        **features.example_and_whole(cosines, cosines),
        **features.example_and_cells(pool.cells, merged, usual_detail),
    }
    return _Asked(example, pool, Judged(found, right))
