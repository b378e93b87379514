"""Floors under the quality of `siglip`, `learned`, hybrid search and the cut-off, on real photos.

The figures come from `evaluate`, on a seeded part of corel5k's training split. They are not
comparable with docs/results.md, which measures the whole test split.
"""

import csv
import random
import statistics
from collections import Counter

import pytest

from support import ROOT, dataset
from tagbridge.evaluation.run import Options, evaluate
from tagbridge.settings import Settings

CATEGORIES, TRAIN_EACH, TEST_EACH = 12, 10, 8
FEWEST_IMAGES_A_WORD = 4

# Each test names the figures that were measured, and the floor lies this far below them. The 8-bit
# embeddings differ a little between processors, which flips close decisions. One flip moves a
# figure by up to 0.02, since there are only 51 words.
MARGIN = 0.03


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    corel = dataset("corel5k")
    with (corel / "labels.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train" and row["tags"]]
    rng, chosen = random.Random(0), []
    for category in rng.sample(sorted({row["category"] for row in rows}), CATEGORIES):
        own = rng.sample(
            [row for row in rows if row["category"] == category], TRAIN_EACH + TEST_EACH
        )
        chosen += [(row, "train" if n < TRAIN_EACH else "test") for n, row in enumerate(own)]
    # A word on one or two images would score 0 or 1 by luck.
    images = Counter(tag for row, _ in chosen for tag in row["tags"].split("|"))

    folder = tmp_path_factory.mktemp("corel")
    (folder / "images").symlink_to(corel / "images")
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "split", "tags"])
        for row, split in chosen:
            tags = [tag for tag in row["tags"].split("|") if images[tag] >= FEWEST_IMAGES_A_WORD]
            writer.writerow([row["image"], split, "|".join(tags)])
    return folder


@pytest.fixture(scope="module")
def measure(folder, tmp_path_factory):
    """Embeddings are shared within a run only: kept ones would hide a fault in making them."""
    cache = tmp_path_factory.mktemp("cache")
    for built in Settings().cache_dir.glob("*.graph"):
        (cache / built.name).symlink_to(built)

    def measure(task, tagger, **options):
        options = Options(folder, task, tagger, **options)
        return evaluate(Settings(cache_dir=cache), options, lambda *_: None)

    return measure


def row(report, table, name):
    return next(row for row in report.tables[table].rows if name in row.values())


def chosen_tags(report):
    """When the tagger decides how many to give. By F1, since precision may be traded for recall."""
    own = row(report, "per_image", "own tags")
    return {"f1": statistics.harmonic_mean([own["precision"], own["recall"]])}


def assert_holds(figures, **measured):
    fallen = {
        name: (figures[name], before)
        for name, before in measured.items()
        if figures[name] < before - MARGIN
    }
    assert not fallen


def test_siglip_with_the_collections_words(measure):
    report = measure("tags", "siglip")
    assert_holds(row(report, "per_word", "all test words"), f1_of_means=0.516, mAP=0.614)
    assert_holds(chosen_tags(report), f1=0.492)


def test_siglip_with_the_default_vocabulary(measure):
    """These are low because most fitting words are not among Corel's few labels."""
    report = measure("tags", "siglip", builtin=True)
    assert_holds(row(report, "per_word", "all test words"), f1_of_means=0.383, mAP=0.555)
    assert_holds(chosen_tags(report), f1=0.251)


def test_learned(measure):
    report = measure("tags", "learned")
    assert_holds(row(report, "per_word", "all test words"), f1_of_means=0.625, mAP=0.71)
    assert_holds(chosen_tags(report), f1=0.641)
    assert report.facts["calibration_error"] < 0.088 + MARGIN


def test_hybrid_search_and_the_cut_off(measure):
    report = measure("search", "siglip", absent=ROOT / "benchmarks" / "absent-queries.txt")
    hybrid = row(report, "scenarios", "hybrid")
    assert_holds(hybrid, scenario_2=0.736, scenario_3=0.62)
    # Scenario 1 has only 15 pairs of six words here, so one picture can move it by 0.03.
    assert hybrid["scenario_1"] >= 0.687 - 2 * MARGIN
    assert_holds(report.tables["words"].rows[0], mean_average_precision=0.645)
    # The cut-off may trade one kind of error for the other, so their mean is held more tightly.
    for figures, mean in zip(report.tables["cutoff"].rows, (0.956, 0.946), strict=True):
        assert_holds(figures, return_nothing=0.91, return_a_right_hit=0.941)
        both = (figures["return_nothing"] + figures["return_a_right_hit"]) / 2
        assert both >= mean - MARGIN
