"""Teaching helps on real photos, and no kind of reviewer makes the tags worse."""

import csv

import pytest

from support import dataset
from tagbridge.errors import InvalidInputError
from tagbridge.evaluation.run import Options, evaluate
from tagbridge.settings import Settings

PHOTOS = 60


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    coco, folder = dataset("coco"), tmp_path_factory.mktemp("coco")
    (folder / "images").symlink_to(coco / "images")
    with (coco / "labels.csv").open(encoding="utf-8") as source:
        rows = list(csv.reader(source))[: PHOTOS + 1]
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as target:
        csv.writer(target).writerows(rows)
    return folder


@pytest.mark.slow
def test_answers_raise_f1_on_unseen_photos(folder):
    options = Options(folder, "teaching", "learned", builtin=True, splits=2, variants=True)
    report = evaluate(Settings(), options, lambda *_: None)
    rows = {row["reviewer"]: row for row in report.tables["teaching"].rows}
    assert rows["queue"]["f1_at_300"] > rows["queue"]["f1_at_0"] + 0.04
    # Each seed is tested on 30 photos, where one tag is worth about 0.01.
    assert min(row["worst_change"] for row in rows.values()) > -0.025
    assert len(report.plots["teaching"].series["queue"]) == 6


def test_a_tagger_that_takes_no_answers_is_refused(folder):
    with pytest.raises(InvalidInputError, match="does not learn from answers"):
        evaluate(Settings(), Options(folder, "teaching", "sc-ct"), lambda *_: None)
