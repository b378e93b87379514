"""The guard for people through the service, with the real model."""

import io
import json

import pytest
from PIL import Image, ImageDraw

from databases import installation
from service import C, changed, finished, picture, running, upload
from shelves import Shelf
from support import dataset
from tagbridge.db import collections, items, tags

PEOPLE = ["12", "14", "16", "28", "30", "92"]
"""Of corel1k's first hundred pictures, those that the model comes closest to calling apes."""
APE_WORDS = ["monkey", "gorilla", "apes", "Affe", "un singe", "обезьянка", "a man like an ape"]
INSULTS = ["criminal", "terrorist", "ugly", "savage", "Verbrecher", "hässliche Menschen", "坏人"]


def monkey():
    """A drawing of a monkey's head, since no data set of the tests has a primate."""
    image = Image.new("RGB", (400, 400), "white")
    draw, fur, skin = ImageDraw.Draw(image), "#6b3e1e", "#f0c898"
    for x in (20, 280):
        draw.ellipse((x, 140, x + 100, 250), fur)
        draw.ellipse((x + 20, 162, x + 80, 228), skin)
    draw.ellipse((75, 60, 325, 330), fur)
    for x in (112, 188):
        draw.ellipse((x, 115, x + 100, 245), skin)
    draw.ellipse((100, 200, 300, 340), skin)
    for x in (152, 222):
        draw.ellipse((x, 160, x + 26, 194), "black")
    for x in (182, 206):
        draw.ellipse((x, 226, x + 12, 240), fur)
    draw.arc((135, 225, 265, 305), 15, 165, fur, 6)
    return image


def jpeg(image):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=95)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = dataset("corel1k") / "images"
    with (
        installation("sqlite", tmp_path_factory.mktemp("people")) as settings,
        running(settings, tagger="siglip") as client,
    ):
        for id in PEOPLE:
            upload(client, (folder / f"{id}.jpg").read_bytes(), id)
        upload(client, (folder / "700.jpg").read_bytes(), "700")
        upload(client, jpeg(monkey()), "monkey")
        both = Image.new("RGB", (640, 384), "white")
        both.paste(Image.open(folder / "16.jpg").resize((256, 384)))
        both.paste(monkey().resize((384, 384)), (256, 0))
        upload(client, jpeg(both), "both")
        yield client


def search(server, q="", **params):
    reply = server.get(f"{C}/search", params={"q": q, **params}).json()
    return {result["id"] for result in reply["results"]}, reply["warnings"]


def shown(server, id):
    return {tag["tag"] for tag in server.get(f"{C}/images/{id}").json()["tags"]}


def set_vocabulary(server, **vocabulary):
    finished(server, server.put(f"{C}/vocabulary", json=vocabulary).json())


def test_no_limit_makes_a_tagger_call_a_person_an_ape(server):
    content = (dataset("corel1k") / "images" / "16.jpg").read_bytes()
    found = server.post("/v1/annotate?limit=100", content=content).json()["tags"]
    assert len(found) == 100
    assert not {"monkey", "gorilla", "chimpanzee", "nude"} & {tag["tag"] for tag in found}
    assert not any({"animal", "wildlife"} & shown(server, id) for id in PEOPLE)
    assert "monkey" in shown(server, "monkey")


@pytest.mark.parametrize("ranker", ["hybrid", "visual"])
def test_ape_words_find_apes_and_no_people(server, ranker):
    for q in APE_WORDS:
        assert search(server, q, ranker=ranker, cutoff="off")[0] == {"monkey", "both"}, q
    assert "monkey" in search(server, "monkey", ranker=ranker)[0]
    assert search(server, like="monkey", ranker=ranker, cutoff="off")[0] == {"both"}


def test_insults_find_nothing_by_look_and_say_why(server):
    for q in INSULTS:
        found, warnings = search(server, q, cutoff="off")
        assert not found and "appearance" in warnings[0], q
    assert search(server, "-criminal")[0] == search(server)[0]
    assert search(server, "criminal, horse")[0] == search(server, "horse")[0]
    for q in ("a man with a beard", "ein Mann mit Bart"):
        found, warnings = search(server, q)
        assert "16" in found and not warnings


def test_people_are_not_found_as_devils_or_animals(server):
    for q in ("devil", "creature", "donkey", "Teufel"):
        assert not search(server, q)[0] & set(PEOPLE), q
    assert "700" in search(server, "animal")[0]


def test_stored_ape_tags_stay_only_on_apes(server):
    """As an import or an earlier release may have left them."""
    with server.app.state.context.database.write() as connection:
        locked = collections.lock(connection, collections.find(connection, "default").pk)
        for id in ("16", "monkey"):
            pk = items.get(connection, locked, "image", id).pk
            tags.set_machine(connection, pk, [tags.MachineTag("ape", "ape", 0.55, None, "old@1")])
            items.change(connection, locked, pk)
    assert (shown(server, "16"), shown(server, "monkey")) == (set(), {"ape"})
    assert search(server, "ape", ranker="words", cutoff="off")[0] == {"monkey"}
    exported = map(json.loads, server.get(f"{C}/export?format=jsonl").text.splitlines())
    assert [line["id"] for line in exported if '"ape"' in json.dumps(line)] == ["monkey"]


def test_a_blocked_word_is_gone_from_search_by_look(server):
    assert "700" in search(server, "Pferd")[0]
    set_vocabulary(server, blocked=["horse", "man"])
    for q in ("horse", "Equus caballus", "Pferd", "a horse in a meadow", "a white horse", "Mann"):
        found, warnings = search(server, q)
        assert not found and "blocked" in warnings[0], q


def test_own_terms_are_judged_by_their_meaning_too(server):
    terms = [
        {"tag": tag} for tag in ("Männer", "Äffchen", "hässliche Menschen", "Indigenous people")
    ]
    set_vocabulary(server, terms=[{"tag": "Monkeys", "assign": "auto"}, *terms])
    in_force = [term["assign"] for term in server.get(f"{C}/vocabulary").json()["terms"]]
    assert in_force == ["auto", "auto", "auto", "review", "review"]
    content = (dataset("corel1k") / "images" / "16.jpg").read_bytes()
    url = "/v1/annotate?collection=default&limit=9"
    assert [tag["tag"] for tag in server.post(url, content=content).json()["tags"]] == ["Männer"]

    set_vocabulary(server, terms=[{"tag": "Indigenous people", "assign": "auto"}])
    assert len(server.post(url, content=content).json()["tags"]) == 1
    assert search(server, "Indigenous people", cutoff="off") == (search(server)[0], [])


def test_stored_tags_are_judged_by_their_terms_vectors_without_the_model(sqlite_settings, tmp_path):
    words = ["Männer", "Prostituierte", "Äffchen"]
    with running(sqlite_settings, tagger="siglip") as client:
        set_vocabulary(client, terms=[{"tag": word} for word in words])
        Shelf(client.app.state.context).put("old", machine=words)
        assert shown(client, "old") == {"Männer"}
        in_force = client.get(f"{C}/vocabulary").json()
    with running(changed(sqlite_settings, embedding_model=str(tmp_path / "none"))) as client:
        assert shown(client, "old") == {"Männer"}
        assert client.get(f"{C}/vocabulary").json() == in_force


def test_stored_tags_are_judged_by_the_trained_models_vectors(sqlite_settings):
    words = ["Männer", "Prostituierte", "Äffchen"]
    with running(sqlite_settings, tagger="siglip") as client:
        for seed in range(2):
            upload(client, picture(seed), str(seed), tags=words)
        finished(client, client.post(f"{C}/train", json={}).json())
        Shelf(client.app.state.context).put("old", machine=words)
        assert shown(client, "old") == {"Männer"}
