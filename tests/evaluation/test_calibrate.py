"""`tagbridge calibrate` on a tiny checkpoint, and the records that it writes."""

import json

import pytest
from typer.testing import CliRunner

from checkpoints import tiny_checkpoint
from service import C, picture, running, upload
from support import dataset
from tagbridge.cli import app
from tagbridge.errors import InvalidInputError
from tagbridge_models.embedding import Embedder
from tagbridge_models.embedding.record import default_record, shipped_records
from tagbridge_models.errors import ModelUnavailableError


def calibrate(model, data, output, *options):
    arguments = ["calibrate", str(model), "--data", str(data), "--output", str(output), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_one_command_makes_a_record_that_serves(sqlite_settings, tmp_path, monkeypatch):
    for name in ("coco", "met", "corel5k"):
        header, *rows = (dataset(name) / "labels.csv").read_text("utf-8").splitlines()
        (tmp_path / name).mkdir()
        (tmp_path / name / "images").symlink_to(dataset(name).resolve() / "images")
        (tmp_path / name / "labels.csv").write_text("\n".join([header, *rows[:30]]), "utf-8")
    model, output, cache = tiny_checkpoint(tmp_path / "model"), tmp_path / "record", tmp_path / "c"
    monkeypatch.setenv("TAGBRIDGE_CACHE_DIR", str(cache))
    monkeypatch.setenv("TAGBRIDGE_EMBEDDING_PRECISION", "float32")
    assert not Embedder.open(str(model), cache).record.calibrated

    assert f"TAGBRIDGE_EMBEDDING_MODEL={output}" in calibrate(model, tmp_path, output).output

    record, default = Embedder.open(str(output), cache).record, default_record()
    assert {file.name for file in output.iterdir()} == {f.name for f in default.folder.iterdir()}
    assert record.vocabulary.texts == default.vocabulary.texts
    assert record.tags["cells"].keys() == default.tags["cells"].keys()
    assert record.tags["cells"] != default.tags["cells"]
    assert record.search.keys() == default.search.keys() and record.search != default.search
    chosen = {"tagger": "siglip", "embedding_model": str(output), "embedding_precision": "float32"}
    with running(sqlite_settings, **chosen, cache_dir=cache) as client:
        upload(client, picture(1), "one")
        assert client.post(f"{C}/search", files={"file": picture(1)}).json()["total"] == 1

    (tmp_path / "model").rename(tmp_path / "moved")
    tiny_checkpoint(tmp_path / "model", seed=1)
    with pytest.raises(ModelUnavailableError, match="made for other weights"):
        Embedder.open(str(output), cache)


def test_missing_sets_are_named_before_any_download(tmp_path):
    with pytest.raises(InvalidInputError, match="lacks the labelled sets coco, met, corel5k"):
        calibrate("nobody/nothing", tmp_path, tmp_path / "record")


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "is damaged"), (json.dumps({"format_version": 99}), "newer release")],
)
def test_an_unusable_record_is_named(tmp_path, text, message):
    (tmp_path / "record.json").write_text(text)
    with pytest.raises(ModelUnavailableError, match=message):
        Embedder.open(str(tmp_path), tmp_path)


def test_every_built_in_record_is_whole():
    default = default_record()
    for record in shipped_records().values():
        assert len(record.revision) == 40
        assert (record.tags.keys(), record.search.keys()) == (
            default.tags.keys(),
            default.search.keys(),
        )
        assert record.background.shape == (2, record.vocabulary.vectors.shape[1])
        assert {f.name for f in record.folder.iterdir()} == {
            f.name for f in default.folder.iterdir()
        }
