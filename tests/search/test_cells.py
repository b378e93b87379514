"""Search through cells: small objects, boxes, details and regions, on real photos and paintings."""

import io

import pytest
from PIL import Image
from sqlalchemy import delete, insert, select

from databases import DATABASES, installation
from service import C, running, upload
from support import dataset
from tagbridge.db import tables
from tagbridge.search.index.nearest import Neighbours
from tagbridge.search.scoring import embedding_match, features

PHOTOS = {
    "kitchen": "000000000790.jpg",
    "room": "000000000139.jpg",
    "dog": "000000022192.jpg",
    "clock": "000000551780.jpg",
    "stop": "000000525891.jpg",
}
PAINTINGS = {"fair": "435702.jpg", "battle": "438814.jpg", "lear": "10049.jpg"}
# From coco's own boxes.
SMALL_DOG, STOP_SIGN = (0.796, 0.818, 0.956, 0.990), (0.081, 0.367, 0.233, 0.687)
HORSE_PHOTO = "000000214753.jpg"


def photo(name):
    return (dataset("coco") / "images" / PHOTOS.get(name, name)).read_bytes()


@pytest.fixture(scope="module", params=DATABASES)
def client(request, tmp_path_factory):
    files = {name: photo(name) for name in PHOTOS}
    files |= {name: (dataset("met") / "images" / f).read_bytes() for name, f in PAINTINGS.items()}
    with (
        installation(request.param, tmp_path_factory.mktemp("cells")) as settings,
        running(settings, tagger="siglip") as client,
    ):
        for id, content in files.items():
            upload(client, content, id)
        yield client


def search(client, file=None, **parameters):
    reply = client.post(f"{C}/search", params=parameters, files=file and {"file": file})
    assert reply.status_code == 200, reply.text
    return {result["id"]: result for result in reply.json()["results"]}


def centre_is_in(box, other):
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    return other[0] <= x <= other[2] and other[1] <= y <= other[3]


def cut_out(name, region):
    picture = Image.open(io.BytesIO(photo(name)))
    edges = [round(edge * side) for edge, side in zip(region, picture.size * 2, strict=True)]
    part, saved = picture.crop(edges), io.BytesIO()
    part.resize((part.width * 2, part.height * 2)).save(saved, "JPEG", quality=60)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("q", "id", "where"),
    [
        ("dog", "kitchen", SMALL_DOG),
        ("stop sign", "stop", STOP_SIGN),
        ("Hund", "kitchen", SMALL_DOG),
    ],
)
def test_a_small_object_is_found_with_its_box(client, q, id, where):
    result = search(client, q=q, ranker="visual", cutoff="auto")[id]
    assert centre_is_in(result["box"], where), result["box"]


def test_only_a_match_by_look_has_a_box(client):
    assert {r["box"] is None for r in search(client, q="dog", ranker="words").values()} == {True}
    everything = search(client, q="stop sign", cutoff="off")
    boxed = [result for result in everything.values() if result["box"]]
    assert 0 < len(boxed) < 3 and all("look" in result["matched_by"] for result in boxed)


def test_a_box_belongs_to_a_thing_that_matched(client):
    assert search(client, q="kitchen")["kitchen"]["box"] is None
    alone = search(client, q="dog")["kitchen"]["box"]
    for q in ("dog, kitchen", "criminal, dog", "dog, volcano"):
        assert search(client, q=q)["kitchen"]["box"] == alone, q


def test_a_cut_out_finds_its_picture_and_its_place(client):
    region = (0.6, 0.4, 0.92, 0.72)
    found = search(client, cut_out("room", region))
    assert next(iter(found)) == "room"
    assert centre_is_in(found["room"]["box"], region)


def test_a_region_chooses_the_part_of_an_example(client):
    left, right = (Image.open(io.BytesIO(photo(n))).resize((300, 300)) for n in ("clock", "stop"))
    both, saved = Image.new("RGB", (600, 300)), io.BytesIO()
    both.paste(left), both.paste(right, (300, 0)), both.save(saved, "PNG")
    for region, first in (("0,0,0.5,1", "clock"), ("0.5,0,1,1", "stop")):
        assert next(iter(search(client, saved.getvalue(), region=region))) == first


def test_a_region_of_a_stored_image(client):
    body = {"like": "kitchen", "region": [0.76, 0.78, 1, 1], "cutoff": "off"}
    ids = [result["id"] for result in client.post(f"{C}/search", json=body).json()["results"]]
    assert ids[0] == "dog" and "kitchen" not in ids


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"region": "1,2,3"}, "four numbers"),
        ({"region": "a,b,c,d"}, "four numbers"),
        ({"region": "10,20,300,400"}, "outside 0 to 1"),
        ({"region": "nan,0,1,1"}, "outside 0 to 1"),
        ({"region": "0.5,0,0.5,1"}, "left < right"),
        ({"region": "0,0,0.001,1"}, "too small"),
        ({"like": []}, "has 0"),
        ({"like": ["dog", "room"]}, "has 2"),
    ],
)
def test_a_bad_region_is_refused_with_a_right_one(client, parameters, cause):
    reply = client.get(f"{C}/search", params={"like": "dog", "region": "0,0,1,1", **parameters})
    detail = reply.json()["detail"]
    assert reply.status_code == 422 and cause in detail and "region=0.5,0,1,0.5" in detail


@pytest.mark.parametrize("region", [[], 0, False, 0.5, {"left": 0}])
def test_a_region_of_another_json_type_is_refused_too(client, region):
    reply = client.post(f"{C}/search", json={"like": "dog", "region": region})
    assert reply.status_code == 422 and "region=0.5,0,1,0.5" in reply.json()["detail"]


def test_a_photo_of_horses_finds_paintings_of_horses(client):
    found = list(search(client, photo(HORSE_PHOTO), ranker="visual"))
    assert found[0] == "fair" and "room" not in found


def test_only_a_shortlist_is_scored_by_cells(client, monkeypatch):
    every = search(client, q="clock", ranker="visual", cutoff="off")
    read, read_cells = [], embedding_match.read_cells

    def counting(connection, index, rows):
        read.append(len(rows))
        return read_cells(connection, index, rows)

    monkeypatch.setattr(embedding_match, "SHORTLIST", 4)
    monkeypatch.setattr(embedding_match, "read_cells", counting)
    short = search(client, q="clock", ranker="visual", cutoff="off")
    assert (read, len(short), list(short)[:2]) == ([4], len(every), list(every)[:2])


def test_a_filter_orders_by_cells_and_adds_no_result(client, monkeypatch):
    query = {"q": "dog", "ranker": "visual"}
    client.patch(f"{C}/images/kitchen", json={"metadata": {"box": 1}}).raise_for_status()
    exact = search(client, **query)["kitchen"]["score"]
    monkeypatch.setattr(embedding_match, "SHORTLIST", 1)
    assert list(search(client, **query)) == ["dog"]
    assert search(client, **query, filter="box=1") == {}
    estimated = search(client, **query, cutoff="off")["kitchen"]["score"]
    refined = search(client, **query, cutoff="off", filter="box=1")["kitchen"]["score"]
    assert abs(refined - exact) < abs(estimated - exact)


def test_an_examples_bar_does_not_depend_on_how_many_neighbours_were_found(client, monkeypatch):
    query = {"like": "kitchen", "ranker": "visual", "cutoff": "off"}
    vectors = client.app.state.context.indexes.vectors
    nearest, example_and_whole, seen = vectors.nearest, features.example_and_whole, []

    def only_the_closest(connection, index, vector, allowed, k, weights):
        found = nearest(connection, index, vector, allowed, k, weights)
        kept = found.similarities.argsort()[-k:]
        return Neighbours(found.rows[kept], found.similarities[kept])

    def watched(*arguments):
        seen.append(example_and_whole(*arguments))
        return seen[-1]

    monkeypatch.setattr(features, "example_and_whole", watched)
    search(client, **query)
    monkeypatch.setattr(vectors, "nearest", only_the_closest)
    monkeypatch.setattr(embedding_match, "DEPTH", 3)
    search(client, **query)
    every, few = seen
    assert len(few["whole"]) < len(every["whole"])
    # A large collection's sample is scored by its 8-bit codes.
    assert few["usual"] == pytest.approx(every["usual"], abs=1e-3)


def test_pictures_without_cells_are_ranked_among_the_others(client):
    context, c = client.app.state.context, tables.cells.c
    before = search(client, q="clock", ranker="visual", cutoff="off")
    with context.database.write() as connection:
        chosen = select(tables.items.c.pk).where(tables.items.c.id.in_(["clock", "lear"]))
        removed = connection.execute(select(tables.cells).where(c.item_pk.in_(chosen))).mappings()
        removed = list(map(dict, removed))
        connection.execute(delete(tables.cells).where(c.item_pk.in_(chosen)))
    try:
        after = search(client, q="clock", ranker="visual", cutoff="off")
        assert next(iter(after)) == "clock" and after["clock"]["box"] is None
        assert (after["clock"]["matched_by"][-1], after["lear"]["matched_by"]) == ("look", [])
        assert abs(after["lear"]["score"] - before["lear"]["score"]) < 1.5
        assert len(search(client, like="clock", cutoff="off")) == len(before) - 1
    finally:
        with context.database.write() as connection:
            connection.execute(insert(tables.cells), removed)


def test_documents_have_a_cut_off(client):
    texts = {
        "tax": "Invoices and taxes are due in March.",
        "tiger": "The tiger hunts in the forest.",
    }
    for id, text in texts.items():
        client.put(f"{C}/documents/{id}", json={"text": text}).raise_for_status()
    expected = {"xqzzt": [], "volcano": [], "piano": [], "big cat": ["tiger"], "Rechnung": ["tax"]}
    for q, ids in expected.items():
        assert list(search(client, q=q, scope="documents", ranker="visual")) == ids, q
