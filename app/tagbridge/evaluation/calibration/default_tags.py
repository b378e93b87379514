"""Fits the correction of the default words to the model-labelled tags in judgements.csv."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from tagbridge.formats.images import decode
from tagbridge_models.arrays import Doubles
from tagbridge_models.embedding import Embedder
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.base import Picture
from tagbridge_models.taggers.siglip.plainness import Plainness

JUDGEMENTS = Path(__file__).with_name("judgements.csv")
_WORD_PRECISION, _FEATURE_PRECISION = 0.8, 0.1
"""Of the Gaussian priors, chosen by cross-validation over the judged pictures."""
_BAR = 0.95
"""Subtracted from the log-odds, so that 9 in 10 cross-validated tags above 0 are right."""
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Judged:
    picture: Picture
    words: NDArray[np.intp]
    """Numbers of default words."""
    is_right: NDArray[np.bool_]


def fit(embedder: Embedder, zero_shot: siglip.ZeroShot, data: Path) -> dict[str, Any]:
    """The constants of `Plainness`. If `data` has none of the judged pictures, they stay."""
    judged = list(read_judged(embedder, data))
    return regress(zero_shot, judged) if judged else dict(zero_shot.constants["plainness"])


def read_judged(embedder: Embedder, data: Path) -> Iterator[Judged]:
    numbers = {term.tag: number for number, term in enumerate(siglip.default_vocabulary())}
    with JUDGEMENTS.open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            if (path := data / row["set"] / "images" / row["image"]).is_file():
                right = row["right"].split("|")
                tags = [tag for tag in (*right, *row["wrong"].split("|")) if tag in numbers]
                picture = Picture(None, *embedder.embed_picture(decode(path).pixels))
                yield Judged(picture, np.array([numbers[t] for t in tags]), np.isin(tags, right))


def regress(zero_shot: siglip.ZeroShot, judged: Sequence[Judged]) -> dict[str, Any]:
    """Pictures with and without cells have their own weights, and share the words' terms."""
    words = np.concatenate([one.words for one in judged])
    truth = np.concatenate([one.is_right for one in judged])
    bare = [replace(one, picture=replace(one.picture, cells=None)) for one in judged]
    vocabulary = siglip.default_vocabulary()
    of_words = sparse.eye(len(vocabulary), format="csr")[words]
    cells, word_terms = _solve(_features(zero_shot, judged), of_words, truth, 0.0)
    whole, _ = _solve(_features(zero_shot, bare), of_words[:, :0], truth, word_terms[words])
    terms = zip(vocabulary, word_terms.round(2).tolist(), strict=True)
    kept = {term.tag: value for term, value in terms if abs(value) > _NEGLIGIBLE}
    return {"cells": cells, "whole": whole, "words": kept}


def _features(zero_shot: siglip.ZeroShot, judged: Sequence[Judged]) -> dict[str, Doubles]:
    word_features = zero_shot.word_features(field := zero_shot.field)
    plainness, rows = Plainness.of(zero_shot, word_features), []
    for one in judged:
        found = plainness.features(zero_shot.score(one.picture, field, word_features))
        rows.append({name: values[one.words] for name, values in found.items()})
    return {name: np.concatenate([row[name] for row in rows], dtype=float) for name in rows[0]}


def _solve(
    features: dict[str, Doubles], of_words: Any, truth: NDArray[np.bool_], offset: Doubles | float
) -> tuple[dict[str, float], Doubles]:
    """The features' weights and the words' terms. `fit_logistic` would need a dense design."""
    names = [name for name in features if name != "intercept"]
    table = np.column_stack([features[name] for name in names])
    means, scales = table.mean(axis=0), np.maximum(table.std(axis=0), 1e-9)
    standard = np.column_stack([(table - means) / scales, features["intercept"]])
    design = sparse.hstack([sparse.csr_array(standard), of_words], format="csr")
    precision = np.full(design.shape[1], _WORD_PRECISION)
    precision[: len(features)] = _FEATURE_PRECISION

    def loss(values: Doubles) -> tuple[float, Doubles]:
        logits = design @ values + offset
        value = np.sum(np.logaddexp(0, logits) - truth * logits) + precision @ values**2 / 2
        return float(value), design.T @ (expit(logits) - truth) + precision * values

    found = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    weights = found[: len(names)] / scales
    intercept = found[len(names)] - weights @ means - _BAR
    rounded = np.append(weights, intercept).round(3).tolist()
    return dict(zip([*names, "intercept"], rounded, strict=True)), found[len(features) :]
