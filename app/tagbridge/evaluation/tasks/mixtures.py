"""Tables 1 and 3 of Shi et al. (2006): three priors at two mixture sizes."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbridge.errors import InvalidInputError
from tagbridge.evaluation import labels
from tagbridge.evaluation.datasets import Labelled, Split, abstract_words
from tagbridge.evaluation.experiment import Experiment
from tagbridge.evaluation.metrics import PerWord, marks
from tagbridge.evaluation.report import Row, Table
from tagbridge.services.tagging import training
from tagbridge_models.generative.hierarchical import Prior
from tagbridge_models.taggers import bhmmm
from tagbridge_models.vision.blobs import count_blobs, patch_features

_PRIORS: tuple[Prior, ...] = ("none", "two-level", "multi-level")
_COMPONENTS = (5, 25)
_TAGS = 5
_MOST_BLOBS = 2000


def compare(experiment: Experiment, split: Split) -> None:
    """From pixels, and from the folder's blobs.csv if it has one. Both in the paper's form."""
    params = training.parse_params("bhmmm", {**asdict(bhmmm.PAPER), **experiment.options.params})
    train = experiment.training_part([*split.train, *split.validation])
    if not train:
        raise InvalidInputError("--variants trains, and this split has no training images.")
    centres, counts = bhmmm.learn_blobs(labels.pixel_examples(train), params)

    def count(entry: Labelled) -> NDArray[Any]:
        return count_blobs(patch_features(labels.pixels_of(entry), params.working_size), centres)

    sources = {"pixels": np.vstack([counts, *experiment.each("test images", count, split.test)])}
    if (path := experiment.options.folder / "blobs.csv").exists():
        sources["blobs"] = _read_blobs(path, [*train, *split.test])
    for name, found in sources.items():
        rows = _six_models(experiment, params, found, train, split.test)
        experiment.report.tables[f"priors_{name}"] = Table(
            f"The paper's six models, from {name}", rows
        )


def by_concreteness(words: Sequence[str]) -> dict[str, list[str]]:
    abstract = abstract_words()
    groups = {
        "concrete": [word for word in words if word not in abstract],
        "abstract": [word for word in words if word in abstract],
    }
    return groups if all(groups.values()) else {}


def _six_models(
    experiment: Experiment,
    params: bhmmm.Params,
    counts: NDArray[Any],
    train: Sequence[Labelled],
    test: Sequence[Labelled],
) -> list[Row]:
    """`counts` holds the training images and then the test images."""
    truth = [entry.tags for entry in test]
    words = sorted({tag for tags in truth for tag in tags})

    def row(variant: tuple[Prior, int]) -> Row:
        prior, components = variant
        model = bhmmm.fit_words(
            counts[: len(train)],
            [entry.tags for entry in train],
            replace(params, prior=prior, components=components),
            experiment.context.models.lexicon,
        )
        best = np.argsort(-model.scores(counts[len(train) :]), axis=1, kind="stable")[:, :_TAGS]
        given = [[model.terms[column].tag for column in columns] for columns in best]

        def summary(chosen: Sequence[str]) -> dict[str, float]:
            return PerWord.of(marks(truth, chosen), marks(given, chosen)).summary()

        overall = summary(words)
        cells = {name: overall[name] for name in ("recalled", "precision", "recall", "mean_f1")}
        for group, chosen in by_concreteness(words).items():
            cells |= {f"{group}_{name}": summary(chosen)[name] for name in ("recalled", "mean_f1")}
        return {"prior": prior, "components": components, **cells}

    return experiment.each("models", row, list(product(_PRIORS, _COMPONENTS)))


def _read_blobs(path: Path, entries: Sequence[Labelled]) -> NDArray[np.uint16]:
    columns = labels.read_columns(path, ("image", "blobs"))
    cells = dict(zip(columns["image"], columns["blobs"], strict=True))
    counts = np.zeros((len(entries), _MOST_BLOBS), np.uint16)
    for row, entry in zip(counts, entries, strict=True):
        try:
            blobs = [int(blob) for blob in cells[entry.id].split("|") if blob]
            row[:] = np.bincount(blobs, minlength=_MOST_BLOBS)
        except (KeyError, ValueError) as error:
            raise InvalidInputError(
                f"{path} needs a row for {entry.id!r} of numbers below {_MOST_BLOBS}, joined by |."
            ) from error
    return counts[:, : np.flatnonzero(counts.any(axis=0)).max(initial=0) + 1]
