"""The `tags` task: tables and plots of how well a tagger's tags agree with people's."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from tagbridge.evaluation import metrics
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.metrics import marks
from tagbridge.evaluation.report import Plot, Row, Table, averaged, points
from tagbridge.evaluation.tasks import boxes, mixtures
from tagbridge.evaluation.tasks.tag_outcomes import Outcome, run_tagger
from tagbridge_models.taggers import bhmmm
from tagbridge_models.taggers.sc_ct.training import ScCtTagger

_SHOWN_IMAGES = 50


def measure(experiment: Experiment) -> None:
    outcomes = [run_tagger(experiment, split) for split in experiment.splits("tags")]
    report = experiment.report
    report.facts["calibration_error"] = float(np.mean([o.reliability()[2] for o in outcomes]))
    report.tables["per_word"] = Table(
        "For each word, at five tags an image",
        averaged(list(map(_word_rows, outcomes)), "f1_of_means"),
    )
    report.tables["per_image"] = Table(
        "For each image", averaged(list(map(_image_rows, outcomes)), "precision")
    )
    if (experiment.options.folder / boxes.FILE).is_file():
        report.tables["boxes"] = Table("Boxes of right tags", _box_rows(experiment, outcomes))
    _describe(experiment, outcomes[0])
    if experiment.options.variants and experiment.kind.package == bhmmm.__name__:
        _split_by_concreteness(experiment, outcomes[0])
        mixtures.compare(experiment, outcomes[0].split)


def _word_rows(outcome: Outcome) -> list[Row]:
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


def _image_rows(outcome: Outcome) -> list[Row]:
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


def _box_rows(experiment: Experiment, outcomes: Sequence[Outcome]) -> list[Row]:
    key = experiment.context.models.lexicon.key
    objects = boxes.read_boxes(experiment.options.folder, key)
    cases: dict[str, list[boxes.Case]] = {"as given": [], "five given": []}
    for outcome in outcomes:
        for entry, answer in zip(outcome.split.test, outcome.answers, strict=True):
            for found, given in zip(cases.values(), (answer.freely, answer.five), strict=True):
                right = [tag for tag in given if (entry.id, key(tag)) in objects]
                found += [(answer.boxes[tag], objects[entry.id, key(tag)]) for tag in right]
    return [{"tags": name, **boxes.summary(found)} for name, found in cases.items() if found]


def _describe(experiment: Experiment, outcome: Outcome) -> None:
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


def _split_by_concreteness(experiment: Experiment, outcome: Outcome) -> None:
    rows: list[Row] = [
        {"concepts": name, **outcome.per_word(words).summary()}
        for name, words in mixtures.by_concreteness(outcome.test_words).items()
    ]
    experiment.report.tables["concreteness"] = Table(
        "Concrete and abstract words (model-labelled)", rows
    )
