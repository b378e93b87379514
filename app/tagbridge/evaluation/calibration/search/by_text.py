"""Fitting how a text scores pictures, and its cut-off."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tagbridge.evaluation.calibration.search import objectives
from tagbridge.evaluation.calibration.search.objectives import Judged, equally_weighted
from tagbridge.evaluation.calibration.search.pictures import Pictures, collections_of
from tagbridge.evaluation.calibration.search.texts import Texts
from tagbridge.search.index.columns import Mask, Rows
from tagbridge.search.query.constants import Features, Linear, Scoring
from tagbridge.search.query.parsing import parse
from tagbridge.search.query.text_vectors import TextVector
from tagbridge.search.scoring import cutoff, features

_WHOLE = ("whole", "whole_by_length", "best_word", "tenth_word", "baseline")
_CELLS = ("best_cell", "best_cell_by_length")
_BAR = ("peak", "size")
_SIZES, _EACH = (10, 40, 160, 640), 3
_LARGEST = 20_000
"""In a larger collection few things are absent, so the threshold stops rising."""
_REFUSED = 0.95
"""The share of absent things that should return nothing. Nonsense comes on top."""
_LEAST_RIGHT = 3
"""For a rarer word the best bar keeps one picture, which teaches nothing about the rest."""
_TRANSLATED = 0.2
"""A word has up to six translations, so each counts less."""


@dataclass(frozen=True)
class Fitted:
    scoring: Scoring
    presence: Linear
    machine: float
    """The weight of a machine tag's confidence."""
    highest_log_odds: float
    """That of the best picture, for all but 1% of the queries."""


@dataclass(frozen=True, eq=False)
class _Asked:
    kind: Literal["word", "caption", "translation", "absent", "nonsense"]
    text: TextVector
    judged: Judged


def fit(sets: Mapping[str, Pictures], captioned: Pictures, texts: Texts) -> Fitted:
    """Of `captioned`, only the captions of every second picture are used."""
    groups = [(one, list(_questions(name, one, texts))) for name, one in sets.items()]
    groups.append((captioned, list(_captions(captioned, texts))))
    english = [[q.judged for q in asked if q.kind in ("word", "caption")] for _, asked in groups]
    score = objectives.for_ranking(equally_weighted(english), [*_WHOLE, *_CELLS])
    scored = equally_weighted(
        [[one.with_features({"score": score(one.features)}) for one in some] for some in english]
    )
    estimate = objectives.for_estimate(scored, [*_WHOLE, "commonness", "length"])
    machine = objectives.for_precision(scored, "machine")

    searched = [
        [
            [_search(one, pictures, rows, score) for one in asked]
            for rows in collections_of(len(pictures), _SIZES, _EACH)
        ]
        for pictures, asked in groups
    ]
    present = equally_weighted(
        [
            [q.judged for some in group for q in some if q.judged.right.sum() >= _LEAST_RIGHT]
            for group in searched
        ]
    )
    bar = objectives.for_bar(present, _BAR)
    highest = [np.max(one.features["score"] - bar(one.features)) for one in present]
    return Fitted(
        Scoring(score, estimate, bar),
        _presence(searched),
        machine,
        float(np.quantile(highest, 0.99)),
    )


def _questions(name: str, pictures: Pictures, texts: Texts) -> Iterator[_Asked]:
    nothing = np.zeros(len(pictures), np.bool_)
    for word in sorted({tag for entry in pictures.entries for tag in entry.tags}):
        right = pictures.showing(frozenset([texts.lexicon.key(word)]))
        yield _Asked("word", texts[word], _judged(pictures, texts, word, right))
        for text in texts.translations(word):
            judged = _judged(pictures, texts, text, right, _TRANSLATED)
            yield _Asked("translation", texts[text], judged)
    for thing in texts.absent_from(name):
        yield _Asked("absent", texts[thing], _judged(pictures, texts, thing, nothing))
        for text in texts.translations(thing)[:1]:
            yield _Asked(
                "absent", texts[text], _judged(pictures, texts, text, nothing, _TRANSLATED)
            )
    for text in texts.nonsense:
        yield _Asked("nonsense", texts[text], _judged(pictures, texts, text, nothing))


def _captions(pictures: Pictures, texts: Texts) -> Iterator[_Asked]:
    for row in range(0, len(pictures), 2):
        for caption in pictures.entries[row].captions:
            text, right = caption.removesuffix("."), np.arange(len(pictures)) == row
            yield _Asked("caption", texts[text], _judged(pictures, texts, text, right))


def _judged(pictures: Pictures, texts: Texts, text: str, right: Mask, weight: float = 1) -> Judged:
    embedded, lexicon = texts[text], texts.lexicon
    # As in `hybrid`, each word of a sentence may meet a machine tag.
    terms = [term.text for term in parse(text, lexicon, lambda _: False).terms] or [text]
    keys = [lexicon.key(term) for term in terms]
    tagged = [sum(one.machine_tags.get(key, 0) for key in keys) for one in pictures.analysed]
    found = {
        **features.text_and_whole(pictures.vectors @ embedded.vector, pictures.baselines, embedded),
        **features.text_and_cells(pictures.cells, embedded),
        "machine": np.array(tagged) / len(keys),
    }
    return Judged(found, right, weight)


def _search(asked: _Asked, pictures: Pictures, rows: Rows, score: Linear) -> _Asked:
    """The same query on a collection of only `rows`, with the cut-off's features."""
    judged = asked.judged
    scores, cosines = score(judged.features)[rows], np.asarray(judged.features["whole"])[rows]
    found = cutoff.of_pictures(scores, cosines, pictures.baselines[rows], asked.text, len(rows))
    features = {**found, "score": scores}
    return replace(asked, judged=Judged(features, judged.right[rows], judged.weight))


def _presence(searched: Sequence[Sequence[Sequence[_Asked]]]) -> Linear:
    """`searched` has the queries on each collection that was drawn from each set."""
    cases: list[list[Judged]] = []
    absent: list[list[Features]] = []
    for collections in searched:
        cases.append([])
        for asked in collections:
            for one in asked:
                shown = one.judged.right.any()
                # Labels are incomplete, so a word that no label has may still be shown.
                if shown or one.kind in ("absent", "nonsense"):
                    found = {k: v for k, v in one.judged.features.items() if k != "score"}
                    cases[-1].append(Judged(found, np.array([shown]), one.judged.weight))
            absent.append([one.judged.features for one in asked if one.kind == "absent"])
    model = objectives.for_log_odds(equally_weighted(cases), list(cases[0][0].features))
    return objectives.refusing(model, [some for some in absent if some], _REFUSED, _LARGEST)
