"""Fitting how an example scores pictures: similar ones, other media, and a detail's source."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagbridge.evaluation.calibration.search import objectives
from tagbridge.evaluation.calibration.search.objectives import Judged, equally_weighted
from tagbridge.evaluation.calibration.search.pictures import Analysed, Pictures, analyse
from tagbridge.evaluation.cut_outs import cut_out
from tagbridge.formats.images import decode
from tagbridge.search.index.columns import Mask
from tagbridge.search.query import example_vectors
from tagbridge.search.query.constants import Scoring
from tagbridge.search.scoring import features
from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Embedder
from tagbridge_models.lexicon import Lexicon
from tagbridge_models.taggers.siglip import SiglipTagger, ZeroShot

_SCORE = ("whole", "detail", "detail_lead", "subject", "subject_overall")
_POOL, _EXAMPLES, _DETAILS = 500, 150, 50
_TELLING = 0.1
"""A picture is right for an example if they share a tag that at most this share of its set has."""
_RECALL_WEIGHT = 1.0


@dataclass(frozen=True)
class Fitted:
    scoring: Scoring
    usual_detail: float
    shared: float
    """The weight of a tag that a picture shares with the example."""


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
    groups = [
        [_judged(one, pool, right, zero_shot, usual_detail) for one, right in _right(given, pool)]
        for given, pool in searches
    ]
    for name, pool in pools.items():
        if name != "coco":  # Its details test the result.
            groups.append([])
            for row in np.linspace(0, len(pool) - 1, _DETAILS, dtype=int):
                pixels = decode(cut_out(pool.entries[row])).pixels
                detail = analyse(pixels, (), embedder, tagger, lexicon)
                right = np.arange(len(pool)) == row
                groups[-1].append(_judged(detail, pool, right, zero_shot, usual_detail))

    queries = equally_weighted(groups)
    score = objectives.for_ranking(queries, _SCORE)
    queries = [query.with_features({"score": score(query.features)}) for query in queries]
    with_tags = [
        query.with_features({"shared": query.features[tags]})
        for query in queries
        for tags in ("shared_machine", "shared_human")
    ]
    similar = [query for query in queries if query.right.sum() > 1]
    scoring = Scoring(
        score,
        objectives.for_estimate(queries, ["whole", "usual"]),
        objectives.for_bar(similar, ["usual"], _RECALL_WEIGHT),
    )
    shared = objectives.for_ranking(with_tags, ["shared"], offset="score").weights["shared"]
    return Fitted(scoring, usual_detail, max(shared, 0))


def _usual_detail(searches: Sequence[tuple[Pictures, Pictures]], zero_shot: ZeroShot) -> float:
    """The `detail` that the best picture reaches for nine examples in ten."""
    best = [
        pool.cells.matches(one.embedding.cells, zero_shot.background)[0].mean(axis=1).max()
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


def _judged(
    example: Analysed, pool: Pictures, right: Mask, zero_shot: ZeroShot, usual_detail: float
) -> Judged:
    merged = example_vectors.merge([example.embedding], zero_shot)

    def shared(tags: Iterable[Mapping[str, float]]) -> Floats:
        wanted = example.machine_tags.items()
        return np.array([max([0, *(c * one.get(k, 0) for k, c in wanted)]) for one in tags])

    found = {
        **features.example_and_whole(pool.vectors @ merged.vector),
        **features.example_and_cells(pool.cells, merged, usual_detail),
        "shared_machine": shared(one.machine_tags for one in pool.analysed),
        "shared_human": shared(dict.fromkeys(one.true_tags, 1.0) for one in pool.analysed),
    }
    return Judged(found, right)
