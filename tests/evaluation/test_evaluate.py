import json

import pytest

from service import cli, picture
from support import dataset
from tagbridge.errors import InvalidInputError
from tagbridge.evaluation import page
from tagbridge.evaluation.run import Options, evaluate

COLOURS = {"<b>ember</b>": (230, 40, 20), "moss": (20, 170, 40), "lagoon": (20, 60, 230)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three plain colours, with labels as a European Excel saves them."""
    folder = tmp_path_factory.mktemp("colours")
    (folder / "images").mkdir()
    labels, blobs = ["Image;Category;Tags"], ["image,blobs"]
    for index, (word, colour) in enumerate(COLOURS.items()):
        for number in range(24):
            name = f"{index}-{number}.jpg"
            (folder / "images" / name).write_bytes(picture(number, (48, 32), colour))
            labels.append(f"{name};{word};{word.upper() if number == 3 else word}")
            blobs.append(f"{name},{index}|{3 + number % 4}")
    (folder / "labels.csv").write_text("\r\n".join(labels), "utf-8-sig")
    (folder / "blobs.csv").write_text("\n".join(blobs))
    return folder


def run(settings, *arguments, **options):
    return evaluate(settings, Options(*arguments, **options), lambda *_: None)


def by_name(table):
    return {next(iter(row.values())): row for row in table.rows}


def test_the_command_prints_json_and_writes_a_page(sqlite_settings, folder, tmp_path):
    options = ["--task", "categories", "--splits", 2, "--report", tmp_path / "out", "--json"]
    report = json.loads(cli(sqlite_settings, "evaluate", folder, *options).stdout)
    best = report["tables"]["accuracy"]["rows"][-1]
    assert (best["model"], best["top_1"], best["top_1_sd"]) == ("score fusion", 1, 0)
    assert report["confusion"]["counts"] == [[24, 0, 0], [0, 24, 0], [0, 0, 24]]
    html = (tmp_path / "out" / "index.html").read_text()
    assert "mixture order" in html and "&lt;b&gt;ember" in html and "<b>" not in html
    assert not sqlite_settings.data_dir.exists()


@pytest.mark.slow
def test_tags_with_the_papers_variants(sqlite_settings, folder):
    report = run(sqlite_settings, folder, "tags", "bhmmm", {"blobs": "20"}, splits=1, variants=True)
    row = by_name(report.tables["per_word"])["all test words"]
    assert (row["words"], row["recall"], row["mAP"]) == (3, 1, 1)
    assert row["precision"] == pytest.approx(1 / 3), "five tags means all three words"
    assert [len(report.tables[f"priors_{name}"].rows) for name in ("pixels", "blobs")] == [6, 6]
    assert "<b>" not in page.render(report)


@pytest.mark.slow
def test_search_beats_random_tags(sqlite_settings, folder, tmp_path):
    (tmp_path / "absent.txt").write_text("# not there\nxqzzy\nmoss\n")
    # One tag an image. By default sc-ct gives two of these three words, so that two colours get
    # the same pair. `words` ignores confidence, so it cannot tell those apart and scores 2/3.
    one_tag = {"epsilon": "0.7"}
    absent = tmp_path / "absent.txt"
    report = run(sqlite_settings, folder, "search", "sc-ct", one_tag, absent=absent, details=True)
    rows = by_name(report.tables["scenarios"])
    for scenario in ("scenario_2", "scenario_3"):
        assert min(rows[name][scenario] for name in ("words", "IRM")) > 0.9
        assert rows["random tags"][scenario] < 0.5
    found = [
        (r["images"], r["return_nothing"], r["return_a_right_hit"])
        for r in report.tables["cutoff"].rows
    ]
    assert found == [(36, 0.5, 1), (72, 0.5, 1)]
    details = report.tables["details"].rows
    assert [(row["images"], row["queries"]) for row in details] == [(36, 36), (72, 36)]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("name,tags\na.jpg,x", "column `image`"),
        ("image,tags\nb.jpg,x", "'b.jpg'"),
        ("image,split\na.jpg,dev", "'dev'"),
        ("image,category\na.jpg,x", "`tags`"),
    ],
)
def test_faulty_labels_are_named(sqlite_settings, tmp_path, labels, cause):
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "a.jpg").write_bytes(picture())
    (tmp_path / "labels.csv").write_text(labels)
    with pytest.raises(InvalidInputError, match=cause):
        run(sqlite_settings, tmp_path, "tags", "sc-ct")


def test_the_shipped_bundle_keeps_its_quality(sqlite_settings):
    def measure(task, tagger, table):
        return by_name(
            run(sqlite_settings, dataset("corel5k"), task, tagger, builtin=True).tables[table]
        )

    assert measure("categories", "sc-ct", "accuracy")["score fusion"]["top_1"] >= 0.5
    own = measure("tags", "sc-ct", "per_image")["own tags"]
    assert 6 <= own["tags_an_image"] <= 8 and own["precision"] >= 0.22 and own["recall"] >= 0.44
    words = measure("tags", "bhmmm", "per_word")["all test words"]
    assert words["words"] == 263 and words["recalled"] > 122 and words["mean_f1"] >= 0.2
