"""The `siglip` and `learned` taggers through the service, with the real model."""

import pytest
from sqlalchemy import select, update

from service import C, changed, eventually, finished, picture, running, upload
from tagbridge.db import tables
from tagbridge.services.library import files

RED, GREEN = (230, 20, 20), (20, 190, 30)


@pytest.fixture
def settings(settings):
    return changed(settings, tagger="siglip")


def tags(client, id):
    return [tag["tag"] for tag in client.get(f"{C}/images/{id}").json()["tags"]]


def test_own_words_and_training_retag_without_reading_an_image(settings, monkeypatch):
    with running(settings) as client:
        for seed, (word, colour) in enumerate([("Lot 7", RED), ("Lot 9", GREEN)] * 2):
            upload(client, picture(seed, colour=colour), str(seed), tags=[word])
        upload(client, picture(9, colour=GREEN), "new")
        monkeypatch.setattr(files, "load_pixels", None)

        terms = [{"tag": "grün"}, {"tag": "giraffe"}]
        finished(client, client.put(f"{C}/vocabulary", json={"terms": terms}).json())
        url = "/v1/annotate?collection=default&limit=2"
        ranked = client.post(url, content=picture(9, colour=GREEN)).json()["tags"]
        assert [tag["tag"] for tag in ranked] == ["grün", "giraffe"]
        assert set(tags(client, "new")) <= {"grün"}

        client.patch(f"{C}/images/new", json={"reject_tags": ["grün"]})
        result = finished(client, client.post(f"{C}/train", json={"tagger": "learned"}).json())[
            "result"
        ]
        assert {word["tag"] for word in result["quality"]["words"]} == {"Lot 7", "Lot 9"}
        assert tags(client, "new")[0] == "Lot 9" and "grün" not in tags(client, "new")
        assert tags(client, "0")[0] == "Lot 7"

        again = finished(client, client.put(f"{C}/vocabulary", json={"blocked": ["lot 9"]}).json())
        assert again["kind"] == "train" and "Lot 9" not in tags(client, "new")


def test_another_models_vectors_are_replaced_in_the_background(settings):
    stored = select(tables.embeddings.c.model, tables.embeddings.c.vector).order_by("item_pk")
    with running(settings) as client:
        upload(client, picture(1, colour=RED), "a", tags=["mine"])
        client.put(f"{C}/documents/d", json={"text": "A red square."})
        before = tags(client, "a")
        with client.app.state.context.database.write() as connection:
            right = connection.execute(stored).all()
            foreign = update(tables.embeddings).values(model="older", vector=-right[0].vector)
            connection.execute(foreign)

    with running(settings) as client:
        (job,) = eventually(lambda: client.get("/v1/jobs").json()["items"], "the job")
        assert finished(client, job)["done"] == 2
        with client.app.state.context.database.read() as connection:
            now = connection.execute(stored).all()
        assert [row.model for row in now] == [row.model for row in right]
        assert min(a.vector @ b.vector for a, b in zip(now, right, strict=True)) > 0.99
        assert tags(client, "a") == before


def test_answers_teach_and_only_a_model_that_is_no_worse_is_activated(sqlite_settings):
    def train(**body):
        return finished(client, client.post(f"{C}/train", json=body).json())["result"]

    with running(sqlite_settings, tagger="siglip") as client:
        terms = [{"tag": "red"}, {"tag": "green"}]
        finished(client, client.put(f"{C}/vocabulary", json={"terms": terms}).json())
        for seed in range(10):
            upload(client, picture(seed, colour=[RED, GREEN][seed % 2]), str(seed))
        queue = client.get(f"{C}/review").json()["items"]
        assert len({(q["image"]["id"], q["tag"]["tag"]) for q in queue}) == len(queue) > 2
        for id in range(8):
            field = "reject_tags" if id % 2 else "add_tags"
            client.patch(f"{C}/images/{id}", json={field: ["Lot 7"]})
        good = train(activate="if-better")
        compared = good["compared"]
        assert good["activated"] and compared["decisions"] == 8
        assert compared["before"]["f1"] == 0 and compared["after"]["f1"] > 0.6
        assert "Lot 7" in tags(client, "8") and "Lot 7" not in tags(client, "9")

        # The model in use has seen every decision, and is judged as it was when left out.
        bad = train(activate="if-better", params={"rejection": 10})
        assert bad["compared"]["before"] == compared["after"]
