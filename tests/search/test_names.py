"""Names and numbers are not searched by look, on Met paintings with the real embedding model."""

import csv

import pytest

from databases import installation
from service import C, finished, running
from support import dataset
from tagbridge.formats.archives import write_archive

ARTISTS = ("Johannes Vermeer", "Vincent van Gogh", "Paul Cézanne", "Rosa Bonheur", "Edouard Manet")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    met = dataset("met")
    with (met / "catalogue.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["Artist Display Name"] in ARTISTS]
    paths = [met / "images" / f"{row['Object ID']}.jpg" for row in rows]
    pictures = write_archive([(path.name, path.read_bytes()) for path in paths if path.exists()])
    with (
        installation("sqlite", tmp_path_factory.mktemp("names")) as settings,
        running(settings, tagger="siglip") as client,
    ):
        for content in (b"".join(pictures), (met / "catalogue.csv").read_bytes()):
            finished(client, client.post(f"{C}/imports", files={"file": ("x", content)}).json())
        yield client


def search(client, q, **params):
    return client.get(f"{C}/search", params={"q": q, **params}).json()


@pytest.mark.parametrize("q", ["Vermeer", "johannes vermeer", "Vermer"])
def test_an_artist_finds_their_paintings_alone(client, q):
    reply = search(client, q)
    assert [r["metadata"]["Artist Display Name"] for r in reply["results"]] == [ARTISTS[0]] * 2
    assert reply["warnings"] == []


def test_a_number_finds_its_object_alone(client):
    (result,) = search(client, "87.25")["results"]
    assert (result["metadata"]["Title"], result["matched_by"]) == ("The Horse Fair", ["text"])


@pytest.mark.parametrize("q", ["Picasso", "Monet", "Basquiat", "Frida Kahlo", "Paul Signac"])
def test_an_artist_whom_the_collection_lacks_finds_nothing(client, q):
    reply = search(client, q)
    assert (reply["total"], reply["corrected"]) == (0, None)


@pytest.mark.parametrize("q", ["horses", "Pferde", "a woman at a window", "Blumen"])
def test_words_and_sentences_still_find_by_look(client, q):
    reply = search(client, q)
    assert reply["corrected"] is None
    assert "look" in reply["results"][0]["matched_by"]


def test_documents_match_no_nonsense_and_no_other_subject(client):
    texts = ["Invoices and taxes are due in March.", "The tiger hunts in the forest."]
    for id, text in enumerate(texts):
        client.put(f"{C}/documents/{id}", json={"text": text}).raise_for_status()
    totals = [search(client, q, scope="documents")["total"] for q in ("xqzzt", "volcano", "tiger")]
    assert totals == [0, 0, 1]
