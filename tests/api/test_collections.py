from service import C, finished, picture, running, upload

ZOO = "/v1/collections/zoo"


def machine(client, id="a"):
    tags = client.get(f"{C}/images/{id}").json()["tags"]
    return [tag for tag in tags if tag["source"] == "machine"]


def test_collections_are_separate_and_free_their_files(client):
    assert client.put(ZOO, json={"tagger": "bhmmm"}).status_code == 201
    assert client.put(ZOO).json()["tagger"] == "bhmmm"
    upload(client, picture(), "a", collection=ZOO, tags=["ape"])
    upload(client, picture(), "a")
    listed = {entry["name"]: entry for entry in client.get("/v1/collections").json()["items"]}
    assert [entry["counts"]["tagged"] for entry in listed.values()] == [0, 1]

    assert client.delete(ZOO).status_code == 204
    assert "PUT" in client.get(ZOO).json()["detail"]
    assert client.get(f"{C}/originals/a").content == picture()
    assert client.delete(C).status_code == 204
    assert client.get(C).json()["counts"]["images"] == 0
    assert list(client.app.state.context.storage.keys("collections/")) == []


def test_a_refused_choice_creates_nothing(client):
    assert client.put(ZOO, json={"tagger": "learned"}).status_code == 409
    assert client.put(ZOO, json={"model_version": "nope"}).status_code == 422
    assert client.put(ZOO, json={"tagger": "other"}).status_code == 422
    assert client.put("/v1/collections/a b").status_code == 422
    assert client.get(ZOO).status_code == 404


def test_switching_the_tagger_retags_and_keeps_decisions(client):
    upload(client, picture(), "a", tags=["mine"])
    best = client.post("/v1/annotate?tagger=bhmmm", content=picture()).json()["tags"]
    client.patch(f"{C}/images/a", json={"reject_tags": [best[0]["tag"]]})

    job = finished(client, client.put(C, json={"tagger": "bhmmm"}).json()["job"])
    assert (job["done"], job["total"]) == (1, 1)
    image = client.get(f"{C}/images/a").json()
    assert (image["tags"][0]["tag"], image["tags"][1:]) == ("mine", best[1:])
    assert client.put(C, json={"tagger": "bhmmm"}).json()["job"] is None


def test_machine_tags_can_be_removed_and_made_again(client):
    upload(client, picture(), "a", tags=["mine"])
    before = machine(client)
    assert client.delete(f"{C}/machine-tags").json() == {"removed": len(before)}
    assert [tag["tag"] for tag in client.get(f"{C}/images/a").json()["tags"]] == ["mine"]
    finished(client, client.post(f"{C}/retag").json())
    assert machine(client) == before


def test_a_vocabulary_blocks_words_and_gives_senses_and_uris(client):
    upload(client, picture(), "a", tags=["Cranes"])
    unwanted = machine(client)[0]["tag"]
    term = {"tag": "crane", "synset": "crane.n.04", "uri": "https://example.org/crane"}
    reply = client.put(f"{C}/vocabulary", json={"terms": [term], "blocked": [unwanted.upper()]})
    assert reply.status_code == 202
    finished(client, reply.json())

    human, *rest = client.get(f"{C}/images/a").json()["tags"]
    assert (human["tag"], human["synset"], human["uri"]) == ("Cranes", term["synset"], term["uri"])
    assert rest and unwanted not in [tag["tag"] for tag in rest]

    stored = client.get(f"{C}/vocabulary").json()
    table = f"tag;synset;uri\r\ncrane;crane.n.04;{term['uri']}\r\n".encode("utf-8-sig")
    client.put(f"{C}/vocabulary", content=table, headers={"Content-Type": "text/csv"})
    assert client.get(f"{C}/vocabulary").json() == {**stored, "blocked": []}


def test_a_faulty_vocabulary_is_refused_whole(client):
    for terms, cause in [
        ([{"tag": "crane", "synset": "crane.n.77"}], "crane.n.05"),
        ([{"tag": "a", "parent": "b"}, {"tag": "b", "parent": "a"}], "own ancestor"),
        ([{"tag": "cat", "uri": "x:1"}, {"tag": "Cats", "uri": "x:2"}], "same tag"),
        ([{"tag": " "}], "empty"),
        ([{"name": "cat"}], "terms.0"),
    ]:
        reply = client.put(f"{C}/vocabulary", json={"terms": terms})
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    stored = client.get(f"{C}/vocabulary").json()
    assert (stored["terms"], stored["blocked"]) == ([], [])


def test_a_json_vocabulary_is_never_read_as_a_list_of_words(client):
    for encoding in ("utf-8-sig", "utf-16"):
        file = f'{{\r\n"blocked": ["{encoding}é"]\r\n}}'.encode(encoding)
        assert client.put(f"{C}/vocabulary", files={"file": file}).status_code == 202
        stored = client.get(f"{C}/vocabulary").json()
        assert (stored["terms"], stored["blocked"]) == ([], [f"{encoding}é"])
    assert client.put(f"{C}/vocabulary", content=b'["cat", "dog"]').status_code == 422


def test_repeating_a_switch_that_failed_tries_again(settings, tmp_path):
    with running(settings, embedding_model=str(tmp_path / "missing")) as client:
        assert client.put(C, json={"tagger": "sc-ct"}).json()["job"] is None
        for _ in range(2):
            finished(client, client.put(C, json={"tagger": "siglip"}).json()["job"], "failed")
