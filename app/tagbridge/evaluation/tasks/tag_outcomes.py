"""Runs a tagger on a split's test images, and scores its tags against the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tagbridge.evaluation import metrics
from tagbridge.evaluation.datasets import Labelled, Split
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.metrics import PerWord, marks
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.embedding import Box
from tagbridge_models.taggers.base import Annotation, Tagger

_TAGS = 5


@dataclass(frozen=True)
class _Answers:
    """The tagger's tags for one image, with confidences, spelled as in the labels."""

    freely: Mapping[str, float]
    """As many as the tagger chooses to give."""
    five: Mapping[str, float]
    five_shared: Mapping[str, float]
    """The best five of the words that are in both the training and the test images."""
    scores: Floats
    boxes: Mapping[str, Box | None]
    """Of the tags in `freely` and `five`."""


@dataclass(frozen=True)
class Outcome:
    split: Split
    tagger: Tagger
    known: Sequence[str]
    """The tagger's words, in the folder's spelling."""
    shared: Sequence[str]
    answers: Sequence[_Answers]

    @property
    def truth(self) -> list[tuple[str, ...]]:
        return [entry.tags for entry in self.split.test]

    @property
    def test_words(self) -> list[str]:
        return sorted({tag for tags in self.truth for tag in tags})

    def per_word(self, words: Sequence[str], *, shared: bool = False) -> PerWord:
        given = [answer.five_shared if shared else answer.five for answer in self.answers]
        return PerWord.of(marks(self.truth, words), marks(given, words))

    def scores(self, words: Sequence[str]) -> Doubles:
        """A word that the tagger does not know scores the same on every image."""
        columns = {word: column for column, word in enumerate(self.known)}
        known = np.array([np.append(answer.scores, 0) for answer in self.answers], np.float64)
        return known[:, [columns.get(word, -1) for word in words]]

    def average_precisions(self, words: Sequence[str]) -> Doubles:
        truth, scores = marks(self.truth, words), self.scores(words)
        return np.array(list(map(metrics.average_precision, truth.T, scores.T)))

    def reliability(self) -> tuple[Doubles, Doubles, float]:
        pairs = [
            (confidence, tag in tags)
            for answer, tags in zip(self.answers, self.truth, strict=True)
            for tag, confidence in answer.five.items()
        ]
        confidences, right = np.array(pairs).reshape(-1, 2).T
        return metrics.reliability(confidences, right > 0)


def run_tagger(experiment: Experiment, split: Split) -> Outcome:
    tagger, key = experiment.load_tagger(split).tagger, experiment.context.models.lexicon.key
    folder_word = {key(word): word for word in experiment.words}
    spelling = {term.tag: folder_word.get(key(term.tag), term.tag) for term in tagger.terms}
    shared = (
        _words(split.test) & set(spelling.values()) & (_words(split.train) or _words(split.test))
    )
    others = {tag for tag, word in spelling.items() if word not in shared}

    def respelled(annotation: Annotation) -> dict[str, float]:
        return {spelling[tag.tag]: tag.confidence for tag in annotation.tags}

    def answer(entry: Labelled) -> _Answers:
        picture = experiment.picture(entry)
        annotate = partial(tagger.annotate, picture)
        freely, five = annotate(), annotate(limit=_TAGS)
        return _Answers(
            respelled(freely),
            respelled(five),
            respelled(annotate(limit=_TAGS, blocked=others)),
            tagger.scores(picture),
            {spelling[tag.tag]: tag.box for tag in (*freely.tags, *five.tags)},
        )

    answers = experiment.each("test images", answer, split.test)
    known = [spelling[term.tag] for term in tagger.terms]
    return Outcome(split, tagger, known, sorted(shared), answers)


def _words(entries: Sequence[Labelled]) -> set[str]:
    return {tag for entry in entries for tag in entry.tags}
