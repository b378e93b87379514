"""Cells and boxes through the service: storing, exporting, upgrading and changing model."""

import io
import json
import threading

import pytest
from PIL import Image
from sqlalchemy import delete, func, select, update

from checkpoints import tiny_checkpoint
from service import C, changed, eventually, finished, picture, running, upload
from support import dataset
from tagbridge.db import tables
from tagbridge.evaluation.labels import read_labels
from tagbridge.services.tagging import staging
from tagbridge_models.lexicon import Lexicon


def giraffe_in_a_corner():
    """A photo in the lower right quarter of a grey picture."""
    entries = read_labels(dataset("coco"), Lexicon.load())
    photo = Image.open(next(entry.path for entry in entries if entry.tags == ("giraffe",)))
    image, file = Image.new("RGB", (640, 480), "grey"), io.BytesIO()
    image.paste(photo.resize((320, 240)), (320, 240))
    image.save(file, "PNG")
    return file.getvalue()


def boxes(image):
    return {tag["tag"]: tag["box"] for tag in image["tags"]}


def job_of(client, kind):
    def listed():
        return [job for job in client.get("/v1/jobs").json()["items"] if job["kind"] == kind]

    return eventually(listed, f"a {kind} job")[0]


def found(client, **params):
    reply = client.get(f"{C}/search", params={"ranker": "visual", "cutoff": "off", **params})
    assert reply.status_code == 200, reply.text
    return [item["id"] for item in reply.json()["results"]], reply.json()["warnings"]


def test_boxes_are_stored_exported_and_given_to_pictures_without_cells(settings):
    settings, photo = changed(settings, tagger="siglip"), giraffe_in_a_corner()
    with running(settings) as client:
        before = boxes(upload(client, photo, "corner", tags=["mine"]))
        assert before["mine"] is None
        left, top, right, bottom = before["giraffe"]
        assert (left + right) / 2 > 0.5 and (top + bottom) / 2 > 0.5
        annotated = boxes(client.post("/v1/annotate", content=photo).json())
        assert annotated | {"mine": None} == before

        exported = client.get(f"{C}/export", params={"format": "jsonl"}).content
        assert boxes(json.loads(exported.splitlines()[0])) == before
        client.delete(f"{C}/machine-tags").raise_for_status()
        files = {"file": ("export.jsonl", exported)}
        finished(client, client.post(f"{C}/imports", files=files).json())
        assert boxes(client.get(f"{C}/images/corner").json()) == before

        with client.app.state.context.database.write() as connection:
            connection.execute(delete(tables.cells))
            connection.execute(update(tables.machine_tags).values(box=None))
        assert found(client, q="giraffe")[0] == ["corner"]

    with running(settings) as client:
        assert finished(client, job_of(client, "cells"))["result"] == {"updated": 1}
        assert boxes(client.get(f"{C}/images/corner").json()) == before
        with client.app.state.context.database.read() as connection:
            assert connection.scalar(select(func.length(tables.cells.c.data))) < 5400


@pytest.mark.parametrize("earlier_is_at_hand", [True, False])
def test_search_answers_while_the_model_changes(
    settings, tmp_path, monkeypatch, earlier_is_at_hand
):
    old, new = (tiny_checkpoint(tmp_path / name, seed) for seed, name in enumerate(["old", "new"]))
    settings = changed(
        settings, tagger="siglip", embedding_precision="float32", cache_dir=tmp_path / "cache"
    )
    with running(settings, embedding_model=str(old)) as client:
        for seed in range(3):
            upload(client, picture(seed), str(seed), tags=["cat"] if seed else [])
        before = found(client, q="dog"), found(client, like="0")
    if not earlier_is_at_hand:
        (old / "model.safetensors").unlink()

    staged, go_on, stage = threading.Event(), threading.Event(), staging.stage
    monkeypatch.setattr(staging, "stage", lambda *args: (stage(*args), staged.set(), go_on.wait()))
    with running(settings, embedding_model=str(new)) as client:
        context = client.app.state.context
        try:
            eventually(staged.is_set, "the new vectors")
            assert found(client, q="cat", ranker="hybrid")[0][:2] in (["1", "2"], ["2", "1"])
            if earlier_is_at_hand:
                assert (found(client, q="dog"), found(client, like="0")) == before
                by_file = client.post(f"{C}/search", files={"file": picture(2)}).json()
                assert by_file["results"][0]["id"] == "2"
            else:
                assert "not been embedded" in found(client, q="dog")[1][0]
            # From here on, only the staged vectors can finish the job.
            monkeypatch.setattr(context.models.embedder.get(None), "image_vectors", None)
        finally:
            go_on.set()
        assert finished(client, job_of(client, "retag"))["done"] == 3
        ids, warnings = found(client, like="0")
        assert (sorted(ids), warnings) == (["1", "2"], [])
        assert context.models.embedder.earlier == {}
        assert not [key for key in context.storage.keys("collections/") if "staged" in key]
