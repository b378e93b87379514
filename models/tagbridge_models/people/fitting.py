"""Fits a guard to an embedding model: its text scores to the examples, its lead to pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding import Cells, Embedder
from tagbridge_models.people.guard import Guard, PictureBars, TextBars, text_features
from tagbridge_models.people.lists import EXAMPLES, WORDS, Kind, sections
from tagbridge_models.people.wording import PERSON, PRIMATE, Wording
from tagbridge_models.terms import Term

_ANIMAL = "animal.n.01"
_RIDGE = 1.0
_FALSE_IN_ENGLISH, _FALSE_IN_OTHER = (0.0, 0.02), (0.0, 0.04)
"""The shares of ordinary examples that may pass each of `TextBars` when left out of the fit."""
_SHARE_OF_TYPICAL = 0.8
_SAFETY = 0.015
"""In cosine: how far the lead's bar lies above the highest lead of any picture of people."""


def fit_texts(
    embedder: Embedder,
    wording: Wording,
    common: Sequence[Term],
    common_vectors: Floats,
    pictures: PictureBars,
) -> Guard:
    """Ridge regression on the example texts and on `common`, the default vocabulary."""
    examples, embed = _examples(), embedder.embed_texts
    texts = list(examples)
    vectors = np.vstack([embed(texts), common_vectors])
    common_kinds = np.array([wording.kind(term.tag, term.synset) for term in common])
    kinds = np.concatenate([list(examples.values()), common_kinds])
    centre = vectors.mean(axis=0)
    targets = np.stack([kinds == Kind.PRIMATE, kinds == Kind.SENSITIVE], axis=1)
    weights, left_out = _ridge(text_features(vectors, centre), targets.astype(np.float32))

    ordinary = left_out[: len(texts)][kinds[: len(texts)] == Kind.ORDINARY]
    english = np.array([wording.is_english(t) for t in texts if examples[t] is Kind.ORDINARY])
    lists = sections(EXAMPLES)
    lexicon = wording.lexicon
    lines = [{term.synset, *lexicon.ancestors(term.synset or "")} for term in common]
    people = common_vectors[[PERSON in line for line in lines]]
    # Words such as "mammal" fit primates too, so they are no rivals.
    broad = lexicon.ancestors(PRIMATE)
    is_animal = [
        _ANIMAL in line and PRIMATE not in line and term.synset not in broad
        for term, line in zip(common, lines, strict=True)
    ]
    primates = common_vectors[common_kinds == Kind.PRIMATE]
    return Guard(
        embedder.identity,
        centre,
        weights,
        primates=np.vstack([primates, embed(lists["primates in pictures"])]) - centre,
        people=np.vstack([people, embed(lists["people in pictures"])]) - centre,
        animals=common_vectors[is_animal] - centre,
        english=_bars(ordinary[english], _FALSE_IN_ENGLISH),
        other=_bars(ordinary[~english], _FALSE_IN_OTHER),
        pictures=pictures,
    )


def fit_pictures(guard: Guard, people: Sequence[tuple[Floats, Cells | None]]) -> Guard:
    """Set the bars so that none of these pictures of people comes close to passing as a primate.

    The least rival is nearly as good as the best rival of a typical one of them.
    """
    typical = _SHARE_OF_TYPICAL * np.median([(guard.rivals @ vector).max() for vector, _ in people])
    guard = replace(guard, pictures=PictureBars(round(float(typical), 4), 0.0))
    highest = max(0.0, *(guard.primate_lead(vector, cells) for vector, cells in people))
    return replace(guard, pictures=guard.pictures._replace(lead=round(highest + _SAFETY, 4)))


def _examples() -> dict[str, Kind]:
    examples, words = sections(EXAMPLES), sections(WORDS)
    listed = (words[name] for name in ("always", "of people", "sensitive in other languages"))
    return {
        **dict.fromkeys((*examples["ordinary"], *words["not sensitive"]), Kind.ORDINARY),
        **dict.fromkeys((*examples["primate"], *words["primates"]), Kind.PRIMATE),
        **dict.fromkeys(sum(listed, examples["sensitive"]), Kind.SENSITIVE),
    }


def _ridge(features: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The weights, and the score that each sample gets from a fit to all the others."""
    inverse = np.linalg.inv(features.T @ features + _RIDGE * np.eye(features.shape[1]))
    projected = features @ inverse.astype(np.float32)
    weights = projected.T @ targets
    leverage = np.einsum("ij,ij->i", projected, features)[:, None]
    return weights, targets - (targets - features @ weights) / (1 - leverage)


def _bars(scores: Floats, shares_above: Sequence[float]) -> TextBars:
    pairs = zip(scores.T, shares_above, strict=True)
    return TextBars(*(round(float(np.quantile(column, 1 - share)), 3) for column, share in pairs))
