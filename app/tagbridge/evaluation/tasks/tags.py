"""How well a tagger's tags agree with people's, for each image and for each word."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tagbridge.evaluation import metrics
from tagbridge.evaluation.datasets import Labelled, Split
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.metrics import PerWord, marks
from tagbridge.evaluation.report import Plot, Row, Table, averaged, points
from tagbridge.evaluation.tasks import mixtures
from tagbridge_models.arrays import Doubles, Floats
from tagbridge_models.taggers import bhmmm
from tagbridge_models.taggers.base import Annotation, Tagger
from tagbridge_models.taggers.sc_ct.training import ScCtTagger

_TAGS = 5
_SHOWN_IMAGES = 50


@dataclass(frozen=True)
class _Answers:
    """The tagger's tags for one image, with confidences, spelled as in the labels."""

    freely: Mapping[str, float]
    five: Mapping[str, float]
    five_shared: Mapping[str, float]
    scores: Floats


@dataclass(frozen=True)
class _Outcome:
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


def measure(experiment: Experiment) -> None:
    outcomes = [_test(experiment, split) for split in experiment.splits("tags")]
    report = experiment.report
    report.facts["calibration_error"] = float(np.mean([o.reliability()[2] for o in outcomes]))
    report.tables["per_word"] = Table(
        "For each word, at five tags an image",
        averaged(list(map(_word_rows, outcomes)), "f1_of_means"),
    )
    report.tables["per_image"] = Table(
        "For each image", averaged(list(map(_image_rows, outcomes)), "precision")
    )
    _describe(experiment, outcomes[0])
    if experiment.options.variants and experiment.kind.package == bhmmm.__name__:
        _split_by_concreteness(experiment, outcomes[0])
        mixtures.compare(experiment, outcomes[0].split)


def _test(experiment: Experiment, split: Split) -> _Outcome:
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
        return _Answers(
            respelled(annotate()),
            respelled(annotate(limit=_TAGS)),
            respelled(annotate(limit=_TAGS, blocked=others)),
            tagger.scores(picture),
        )

    answers = experiment.each("test images", answer, split.test)
    known = [spelling[term.tag] for term in tagger.terms]
    return _Outcome(split, tagger, known, sorted(shared), answers)


def _words(entries: Sequence[Labelled]) -> set[str]:
    return {tag for entry in entries for tag in entry.tags}


def _word_rows(outcome: _Outcome) -> list[Row]:
    protocols = [
        ("all test words", outcome.test_words, False),
        ("shared words only", outcome.shared, True),
    ]
    return [
        {
            "protocol": name,
            **outcome.per_word(words, shared=shared).summary(),
            "mAP": float(outcome.average_precisions(words).mean()),
        }
        for name, words, shared in protocols
        if words
    ]


def _image_rows(outcome: _Outcome) -> list[Row]:
    freely = [answer.freely for answer in outcome.answers]
    cases: list[tuple[str, Sequence[Collection[str]], Sequence[Collection[str]]]] = [
        ("own tags", outcome.truth, freely),
        ("own tags, five given", outcome.truth, [answer.five for answer in outcome.answers]),
    ]
    tagger, categories = outcome.tagger, [entry.category or "" for entry in outcome.split.test]
    if isinstance(tagger, ScCtTagger) and set(categories) <= set(tagger.categories):
        tags_of = {
            name: [outcome.known[column] for column in np.flatnonzero(row).tolist()]
            for name, row in zip(tagger.categories, tagger.tag_model.category_tags, strict=True)
        }
        cases.append(("its category's tags", [tags_of[name] for name in categories], freely))
    return [{"against": name, **metrics.per_image(truth, given)} for name, truth, given in cases]


def _describe(experiment: Experiment, outcome: _Outcome) -> None:
    """The details of the first split."""
    report, split, words = experiment.report, outcome.split, outcome.test_words
    trained_on = experiment.training_part([*split.train, *split.validation])
    examples = Counter(tag for entry in trained_on for tag in entry.tags)
    figures, precisions = outcome.per_word(words), outcome.average_precisions(words)
    rows: list[Row] = [
        {
            "word": word,
            "training_images": examples[word],
            **{name: float(values[column]) for name, values in vars(figures).items()},
            "average_precision": float(precisions[column]),
        }
        for column, word in enumerate(words)
    ]
    report.tables["words"] = Table("Every word", rows, long=True)
    samples: list[Row] = [
        {"image": entry.id, "own_tags": ", ".join(entry.tags), "given": ", ".join(answer.freely)}
        for entry, answer in zip(split.test[:_SHOWN_IMAGES], outcome.answers, strict=False)
    ]
    report.tables["samples"] = Table("The first test images", samples, long=True)

    recalls = np.linspace(0, 1, 21)
    curve = metrics.mean_curve(marks(outcome.truth, words), outcome.scores(words), recalls)
    report.plots["precision_recall"] = Plot(
        "Images ranked by a word, averaged over the words",
        "recall",
        "precision",
        {"mean": points(recalls, curve)},
    )
    said, found, _ = outcome.reliability()
    series = {"measured": points(said, found), "ideal": points([0, 1], [0, 1])}
    report.plots["calibration"] = Plot(
        "Calibration of five tags", "confidence", "share right", series
    )
    if examples:
        dots = {"words": points([examples[word] for word in words], figures.f1)}
        report.plots["examples"] = Plot(
            "Each word's F1 by its training images", "training images", "F1", dots, words
        )


def _split_by_concreteness(experiment: Experiment, outcome: _Outcome) -> None:
    rows: list[Row] = [
        {"concepts": name, **outcome.per_word(words).summary()}
        for name, words in mixtures.by_concreteness(outcome.test_words).items()
    ]
    experiment.report.tables["concreteness"] = Table(
        "Concrete and abstract words (model-labelled)", rows
    )
