"""What a request gives and its route ignores is named."""

import json

import pytest

from databases import installation
from service import C, picture, running, upload


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        installation("sqlite", tmp_path_factory.mktemp("data")) as settings,
        running(settings) as client,
    ):
        upload(client, picture(), "a.jpg", tags=["tiger"])
        yield client


def test_a_misspelt_parameter_is_named_beside_the_other_warnings(client):
    reply = client.get(f"{C}/search?q=tiger&limt=5&zzz=1&sort=nowhere")
    own, *unused = reply.json()["warnings"]
    assert "nowhere" in own
    assert unused == [
        "The parameter 'limt' is unknown, and was ignored. Did you mean 'limit'?",
        "The parameter 'zzz' is unknown, and was ignored.",
    ]
    assert json.loads(reply.headers["Tagbridge-Warnings"]) == unused
    assert reply.json()["total"] == 1


def test_a_request_that_is_used_whole_gets_no_warning(client):
    picture_url = client.get(f"{C}/images/a.jpg").json()["thumbnail_url"]
    for url in (
        f"{C}/search?q=tiger&tag=tiger&tag=cat&lang=de",
        f"{C}/images?limit=1&lang=de",
        "/v1/jobs?collection=default",
        f"{picture_url}?expires=1&signature=a",
    ):
        reply = client.get(url).raise_for_status()
        assert "Tagbridge-Warnings" not in reply.headers, url
    assert "warnings" not in upload(client, picture(1), "b.jpg", tags=["a", "b"], keywords=False)


def test_form_fields_are_named_and_so_is_what_is_in_the_wrong_place(client):
    stored = upload(client, picture(2), "c.jpg", params={"category": "x"}, tag="cat", wait=False)
    assert stored["warnings"] == [
        "The parameter 'category' was ignored. Send it as a form field.",
        "The form field 'tag' is unknown, and was ignored. Did you mean 'tags'?",
        "The form field 'wait' was ignored. Send it as a URL parameter.",
    ]
    tagged = client.post("/v1/annotate", files={"file": picture()}, data={"limit": 1}).json()
    assert tagged["warnings"] == ["The form field 'limit' was ignored. Send it as a URL parameter."]


def test_a_repeated_value_and_a_needless_body_are_named(client):
    (repeated,) = client.get(f"{C}/search?q=lion&q=tiger").json()["warnings"]
    assert "'q' takes one value" in repeated
    (body,) = client.request("GET", f"{C}/search", json={"q": "lion"}).json()["warnings"]
    assert "body was ignored" in body


def test_a_download_and_a_reply_that_is_sent_back_have_only_the_header(client):
    export = client.get(f"{C}/export?fromat=jsonl")
    assert "Did you mean 'format'?" in export.headers["Tagbridge-Warnings"]
    assert export.content == client.get(f"{C}/export").content
    vocabulary = client.get(f"{C}/vocabulary?_=123")
    assert "'_'" in vocabulary.headers["Tagbridge-Warnings"]
    assert client.put(f"{C}/vocabulary", json=vocabulary.json()).status_code == 202


def test_many_long_or_odd_names_give_a_short_and_valid_header(client):
    names = ["a\r\nSet-Cookie: b", "ж" * 500, *(f"x{number}" for number in range(300))]
    reply = client.get(f"{C}/tags", params=dict.fromkeys(names, ""))
    assert reply.json()["warnings"][-1] == "297 more were not used either."
    header = reply.headers["Tagbridge-Warnings"]
    assert header.isascii() and header.isprintable() and len(header) < 1000


def test_every_route_declares_warnings_and_every_json_body_refuses_unknown_fields(client):
    document = client.get("/openapi.json").json()

    def json_schema(message):
        schema = message.get("content", {}).get("application/json", {}).get("schema", {})
        return document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2])

    for operation in (each for path in document["paths"].values() for each in path.values()):
        if body := json_schema(operation.get("requestBody", {})):
            assert body["additionalProperties"] is False, operation["operationId"]
        for reply in filter(None, map(json_schema, operation["responses"].values())):
            assert "warnings" in reply["properties"] or reply["additionalProperties"] is False
    refused = client.post(f"{C}/search", json={"limt": 1})
    assert refused.status_code == 422 and "'limt'" in refused.json()["detail"]
