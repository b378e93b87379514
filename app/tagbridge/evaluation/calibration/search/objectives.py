"""Fitting linear models to judged queries, each by the measure that it serves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from tagbridge.search.index.columns import Mask
from tagbridge.search.query.constants import Features, Linear
from tagbridge_models.arrays import Doubles
from tagbridge_models.logistic import fit_logistic

_RIDGE = 1e-3
_SOFTNESS = 0.3
"""The width, in log-odds, of the smooth step that stands for a threshold."""
_NEAREST = 100
_RECALL_WEIGHT = 3.0
"""A wrong result at the end of a list costs less than a missing one."""
_FIRST = 10
_WEIGHTS_TRIED = (0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0)


@dataclass(frozen=True, eq=False)
class Judged:
    """One query on one collection."""

    features: Features
    right: Mask
    weight: float = 1.0

    def design(self, names: Sequence[str]) -> Doubles:
        columns = [np.broadcast_to(self.features[name], self.right.shape) for name in names]
        return np.stack(columns, axis=1, dtype=np.float64)

    def with_features(self, more: Features) -> "Judged":
        return replace(self, features={**self.features, **more})


def equally_weighted(groups: Sequence[Sequence[Judged]]) -> list[Judged]:
    """Every group counts the same, however many queries it has."""
    groups = [group for group in groups if group]
    totals = [sum(one.weight for one in group) for group in groups]
    return [
        replace(one, weight=one.weight / total / len(groups))
        for group, total in zip(groups, totals, strict=True)
        for one in group
    ]


def for_ranking(queries: Sequence[Judged], names: Sequence[str]) -> Linear:
    """Maximise the softmax chance of each right item against its query's wrong ones."""
    queries = [query for query in queries if query.right.any() and not query.right.all()]
    designs = [query.design(names) for query in queries]
    spread = np.sqrt(np.mean([design.var(axis=0) for design in designs], axis=0)) + 1e-9

    def loss(scaled: Doubles) -> tuple[float, Doubles]:
        value, gradient = _RIDGE * scaled @ scaled, 2 * _RIDGE * scaled
        for query, design in zip(queries, designs, strict=True):
            scores = design @ (scaled / spread)
            wrong = logsumexp(scores[~query.right])
            behind = wrong - scores[query.right]
            rivals = np.exp(scores[~query.right] - wrong) @ design[~query.right]
            value += query.weight * np.logaddexp(0, behind).mean()
            slope = expit(behind) @ (rivals - design[query.right]) / len(behind)
            gradient += query.weight * slope / spread
        return float(value), gradient

    return _linear(names, _minimum(loss, np.zeros(len(names))) / spread)


def for_precision(queries: Sequence[Judged], name: str) -> float:
    """The weight of one feature, added to `score`, with the best average precision at ten."""

    def quality(weight: float) -> float:
        total = 0.0
        for query in queries:
            scores = query.design(["score", name]) @ [1, weight]
            places = np.flatnonzero(query.right[np.argsort(-scores)[:_FIRST]]) + 1
            precisions = np.arange(1, len(places) + 1) / places
            total += query.weight * precisions.sum() / np.clip(query.right.sum(), 1, _FIRST)
        return total

    return max(_WEIGHTS_TRIED, key=quality)


def for_estimate(queries: Sequence[Judged], names: Sequence[str]) -> Linear:
    """Least squares for the feature `score`, on the items nearest by the feature `whole`."""
    tables, weights = [], []
    for query in queries:
        table = query.design(["whole", "score", *names])
        tables.append(table[np.argsort(-table[:, 0])[:_NEAREST], 1:])
        weights += [query.weight**0.5] * len(tables[-1])
    table, roots = np.concatenate(tables), np.array(weights)
    design = np.column_stack([table[:, 1:], np.ones(len(table))])
    *slopes, intercept = np.linalg.lstsq(design * roots[:, None], table[:, 0] * roots)[0]
    return _linear(names, slopes, intercept)


def for_bar(queries: Sequence[Judged], names: Sequence[str]) -> Linear:
    """The threshold on the feature `score` that maximises the mean F-measure.

    `names` are features of the whole query.
    """
    table = np.array([[query.features[name] for name in names] for query in queries])
    mean, spread = table.mean(axis=0), table.std(axis=0) + 1e-9
    design = np.column_stack([(table - mean) / spread, np.ones(len(table))])
    owners = np.repeat(np.arange(len(queries)), [len(query.right) for query in queries])
    scores = np.concatenate([query.design(["score"])[:, 0] for query in queries])
    right = np.concatenate([query.right for query in queries])
    weights = np.array([query.weight for query in queries])

    def loss(scaled: Doubles) -> tuple[float, Doubles]:
        kept = expit((scores - (design @ scaled)[owners]) / _SOFTNESS)
        change = kept * (kept - 1) / _SOFTNESS
        hits, more_hits = (np.bincount(owners, values * right) for values in (kept, change))
        size = np.bincount(owners, kept + _RECALL_WEIGHT * right)
        slopes = (more_hits - hits / size * np.bincount(owners, change)) / size
        return float(-weights @ (hits / size)), -(weights * slopes) @ design

    *scaled, intercept = _minimum(loss, np.append(np.zeros(len(names)), np.median(scores[right])))
    slopes = scaled / spread
    ranges = {name: _range(column) for name, column in zip(names, table.T, strict=True)}
    return replace(_linear(names, slopes, intercept - slopes @ mean), ranges=ranges)


def for_log_odds(queries: Sequence[Judged], names: Sequence[str]) -> Linear:
    """Logistic regression, with a weak prior on standardised features."""
    table = np.concatenate([query.design(names) for query in queries])
    weights = np.concatenate([np.full(len(query.right), query.weight) for query in queries])
    mean, spread = table.mean(axis=0), table.std(axis=0) + 1e-9
    *scaled, intercept = fit_logistic(
        np.column_stack([(table - mean) / spread, np.ones(len(table))]),
        np.concatenate([query.right for query in queries]),
        sample_weights=weights / weights.sum(),
        prior_precision=_RIDGE / 5,
    )
    slopes = scaled / spread
    return _linear(names, slopes, intercept - slopes @ mean)


def refusing(
    model: Linear, collections: Sequence[Sequence[Features]], share: float, largest: int
) -> Linear:
    """Refit the weight of `size` and the intercept, so that `share` of absent queries stay below 0.

    `collections` has the features of each one's absent queries. The threshold stops rising at
    `largest` items.
    """
    sizes = np.array([queries[0]["size"] for queries in collections])
    highest = [np.quantile([model(one).max() for one in queries], share) for queries in collections]
    slope, excess = np.polyfit(sizes, highest, 1)
    weights = {**model.weights, "size": model.weights.get("size", 0) - slope}
    shifted = _linear(list(weights), list(weights.values()), model.intercept - excess)
    return replace(shifted, ranges={"size": _range(np.log([1, largest]))})


def _minimum(loss: Callable[[Doubles], tuple[float, Doubles]], start: Doubles) -> Doubles:
    return np.asarray(minimize(loss, start, jac=True, method="BFGS", tol=1e-4).x, np.float64)


def _linear(names: Sequence[str], weights: ArrayLike, intercept: float = 0.0) -> Linear:
    rounded = np.round(np.asarray(weights), 3).tolist()
    return Linear(dict(zip(names, rounded, strict=True)), round(float(intercept), 3))


def _range(values: Doubles) -> tuple[float, float]:
    return round(float(values.min()), 3), round(float(values.max()), 3)
