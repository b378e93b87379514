"""Filters, sorting, facets, completion, review, concepts and the HTTP forms of a search."""

import json

import numpy as np
import pytest

from service import cli, picture, running, upload
from tagbridge.db import changes
from tagbridge.search.rankers import irm
from tagbridge.services.search import answer
from tagbridge_models.vision import regions


@pytest.fixture
def museum(shelf):
    shelf.put("d", human=["Cats"], metadata={"Year": "900", "Place": "Paris", "day": "2020-05-31"})
    shelf.put("c", human=["cat", "sky"], metadata={"Year": 1880, "Place": ["Köln", "Rome"]})
    shelf.put("b", machine=["Cats", "dog"], metadata={"year": "1880.0", "a": {"b": "x=y"}})
    shelf.put("e", machine=["sky"], metadata={"Year": "unknown", "day": "2021-01-01T10:00"})
    shelf.put("a", machine=["sky"], rejected=["sky"])
    return shelf


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (["year=1880"], "c"),
        (["year=1880.00"], "bc"),
        (["YEAR>=1000"], "bc"),
        (["year>=900", "year<=1000"], "d"),
        (["place=paris", "Place=KÖLN"], "cd"),
        (["place=rome", "year<=1000"], ""),
        (["a.b=x=y"], "b"),
        (["day<=2020-05"], "d"),
        (["day>=2021"], "e"),
        (["day<=2020"], "d"),
        (["place=%"], ""),
    ],
)
def test_filters(museum, filters, expected):
    assert "".join(museum.ids(filter=filters)) == expected


def test_sorting_puts_numbers_before_text_and_the_missing_last(museum):
    orders = {"year": "dbcea", "-Year": "bcdea", "created_at": "dcbea", "-created_at": "aebcd"}
    for sort, expected in (orders | {"place": "cdabe", "relevance": "abcde"}).items():
        assert "".join(museum.ids(sort=sort)) == expected
        assert "".join(museum.ids(sort=sort, limit=1, offset=at)[0] for at in range(5)) == expected
    assert museum.ids("cat", sort="-year") == ["b", "c", "d"]
    assert "'yaer'" in museum.search(sort="yaer").warnings[0]
    assert "'yaer'" in museum.search(filter=["yaer=1"]).warnings[0]


def test_required_tags_and_facets_over_all_matches(museum):
    reply = museum.search(tag=["animal"], limit=1)
    assert (reply.total, len(reply.results)) == (3, 1)
    assert [(f.tag, f.count) for f in reply.facets.tags] == [("Cats", 3), ("dog", 1), ("sky", 1)]
    assert museum.ids(tag=["feline", "sky"]) == ["c"]
    assert museum.ids(tag=["cat"], bag="machine") == ["b"]
    assert museum.ids(offset=10) == []


def test_completion(server, museum):
    def tags(**params):
        return server.get(f"{museum.url}/tags", params=params).json()["items"]

    assert tags(limit=2) == [
        {"tag": "Cats", "count": 3, "human": 2},
        {"tag": "sky", "count": 2, "human": 1},
    ]
    assert [tag["tag"] for tag in tags(prefix="CATS")] == ["Cats"]
    assert tags(prefix="%") == []


def test_review_prefers_uncertain_tags_of_unjudged_words_and_varies(server, shelf):
    assert server.get(f"{shelf.url}/review").json() == {"items": []}
    images = {f"k{n}": {"human": ["sky"], "machine": {"sky": 0.5}} for n in range(9)}
    images |= {f"u{n}": {"machine": {"boat": 0.5, "dog": 0.45, "sky": 0.5}} for n in range(4)}
    images["sure"] = {"machine": {"boat": 0.99, "dog": 0.5}, "rejected": ["dog"]}
    shelf.put_many(images)
    items = server.get(f"{shelf.url}/review?limit=100").json()["items"]
    asked = [(item["image"]["id"], item["tag"]["tag"]) for item in items]
    assert len(set(asked)) == len(asked) == 13
    assert [word for _, word in asked[:3]] == ["boat", "dog", "sky"]
    assert len({id for id, _ in asked[:4]}) == 4
    assert ("sure", "dog") not in asked and not any(id.startswith("k") for id, _ in asked)


def test_concepts(server):
    tiger = server.get("/v1/concepts/Tigers").json()
    assert (tiger["synset"], tiger["ancestors"][:2]) == ("tiger.n.02", ["big cat", "feline"])
    assert {"tag": "lion", "synset": "lion.n.01", "distance": 2} in tiger["nearest"]
    unknown = server.get("/v1/concepts/a%2Fb").json()
    assert unknown == {
        "word": "a/b",
        "synset": None,
        "synonyms": [],
        "ancestors": [],
        "nearest": [],
    }
    assert server.get("/v1/concepts/tiger?collection=missing").status_code == 404


def test_url_form_and_json_parameters_agree(server, museum):
    url, fields = f"{museum.url}/search", {"q": "cat", "filter": ["year>=1000", "year<=2000"]}
    expected = server.get(url, params=fields | {"limit": 1}).json()
    assert (expected["total"], expected["ranker"]) == (2, "words")
    assert server.post(url, json=fields, params={"limit": 1}).json() == expected
    assert server.post(url, data=fields | {"limit": 1, "ranker": ""}).json() == expected
    assert server.post(url, params=fields | {"limit": 1}).json() == expected


def test_an_uploaded_example_is_tagged_and_not_stored(server, shelf):
    red, blue = picture(1, colour=(200, 20, 20)), picture(2, colour=(20, 40, 220))
    upload(server, red, "red", collection=shelf.url)
    upload(server, picture(3, colour=(190, 30, 20)), "reddish", collection=shelf.url)
    upload(server, blue, "blue", collection=shelf.url, tags=["xyzzy"])

    def ask(**fields):
        reply = server.post(f"{shelf.url}/search", files={"file": red}, data=fields).json()
        return reply["scenario"], [result["id"] for result in reply["results"]]

    assert ask(limit=1) == (3, ["red"])
    assert ask(tags=["xyzzy"]) == (1, ["blue"])
    assert ask(ranker="irm") == (3, ["red", "reddish"])
    assert ask(ranker="irm", scope="tagged", cutoff="off") == (2, ["blue"])
    assert shelf.ids("xyzzy", ranker="irm") == ["blue"]
    assert shelf.ids(like=["red"], ranker="irm", cutoff="off") == ["reddish", "blue"]
    assert "nothing to compare" in shelf.search("plugh", ranker="irm").warnings[0]
    assert shelf.search().total == 3


def test_irm_matches_only_the_closest_outlines_of_a_large_collection(shelf, monkeypatch):
    random = np.random.default_rng(0)
    described = np.zeros((60, *regions.SHAPE), np.float32)
    described[:, :2, 0] = 0.5
    described[:, :2, 1:] = random.normal(0, 20, (60, 1, 6)) + random.normal(0, 2, (60, 2, 6))
    shelf.put_many({f"{n:02d}": {"described": one} for n, one in enumerate(described)})
    expected = [f"{n:02d}" for n in np.argsort(regions.distances(described[0], described))[1:]]
    assert shelf.ids(like=["00"], ranker="irm", cutoff="off") == expected
    monkeypatch.setattr(irm, "DEPTH", 15)
    reply = shelf.search(like=["00"], ranker="irm", cutoff="off", limit=5)
    assert ([result.id for result in reply.results], reply.total) == (expected[:5], 59)
    assert "Only the 15" in reply.warnings[0]


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"params": {"q": "x" * 2001}}, 422, "TAGBRIDGE_MAX_QUERY_CHARS"),
        ({"params": {"q": "a\0"}}, 422, "not text"),
        ({"params": {"filter": "year"}}, 422, "key=value"),
        ({"params": {"ranker": "best"}}, 422, "hybrid"),
        ({"params": {"limit": 1001}}, 422, "limit"),
        ({"params": {"like": "gone"}}, 404, "gone"),
        ({"params": {"q": "cat", "ranker": "visual"}}, 409, "siglip"),
        ({"params": {"ranker": "irm", "scope": "documents"}}, 422, "documents"),
        ({"json": {"query": "cat"}}, 422, "'query'"),
        ({"json": ["cat"]}, 422, "JSON object"),
        ({"content": b"\xff\xd8"}, 422, "multipart"),
        ({"content": b'{"q": "\\ud800"}'}, 422, "JSON"),
        ({"files": {"file": b"words"}}, 415, ""),
        ({"files": {"image": b"words"}}, 422, "`file`"),
        ({"data": {"tags": "cat"}}, 422, "`tag`"),
    ],
)
def test_refusals_name_their_cause(server, request_, status, cause):
    reply = server.post("/v1/collections/default/search", **request_)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text


def test_the_command(sqlite_settings, tmp_path):
    (tmp_path / "query.jpg").write_bytes(picture(1))
    with running(sqlite_settings) as client:
        upload(client, picture(1), "one", tags=["tiger"])
        upload(client, picture(2, colour=(0, 0, 255)), "two")
    assert "tiger (big cat)" in cli(sqlite_settings, "search", "big", "cat").stdout
    found = cli(
        sqlite_settings, "search", "--image", tmp_path / "query.jpg", "--ranker", "irm", "--json"
    )
    assert json.loads(found.stdout)["results"][0]["id"] == "one"


def test_all_matches_are_given_whatever_the_limit(shelf):
    shelf.put_many({f"{n:02}": {"human": ["tiger" if n % 3 else "bear"]} for n in range(45)})
    request = answer.SearchRequest(q="tiger", limit=2, offset=5)
    pks, _ = answer.matching_pks(shelf.context, shelf.collection, request)
    with shelf.context.database.read() as connection:
        assert changes.ids(connection, pks) == [f"{n:02}" for n in range(45) if n % 3]


def test_min_confidence_leaves_out_exactly_the_machine_tags_below_it(server, shelf):
    images = {str(c): {"machine": {"boat": c, "sky": 0.6}} for c in (0.7999, 0.8, 0.8001, 0.95)}
    shelf.put_many(images | {"human": {"human": ["boat"]}, "no": {"rejected": ["boat"]}})

    def found(**params):
        reply = server.get(f"{shelf.url}/search", params={"ranker": "words", **params}).json()
        shown = {r["id"]: [tag["tag"] for tag in r["tags"]] for r in reply["results"]}
        return shown, {facet["tag"]: facet["count"] for facet in reply["facets"]["tags"]}

    passing = {id: ["boat"] for id in ("0.8", "0.8001", "0.95", "human")}
    assert found(q="boat", min_confidence=0.8) == (passing, {"boat": 4})
    assert found(tag="boat", min_confidence=0.8) == (passing, {"boat": 4})
    assert found(q="sky", min_confidence=0.8) == ({}, {})
    assert found(q="boat", min_confidence=1) == ({"human": ["boat"]}, {"boat": 1})
    assert found(q="boat")[1] == {"boat": 5, "sky": 4}
    shelf.put("later", machine={"boat": 0.9})
    assert found(q="boat", min_confidence=0.8)[1] == {"boat": 5}
