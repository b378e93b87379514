import pytest

from service import C, eventually, finished, picture, running, upload
from tagbridge.db import collections
from tagbridge.db.types import now
from tagbridge.services.library import files, images
from tagbridge.services.tagging import comparison, training, training_examples

COLOURS = {"ember": (230, 40, 20), "moss": (20, 170, 40), "lagoon": (20, 60, 230)}


def fill(client, each=10):
    for index, (word, colour) in enumerate(COLOURS.items()):
        for number in range(each):
            content = picture(100 * index + number, colour=colour)
            upload(client, content, f"{word}{number}", tags=[word], category=word)
    upload(client, picture(999, colour=COLOURS["moss"]), "untagged")


def best(client):
    return client.get(f"{C}/images/untagged").json()["tags"][0]


def train(client, status="succeeded", **body):
    reply = client.post(f"{C}/train", json=body)
    assert reply.status_code == 202, reply.text
    return finished(client, reply.json(), status)


@pytest.mark.parametrize("tagger", ["sc-ct", "bhmmm"])
@pytest.mark.slow
def test_training_teaches_new_words_and_can_be_rolled_back(settings, tagger):
    with running(settings) as client:
        fill(client)
        shipped = best(client)
        result = train(client, tagger=tagger)["result"]
        assert (best(client)["tag"], best(client)["model"]) == (
            "moss",
            f"{tagger}@{result['version']}",
        )
        assert result["quality"]["held_out"] > 0

        other = train(client, tagger=tagger, params={"seed": 5}, activate=False)["result"]
        versions = [(v["version"], v["active"]) for v in client.get(C).json()["versions"]]
        assert versions == [(other["version"], False), (result["version"], True)]

    with running(settings) as client:
        finished(
            client, client.put(C, json={"tagger": "sc-ct", "model_version": None}).json()["job"]
        )
        assert best(client) == shipped
        finished(client, client.put(C, json={"model_version": other["version"]}).json()["job"])
        assert best(client)["model"] == f"{tagger}@{other['version']}"


@pytest.mark.slow
def test_a_failed_run_leaves_the_old_model(client):
    fill(client)
    before = best(client)
    storage = client.app.state.context.storage
    for key in list(storage.keys("collections/")):
        storage.delete(key)
    assert "missing" in train(client, "failed", tagger="sc-ct")["error"]
    assert (best(client), client.get(C).json()["versions"]) == (before, [])


def test_what_cannot_train_is_refused_at_once(client):
    upload(client, picture(), tags=["one"])
    for body, cause in [
        ({"tagger": "sc-ct"}, "at least"),
        ({"tagger": "bhmmm"}, "at least"),
        ({"tagger": "sc-ct", "params": {"colour": 1}}, "seed"),
        ({"tagger": "sc-ct", "params": {"seed": "many"}}, "integer"),
        ({"tagger": "siglip"}, "learned"),
    ]:
        reply = client.post(f"{C}/train", json=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    assert client.get("/v1/jobs").json()["items"] == []


@pytest.mark.slow
def test_an_automatic_training_gives_way_to_a_later_choice(client):
    fill(client)
    train(client, tagger="sc-ct")
    with client.app.state.context.database.write() as connection:
        collection = collections.find(connection, "default")
        job_id = training.enqueue_again(connection, collection)
        collections.outdate(connection, collection.pk, tagger="bhmmm", model_version=None)
    assert finished(client, {"id": job_id})["result"]["activated"] is False
    assert client.get(C).json()["tagger"] == "bhmmm"


def test_a_new_vocabulary_is_applied_whatever_becomes_of_its_training(sqlite_settings, tmp_path):
    with running(sqlite_settings, embedding_model=str(tmp_path / "missing")) as client:
        with client.app.state.context.database.write() as connection:
            pk = collections.find(connection, "default").pk
            model = collections.TrainedModel(pk, "v1", "learned", None, "", 1, {}, {}, now())
            collections.add_trained(connection, model)
            collections.outdate(connection, pk, tagger="learned", model_version="v1")
        body = {"terms": [{"tag": "moss"}], "blocked": ["person"]}
        finished(client, client.put(f"{C}/vocabulary", json=body).json(), "failed")
        assert [job["kind"] for job in client.get("/v1/jobs").json()["items"]] == ["train", "retag"]


@pytest.mark.slow
def test_training_goes_on_without_an_image_that_is_deleted_meanwhile(client, monkeypatch):
    fill(client, each=11)
    load_pixels, doomed = files.load_pixels, ["moss0", "moss1"]

    def load_and_delete(context, item):
        if len(doomed) == 2:
            doomed.remove(victim := next(id for id in doomed if id != item.id))
            with context.database.read() as connection:
                collection = collections.find(connection, "default")
            images.delete(context, collection, "image", victim)
        return load_pixels(context, item)

    monkeypatch.setattr(files, "load_pixels", load_and_delete)
    train(client, tagger="sc-ct", activate=False)
    assert client.get(C).json()["versions"][0]["training_data"].startswith("32 images")


def test_a_label_teaches_its_term_unless_terms_share_it(client):
    labels = {"crane": "Kranich", "bench": "Bank", "savings bank": "Bank"}
    terms = [{"tag": tag, "labels": {"de": [label]}} for tag, label in labels.items()]
    client.put(f"{C}/vocabulary", json={"terms": terms})
    upload(client, picture(), tags=["Kranich", "Bank"])
    context = client.app.state.context
    with context.database.read() as connection:
        collection = collections.find(connection, "default")
    (example,) = training_examples.read(context, collection, None).values()
    assert example.tags == ("crane", "Bank")


def test_if_better_judges_the_tagger_in_use_and_needs_decisions(sqlite_settings, monkeypatch):
    with running(sqlite_settings) as client:
        fill(client)
        for id in (f"{word}{number}" for word in COLOURS for number in range(10)):
            first = client.get(f"{C}/images/{id}").json()["tags"][1]["tag"]
            client.patch(f"{C}/images/{id}", json={"add_tags": [first]})
        before = train(client, tagger="bhmmm", activate=False)["result"]["compared"]["before"]
        assert client.delete(f"{C}/machine-tags").is_success and before["recall"] > 0
        again = train(client, tagger="bhmmm", activate=False)["result"]
        assert again["compared"]["before"] == before

        monkeypatch.setattr(comparison, "_in_use", lambda *_: {})
        result = train(client, tagger="bhmmm", activate="if-better")["result"]
        assert (result["compared"]["decisions"], result["activated"]) == (0, False)
        assert "no held-out decision" in result["reason"]


def test_the_learned_tagger_misses_no_edit_and_a_rollback_stays(sqlite_settings, monkeypatch):
    def add(tag):
        return client.patch(f"{C}/vocabulary", json={"add": [{"tag": tag}]}).json()

    def words():
        """Of the tagger, once all jobs have ended."""
        jobs = lambda: client.get("/v1/jobs").json()["items"]  # noqa: E731
        eventually(lambda: all(job["finished_at"] for job in jobs()), "the jobs")
        reply = client.post("/v1/annotate?collection=default&limit=50", content=picture())
        return {tag["tag"] for tag in reply.json()["tags"]} & {"boat", "giraffe", "tower"}

    def edit_then_store(*arguments):
        monkeypatch.undo()
        add("giraffe")
        comparison.store(*arguments)

    with running(sqlite_settings, tagger="siglip") as client:
        finished(client, add("boat"))
        fill(client, each=1)
        monkeypatch.setattr(comparison, "store", edit_then_store)
        first = train(client)["result"]["version"]
        assert words() == {"boat", "giraffe"}

        client.put(C, json={"tagger": "siglip"})
        add("tower")
        client.put(C, json={"tagger": "learned"})
        assert words() == {"boat", "giraffe", "tower"}

        client.put(C, json={"model_version": first})
        assert words() == {"boat"} and client.get(C).json()["model_version"] == first


def test_if_better_keeps_the_model_in_use_when_the_new_one_is_worse(sqlite_settings):
    with running(sqlite_settings) as client:
        fill(client)
        good = train(client, tagger="bhmmm", activate="if-better")["result"]
        compared = good["compared"]
        assert good["activated"] and compared["after"]["f1"] > compared["before"]["f1"] == 0
        bad = train(client, tagger="bhmmm", activate="if-better", params={"max_words": 2})["result"]
        assert bad["compared"]["before"] == compared["after"]
        assert bad["compared"]["decisions"] == compared["decisions"] > 0
        assert not bad["activated"] and client.get(C).json()["model_version"] == good["version"]


def test_a_word_given_to_a_few_uploads_is_named_and_does_not_spread(sqlite_settings):
    def has_it(id):
        return "Zorbu" in {tag["tag"] for tag in client.get(f"{C}/images/{id}").json()["tags"]}

    with running(sqlite_settings, tagger="siglip") as client:
        for index, (word, colour) in enumerate(COLOURS.items()):
            for number in range(6):
                tags = ["Zorbu"] if word == "ember" and number else []
                content = picture(100 * index + number, colour=colour)
                upload(client, content, f"{word}{number}", tags=tags)
        assert train(client)["result"]["new_words"] == ["Zorbu"]
        assert [word for word in COLOURS if has_it(f"{word}0")] == ["ember"]
