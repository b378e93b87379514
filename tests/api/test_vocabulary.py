from concurrent.futures import ThreadPoolExecutor

import pytest
from rdflib import SKOS, Graph, Literal, URIRef

from databases import DATABASES, installation
from service import finished, picture, running, upload
from tagbridge.db import collections, vocabulary
from tagbridge.errors import InvalidInputError

TURTLE = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:x:wader> a skos:Concept ; skos:prefLabel "marsh life"@en, "Sumpftiere"@de .
<urn:x:omen> a skos:Concept ; skos:prefLabel "good omens"@en .
<urn:x:crane> a skos:Concept ; skos:prefLabel "crane"@en, "Kranich"@de ;
    skos:broader <urn:x:wader>, <urn:x:omen> ; skos:related <urn:x:omen> .
"""
CRANE = {"tag": "crane", "parents": ["bird", "omen"], "labels": {"de": ["Kranich", "Kranicher"]}}


@pytest.fixture(scope="module", params=DATABASES)
def server(request, tmp_path_factory):
    with (
        installation(request.param, tmp_path_factory.mktemp("data")) as settings,
        running(settings) as client,
    ):
        yield client


@pytest.fixture
def own(server, request):
    """The path of a new collection."""
    path = f"/v1/collections/{request.node.originalname[-60:]}"
    assert server.put(path).status_code == 201
    yield path
    server.delete(path)


def save(server, own, method="PUT", expect=202, **options):
    reply = server.request(method, f"{own}/vocabulary", **options)
    assert reply.status_code == expect, reply.text
    return reply


def terms(server, own):
    return {term["tag"]: term for term in server.get(f"{own}/vocabulary").json()["terms"]}


def found(server, own, q):
    reply = server.get(f"{own}/search", params={"q": q, "ranker": "words", "bag": "human"})
    return sorted(result["id"] for result in reply.json()["results"])


def test_skos_goes_in_is_searched_and_comes_out(server, own):
    upload(server, picture(), "a", collection=own, tags=["crane"])
    upload(server, picture(1), "b", collection=own, tags=["Kranich"])
    upload(server, picture(2), "c", collection=own, tags=["good omens"])
    save(server, own, json={"blocked": ["gun"]})
    job = save(server, own, content=TURTLE, headers={"Content-Type": "text/turtle"}).json()
    assert job["terms"] == 3 and "skos:related" in job["warnings"][0]
    assert finished(server, job)["result"]["warnings"] == job["warnings"]
    assert server.get(f"{own}/vocabulary").json()["blocked"] == ["gun"]
    for word in ("crane", "kranich", "marsh life", "Sumpftiere"):
        assert found(server, own, word) == ["a", "b"], word
    assert found(server, own, "good omens") == ["a", "b", "c"]
    assert server.get(f"{own}/images/b").json()["tags"][0]["uri"] == "urn:x:crane"

    reply = server.get(f"{own}/vocabulary", params={"format": "skos"})
    assert reply.headers["content-type"] == "text/turtle; charset=utf-8"
    graph = Graph().parse(data=reply.text, format="turtle")
    assert (URIRef("urn:x:crane"), SKOS.prefLabel, Literal("Kranich", "de")) in graph
    assert save(server, own, files={"file": reply.content}).headers["etag"] == reply.headers["etag"]
    save(server, own, content=TURTLE, params={"lang": "de"})
    assert terms(server, own)["Kranich"]["parents"] == ["good omens", "Sumpftiere"]


def test_lang_adds_labels_to_tags_and_facets(server, own):
    save(server, own, json={"terms": [CRANE]})
    upload(server, picture(), "a", collection=own, tags=["Cranes", "reed"])

    def labels(tags):
        return {tag["tag"]: tag.get("label") for tag in tags if tag["tag"] in ("Cranes", "reed")}

    for params, expected in [
        ({"lang": "de-CH"}, {"Cranes": "Kranich", "reed": "reed"}),
        ({}, {"Cranes": None, "reed": None}),
    ]:
        got = server.get(f"{own}/search", params={"q": "Kranich", **params}).json()
        posted = server.post(f"{own}/search", json=params).json()
        for tags in (
            got["results"][0]["tags"],
            posted["results"][0]["tags"],
            got["facets"]["tags"],
            server.get(f"{own}/tags", params=params).json()["items"],
            server.get(f"{own}/review", params=params).json()["items"][0]["image"]["tags"],
            server.get(f"{own}/images/a", params=params).json()["tags"],
            server.get(f"{own}/images", params=params).json()["items"][0]["tags"],
        ):
            assert labels(tags) == expected
    assert server.get(f"{own}/images/a", params={"lang": "in German"}).status_code == 422


def test_a_strict_vocabulary_holds_for_uploads_and_edits(server, own):
    save(server, own, json={"terms": [CRANE], "strict": True})
    assert (
        upload(server, picture(), "a", collection=own, tags=["Kranich"])["tags"][0]["tag"]
        == "crane"
    )
    refused = server.patch(f"{own}/images/a", json={"add_tags": ["crame"]})
    assert (refused.status_code, "'crane'" in refused.json()["detail"]) == (422, True)
    upload(server, picture(1), "b", collection=own, tags=["to check"], expect=422)


def test_a_label_that_terms_share_finds_them_all(server, own):
    upload(server, picture(), "a", collection=own, tags=["bench"])
    upload(server, picture(1), "b", collection=own, tags=["savings bank"])
    upload(server, picture(2), "c", collection=own, tags=["shack"])
    labels = {"bench": "Bank", "savings bank": "Bank", "hat": "Hut"}
    save(
        server, own, json={"terms": [{"tag": t, "labels": {"de": [n]}} for t, n in labels.items()]}
    )
    assert (found(server, own, "Bank"), found(server, own, "bench")) == (["a", "b"], ["a"])
    assert found(server, own, "Hut") == []


def test_a_singular_and_its_plural_can_be_two_concepts(server, own):
    turtle = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        <urn:x:1> skos:prefLabel "antiquity" . <urn:x:2> skos:prefLabel "finds" .
        <urn:x:3> skos:prefLabel "antiquities" ; skos:broader <urn:x:2> ."""
    save(server, own, content=turtle, params={"strict": True})
    for id, typed, stored in [
        ("era", "Antiquity", "antiquity"),
        ("things", "Antiquities", "antiquities (finds)"),
    ]:
        image = upload(server, picture(), id, collection=own, tags=[typed])
        assert image["tags"][0]["tag"] == stored
    assert found(server, own, "finds") == found(server, own, "antiquities") == ["things"]


def test_a_replacement_says_what_it_removed(server, own):
    save(server, own, json={"terms": [{"tag": "cat"}, {"tag": "dog"}], "blocked": ["gun"]})
    assert save(server, own, files={"file": ("pets.txt", b"Cats\nfish")}).json()["warnings"] == [
        "This removed 1 of the 2 earlier terms: 'dog'.",
        "These words are no longer blocked: 'gun'.",
    ]


def test_a_refused_file_changes_nothing(server, own):
    version = save(server, own, json={"terms": [CRANE]}).headers["etag"]
    cycle = TURTLE + "<urn:x:omen> skos:broader <urn:x:crane> ."
    for content, status, cause in [
        (cycle, 422, "its own ancestor"),
        (TURTLE[:-9], 422, "not valid Turtle"),
        ("<html>\n<p>cat</p>\n</html>", 415, "not a vocabulary"),
        ("%PDF-1.4\n1 0 obj\n", 415, "not a vocabulary"),
        ('{"@context": "urn:x:context"}', 415, "JSON-LD"),
        ("[]", 422, "object"),
        ("null", 422, "object"),
        ("", 422, "no words"),
        ("Not Found", 422, "not look like a list"),
        ('{"message": "Not Found"}', 422, "message"),
        ('{"strict": true}', 422, "needs terms"),
        ('{"terms": [{"tag": "a", "labels": {"in German": ["b"]}}]}', 422, "no language tag"),
    ]:
        assert cause in save(server, own, expect=status, content=content).json()["detail"]
    for sent in (
        {"files": {"file": ("birds.ttl", b"Moved away")}},
        {"content": "Moved away", "headers": {"Content-Type": "text/turtle"}},
    ):
        assert "should be Turtle" in save(server, own, expect=415, **sent).json()["detail"]
    change = {"add": [{"tag": "omen", "parents": ["sign", "Cranes"]}], "block": ["gun"]}
    detail = save(server, own, "PATCH", 422, json=change).json()["detail"]
    assert "'omen'" in detail and "'crane'" in detail
    assert server.get(f"{own}/vocabulary").headers["etag"] == version


def test_an_encoded_slash_in_a_name_reaches_no_other_route(server, own):
    save(server, own, json={"terms": [CRANE]})
    upload(server, picture(), "a/p.jpg", collection=own)
    assert server.put(f"{own}%2Fvocabulary", json={}).status_code == 422
    for path in (f"{own}%2fimages%2Fa%2Fp.jpg", f"{own}%2F", f"{own}/images%2Fa/p.jpg"):
        assert server.delete(path).status_code == 422
    assert server.get(f"{own}/images/a%2Fp.jpg").json()["id"] == "a/p.jpg"
    assert server.get("/v1/concepts/AC%2FDC").json()["word"] == "AC/DC"
    assert list(terms(server, own)) == ["crane"]


def test_a_stale_edit_is_refused(server, own):
    first = server.get(f"{own}/vocabulary").headers["etag"]
    second = save(server, own, json={"terms": [CRANE]}, headers={"If-Match": first}).headers["etag"]
    assert first != second == server.get(f"{own}/vocabulary").headers["etag"]
    for method in ("PUT", "PATCH"):
        save(server, own, method, 412, json={}, headers={"If-Match": first})
    assert list(terms(server, own)) == ["crane"]
    for header in ("*", f"{first}, {second}", f"W/{second}"):
        save(server, own, "PATCH", json={}, headers={"If-Match": header})


def test_edits_made_at_once_lose_nothing(server, own):
    def add(number, **headers):
        change = {"add": [{"tag": f"term {number}"}]}
        return server.patch(f"{own}/vocabulary", json=change, headers=headers).status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(add, range(6))) == {202}
        version = {"If-Match": server.get(f"{own}/vocabulary").headers["etag"]}
        assert sorted(pool.map(lambda n: add(n, **version), range(6, 12))) == [202] + [412] * 5
    assert len(terms(server, own)) == 7


def test_patch_changes_only_what_it_names(server, own):
    body = {"terms": [CRANE, {"tag": "omen"}, {"tag": "cat"}], "blocked": ["gun", "knife"]}
    save(server, own, json={**body, "strict": True})
    change = {
        "add": [{"tag": "crane", "description": "a bird"}, {"tag": "dog"}],
        "remove": ["Cats", "omen", "unicorn"],
        "block": ["Guns", "sword"],
        "unblock": ["Knives", "spoon"],
    }
    warnings = save(server, own, "PATCH", json=change).json()["warnings"]
    assert [w.rpartition(": ")[2] for w in warnings] == ["'unicorn'.", "'spoon'.", "'omen'."]
    stored = server.get(f"{own}/vocabulary").json()
    crane, dog = stored["terms"]
    assert crane == {**crane, **CRANE, "description": "a bird"} and dog["tag"] == "dog"
    assert (stored["blocked"], stored["strict"]) == (["gun", "sword"], True)
    save(server, own, "PATCH", 422, json={"remove": ["crane", "dog"]})


def test_a_client_may_edit_either_parent_or_parents(server, own):
    for change, expected in [
        ({}, ["bird", "omen"]),
        ({"parent": "wader"}, ["wader", "omen"]),
        ({"parent": None}, ["omen"]),
        ({"parents": ["sign", "fowl"]}, ["sign", "fowl"]),
        ({"parents": []}, []),
    ]:
        save(server, own, json={"terms": [CRANE]})
        save(server, own, json={"terms": [{**terms(server, own)["crane"], **change}]})
        crane = terms(server, own)["crane"]
        assert (crane["parents"], crane["parent"]) == (expected, next(iter(expected), None))


def test_a_default_assign_is_shown_and_stays_a_default(server, own):
    body = {"terms": [{"tag": "criminal"}, {"tag": "cat"}, {"tag": "dog", "assign": "never"}]}
    version = save(server, own, json=body).headers["etag"]
    shown = server.get(f"{own}/vocabulary").json()
    assert [term["assign"] for term in shown["terms"]] == ["review", "auto", "never"]
    assert save(server, own, json=shown).headers["etag"] == version

    # The default follows a term's new meaning. A value that was asked for does not.
    save(server, own, "PATCH", json={"add": [{"tag": "criminal", "assign": "review"}]})
    shown = server.get(f"{own}/vocabulary").json()
    for term, english in zip(shown["terms"], ["bus", "terrorist", "boat"], strict=True):
        term["labels"] = {"en": [english]}
    save(server, own, json=shown)
    assert [term["assign"] for term in terms(server, own).values()] == ["review", "review", "never"]


def test_an_echoed_default_never_lifts_the_guard(server, own):
    save(server, own, json={"terms": [{"tag": "cat"}]})
    cat = terms(server, own)["cat"]
    # Renamed, or new to the collection. Then the same for a term whose default has changed.
    for method, field in [("PUT", "terms"), ("PUT", "terms"), ("PATCH", "add")]:
        save(server, own, method, json={field: [{**cat, "tag": "criminal"}]})
        criminal = terms(server, own)["criminal"]
        assert (criminal["assign"], criminal["default_assign"]) == ("review", "review")
    save(server, own, json={"terms": [{**criminal, "assign": "auto"}]})
    save(server, own, json=server.get(f"{own}/vocabulary").json())
    criminal = terms(server, own)["criminal"]
    assert (criminal["assign"], criminal["default_assign"]) == ("auto", None)


def test_a_table_keeps_strict_unless_told_otherwise(server, own):
    for params, expected in [({"strict": True}, True), ({}, True), ({"strict": False}, False)]:
        save(server, own, content="cat\ndog", params=params)
        assert server.get(f"{own}/vocabulary").json()["strict"] is expected


def test_a_strict_vocabulary_admits_only_its_terms(server, own):
    shared = [{"tag": tag, "synonyms": ["bank"]} for tag in ("bench", "shore")]
    context, name = server.app.state.context, own.rpartition("/")[2]

    def admit(tag):
        with context.database.read() as connection:
            collection = collections.find(connection, name)
        return context.models.thesaurus(collection).admit_human(tag)

    body = {"terms": [CRANE, {"tag": "dog", "synonyms": ["hound"]}, *shared]}
    save(server, own, json=body)
    assert (admit("Hounds"), admit("poodle")) == ("Hounds", "poodle")
    save(server, own, json={**body, "strict": True})
    assert [admit(tag) for tag in ("Hounds", "DOGS", "kranich")] == ["dog", "dog", "crane"]
    for tag, named in [("poodle", "dog"), ("Kranick", "crane"), ("bank", "bench', 'shore")]:
        with pytest.raises(InvalidInputError, match=rf"(are|one:) '{named}'\."):
            admit(tag)


def test_uris_from_a_catalogue_are_shown_and_retag_nothing(server, own):
    upload(server, picture(), "a", collection=own, tags=["Cranes"])
    context = server.app.state.context

    def add(uris):
        with context.database.write() as connection:
            locked = collections.lock(connection, collections.find(connection, own[16:]).pk)
            vocabulary.add_uris(connection, locked, uris)
            after = collections.get(connection, locked.pk)
        assert after.generation == locked.generation
        return after.vocabulary_version - locked.vocabulary_version

    assert [add({"crane": uri}) for uri in ("urn:x:1", "urn:x:1", "")] == [1, 0, 0]
    assert server.get(f"{own}/images/a").json()["tags"][0]["uri"] == "urn:x:1"
    assert terms(server, own) == {}

    # A term shows the catalogue's URI, and saving it again does not make that its own.
    version = save(server, own, json={"terms": [CRANE]}).headers["etag"]
    assert save(server, own, json=server.get(f"{own}/vocabulary").json()).headers["etag"] == version
    add({"Cranes": "urn:x:2"})
    assert terms(server, own)["crane"]["uri"] == "urn:x:2"
