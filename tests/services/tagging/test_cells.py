"""Cells and boxes through the service: storing, exporting, upgrading and changing model."""

import io
import json
import threading
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from PIL import Image
from sqlalchemy import delete, func, select, update
from typer.testing import CliRunner

from checkpoints import tiny_checkpoint
from service import C, changed, environment, eventually, finished, picture, running, upload
from support import dataset
from tagbridge import cli
from tagbridge.db import collections, jobs, tables
from tagbridge.evaluation.labels import read_labels
from tagbridge.services.background import startup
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


def forget_cells(client):
    with client.app.state.context.database.write() as connection:
        connection.execute(delete(tables.cells))
        connection.execute(update(tables.machine_tags).values(box=None))


def replace_picture(client, id, content):
    """Returns the address that undoes it."""
    upload(client, content, id, expect=200)
    return f"{C}/history/{client.get(f'{C}/history').json()['items'][0]['id']}/undo"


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

        client.app.state.background._thread.join()  # Or this server would begin the job.
        forget_cells(client)
        assert found(client, q="giraffe")[0] == ["corner"]

    with running(settings) as client:
        assert finished(client, job_of(client, "cells"))["result"] == {"updated": 1}
        assert boxes(client.get(f"{C}/images/corner").json()) == before
        with client.app.state.context.database.read() as connection:
            assert connection.scalar(select(func.length(tables.cells.c.data))) < 5400

        forget_cells(client)
        client.post(replace_picture(client, "corner", picture())).raise_for_status()
        assert finished(client, job_of(client, "cells"))["result"] == {"updated": 1}
        assert boxes(client.get(f"{C}/images/corner").json()) == before

        def retagged():
            forget_cells(client)
            job = finished(client, client.post(f"{C}/retag").json())
            assert (job["done"], job["failed"]) == (1, 0)
            return boxes(client.get(f"{C}/images/corner").json())

        assert retagged() == before
        client.app.state.context.storage.delete_all("collections/")
        assert retagged()["giraffe"] is None


class ModelChange:
    """Two tiny models. The job that changes between them waits once its vectors are staged."""

    def __init__(self, settings, folder, monkeypatch):
        self.old, self.new = (
            changed(
                settings,
                tagger="siglip",
                embedding_model=str(tiny_checkpoint(folder / name, seed)),
                embedding_precision="float32",
                cache_dir=folder / "cache",
            )
            for seed, name in enumerate(["old", "new"])
        )
        self.staged, self._go_on, self._patch = threading.Event(), threading.Event(), monkeypatch

    @contextmanager
    def before(self):
        with running(self.old) as client:
            for seed in range(3):
                upload(client, picture(seed), str(seed), tags=["cat"] if seed else [])
            yield client

    @contextmanager
    def during(self):
        stage, staged, go_on = staging.stage, self.staged, self._go_on
        self._patch.setattr(staging, "stage", lambda *a: (stage(*a), staged.set(), go_on.wait()))
        with running(self.new) as client:
            try:
                eventually(staged.is_set, "the new vectors")
                yield client
            finally:
                go_on.set()

    def finish(self, client, job):
        context = client.app.state.context
        with self._patch.context() as patch:
            # Only the staged vectors can finish the job.
            patch.setattr(context.models.embedder.get(None), "image_vectors", None)
            self._go_on.set()
            job = finished(client, job)
        assert context.models.embedder.earlier == {}
        assert not [key for key in context.storage.keys("collections/") if "staged" in key]
        return job


@pytest.fixture
def change(settings, tmp_path, monkeypatch):
    return ModelChange(settings, tmp_path, monkeypatch)


def test_search_answers_while_the_model_changes(change, monkeypatch):
    with change.before() as client:
        undo = replace_picture(client, "1", picture(9))
        before = found(client, q="dog"), found(client, like="0")
        context = client.app.state.context
        context.runner.stop()
        with context.database.write() as connection:
            left_over = jobs.enqueue(
                connection, collections.find(connection, "default").pk, "retag"
            )

    def run(*arguments):
        result = CliRunner().invoke(cli.app, arguments, env=environment(change.new))
        assert result.exit_code == 0, result.output
        return result

    # The left-over job begins before the server has noticed the change.
    follow = startup._follow_embedder
    monkeypatch.setattr(startup, "_follow_embedder", lambda *a: (change.staged.wait(), follow(*a)))
    with change.during() as client:
        eventually(lambda: job_of(client, "retag")["id"] != left_over, "the change's own job")
        assert found(client, q="cat", ranker="hybrid")[0][:2] in (["1", "2"], ["2", "1"])
        assert (found(client, q="dog"), found(client, like="0")) == before
        by_file = client.post(f"{C}/search", files={"file": picture(2)}).json()
        assert by_file["results"][0]["id"] == "2"

        upload(client, picture(2, format="PNG"), "late")
        assert found(client, like="late")[0][0] == "2"
        options = "--like", "0", "--ranker", "visual", "--cutoff", "off", "--json"
        results = json.loads(run("search", *options).stdout)["results"]
        assert [result["id"] for result in results] == [*before[1][0], "late"]
        edited = run("edit", "--search", "cat", "--field", "seen=yes")
        assert (
            "1 of the items have not been embedded by the model that this search" in edited.stderr
        )

        assert change.finish(client, {"id": left_over})["done"] == 3
        everything = ["1", "2", "late"], []
        ids, warnings = found(client, like="0")
        assert (sorted(ids), warnings) == everything

        client.post(undo).raise_for_status()
        finished(client, job_of(client, "retag"))
        ids, warnings = found(client, like="0")
        assert (sorted(ids), warnings) == everything


def test_a_learned_collection_takes_pictures_without_the_earlier_model(change):
    def taggers(image):
        return {tag["model"].split("@")[0] for tag in image["tags"] if tag["source"] == "machine"}

    with change.before() as client:
        finished(client, client.post(f"{C}/train", json={"tagger": "learned"}).json())
    Path(change.old.embedding_model, "model.safetensors").unlink()

    with change.during() as client:
        assert found(client, q="cat", ranker="hybrid")[0][:2] in (["1", "2"], ["2", "1"])
        assert "not been embedded" in found(client, q="dog")[1][0]

        assert taggers(upload(client, picture(3), "3")) == {"siglip"}
        upload(client, picture(4), "4", params={"wait": "false"}, expect=202)
        assert finished(client, job_of(client, "tag"))["result"] == {"updated": 1}
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as entries:
            entries.writestr("5.jpg", picture(5))
        files = {"file": ("more.zip", archive.getvalue())}
        assert finished(client, client.post(f"{C}/imports", files=files).json())["done"] == 1
        by_words = client.post(f"{C}/search", files={"file": picture(3)}, data={"ranker": "words"})
        assert by_words.json()["ranker"] == "words"
        annotated = client.post("/v1/annotate?collection=default", content=picture(3))
        assert annotated.json()["tagger"] == "siglip"

        assert change.finish(client, job_of(client, "train"))["result"]["retagged"] == 6
        assert taggers(client.get(f"{C}/images/3").json()) == {"learned"}
        ids, warnings = found(client, like="0")
        assert (len(ids), warnings) == (5, [])
