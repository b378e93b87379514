"""Every route, called by those who may not write, answers as a twin without the hidden things does.

The test fails for a route or a parameter that it does not know how to call.
"""

import json
import re

import pytest
from sqlalchemy import delete, select

from archives import jpeg
from databases import installation
from service import finished, picture, running, upload
from tagbridge.api.access.rules import RULES
from tagbridge.db import collections
from tagbridge.db import tables as t

ADMIN = {"Authorization": "Bearer admin-key"}
REAL, TWIN = "/v1/collections/real", "/v1/collections/twin"
SECRETS = re.compile(
    r"zanzibar|okapi|quagga|rothschild|nightingale|vault|embargo|48\.85|9000|7777", re.I
)
POSITION = {"exif_GPSLatitude": "48,51.0N", "exif_GPSLongitude": "2,21.0E"}

# Ids, seeds, tags and metadata. Two pictures are copies, and so is a hidden one.
SHOWN = [
    ("zoo/a.jpg", 1, ["tiger"], {"title": "Tiger in grass", "year": 1901, "made": "03/04/1999"}),
    ("zoo/b.jpg", 2, ["heron", "Van Gogh"], {"title": "Harbour at dawn", "year": 1950}),
    ("c.jpg", 3, [], {"title": "A grey heron", "maker": {"name": "Ito"}, "year": "ca. 1890"}),
    ("d.jpg", 3, ["boat"], {"title": "Harbour boat", "maker": {"name": "Abe"}}),
    ("e.jpg", 4, ["tiger"], {}),
]
HIDDEN = [
    ("vault/zanzibar.jpg", 1, ["okapi", "tiger"], {"title": "Zanzibar tiger", "year": 9000}),
    ("vault/2.jpg", 5, ["Operation Nightingale"], {"title": "Harbor quagga", "made": "24/12/1999"}),
    ("zoo/embargo.jpg", 6, ["Tiger", "Tiger"], {"title": "Tigre harbour", "vault": "yes"}),
]
PRIVATE = {"Donor": "Lady Rothschild", "price": 7777}

WORDS = [
    "tiger",
    "harbour",
    "harbor",
    "tigre",
    "zanzibar",
    "zanzibr",
    "ladyrothschild",
    "okapi",
    "okapy",
    "animal",
]
WORDS += ["rothschild", "rothschil", "operation nightingale", "nightingale", "vault", "48.85"]
WORDS += ['"lady rothschild"', "tiger without okapi", "harbour -rothschild", "2.jpg", "gogh"]
KEYS = ["year", "made", "donor", "price", "vault", "latitude", "maker.name", "maker.phone", "maker"]
FILTERS = ["year>=1900", "year>5000", "donor=Lady Rothschild", "donor!=Lady Rothschild"]
FILTERS += ["price>=1", "vault=yes", "latitude>=0", "made<=1999-03-20", "status=embargo"]
IDS = ["zoo/a.jpg", "e.jpg", "vault/zanzibar.jpg", "vault/deleted.jpg", "never.jpg"]


def each(name, values, **rest):
    return [{name: value, **rest} for value in values]


SEARCHES = [
    {},
    *each("q", WORDS),
    *each("q", ["tiger", "okapi"], ranker="words", cutoff="off", bag="machine", lang="de"),
    *each("q", ["zanzibr"], spelling="off"),
    *each("q", ["", "tiger", "zanzibar"], scope="documents", full_text=False),
    *each("scope", ["tagged", "untagged"], limit=2, offset=1),
    *each("like", IDS),
    *each("like", IDS[::2], ranker="irm"),
    *each("like", IDS[::2], region="0,0,0.5,0.5"),
    *each("tag", ["tiger", "okapi"]),
    *each("filter", FILTERS),
    *each("any", [FILTERS[2:6:3]]),
    *each("folder", ["zoo", "vault"]),
    *(one for name in ("has", "lacks", "sort", "group_by") for one in each(name, KEYS)),
    *each("facets", [KEYS, ["folder", "status"]], facet_limit=5),
    *each("filter", [FILTERS[0], FILTERS[2], FILTERS[8]], facets=KEYS, alternatives=True),
    *each("group_by", ["duplicates"]),
    *each("sort", ["-year", "created_at"]),
    *each("min_confidence", [0.01, 0.99]),
]
EXAMPLE = {"file": picture(5)}
OF_IT = {"collection": "{name}"}

# Each call is a request's path and query parameters. `file` is sent as a form field.
CALLS = {
    "GET /healthz": [{}],
    "GET /readyz": [],  # It depends on the moment, and names no collection.
    "GET /metrics": [],
    "GET /v1/me": [],  # It is about the caller alone.
    "GET /v1/collections": [],  # `test_the_list_of_collections` compares its entries.
    "POST /v1/annotate": [
        EXAMPLE | OF_IT,
        EXAMPLE | OF_IT | {"tagger": "sc-ct", "limit": 50, "min_confidence": 0, "explain": True},
        EXAMPLE | OF_IT | {"lang": "de"},
    ],
    "GET /v1/models": [OF_IT],
    "GET /v1/concepts/{word}": each("word", ["okapi", "tiger"], **OF_IT),
    "GET /v1/jobs": [OF_IT, OF_IT | {"status": "succeeded", "limit": 5}],
    "GET /v1/jobs/{id}": [{"id": "{job}"}],
    "GET C": [{}],
    "GET C/images": [
        {"lang": "de"},
        {"limit": 2, "cursor": "ZC5qcGc"},
        {"deleted": True},
        {"deleted": True, "updated_since": "2000-01-01T00:00:00Z"},
    ],
    "GET C/images/{id}": each("id", IDS, lang="de"),
    "GET C/thumbnails/{id}": each("id", IDS),
    "GET C/previews/{id}": each("id", IDS),
    "GET C/documents/{id}": each("id", ["notes"], lang="de"),
    "GET C/search": SEARCHES,
    "POST C/search": [*SEARCHES[:3], EXAMPLE, EXAMPLE | {"ranker": "irm"}],
    "GET C/tags": [
        {"limit": 1000, "lang": "de"},
        {"min_confidence": 0.99},
        *each("prefix", ["o", "T"]),
        *each("contains", ["night", "ige"]),
    ],
    "GET C/fields": [{}, {"limit": 2, "values": 100}, {"cursor": "bWFkZQ"}],
    "GET C/vocabulary": [{}, {"format": "skos", "lang": "en"}],
    "GET C/vocabulary/terms": [{"contains": "oka", "limit": 5, "offset": 0}],
    "GET C/duplicates": [{"limit": 5, "cursor": "0"}, *each("id", IDS)],
    "GET C/review": each("purpose", ["teach", "audit"], limit=1000, lang="de"),
    "GET C/quality": [{"precision": 0.8}],
}
FOR_REVIEWERS = {"PATCH C/images/{id}", "POST C/history/{event}/undo"}


def fill(client, path, *, secrets):
    """Returns the id of one of its jobs."""
    for at, (id, seed, tags, metadata) in enumerate(SHOWN):
        metadata = metadata | {"status": "public"}
        if secrets:
            metadata |= PRIVATE
            metadata["maker"] = metadata.get("maker", {}) | {"phone": "7777"}
            if at < len(HIDDEN):
                other, other_seed, other_tags, fields = HIDDEN[at]
                fields = json.dumps(fields | {"status": "embargo"})
                upload(
                    client,
                    picture(other_seed),
                    other,
                    collection=path,
                    tags=other_tags,
                    metadata=fields,
                )
        content = jpeg(seed, **(POSITION if secrets else {})) if id == "e.jpg" else picture(seed)
        upload(client, content, id, collection=path, tags=tags, metadata=json.dumps(metadata))
    catalogue = "id,tags,tags URI\nzoo/a.jpg,tiger,https://terms.example/tiger\n"
    if secrets:
        catalogue += "vault/zanzibar.jpg,okapi,https://terms.example/okapi\nvault/lost.jpg,okapi,\n"
        upload(client, picture(7), "vault/deleted.jpg", collection=path, tags=["quagga"])
        client.delete(f"{path}/images/vault/deleted.jpg").raise_for_status()
        client.put(f"{path}/documents/notes", json={"title": "Zanzibar", "text": "A tiger."})
    job = client.post(f"{path}/imports", files={"file": ("rows.csv", catalogue)}).json()
    return finished(client, job)["id"]


def drop_doubtful_tags(client, name, bar):
    with client.app.state.context.database.write() as connection:
        locked = collections.lock(connection, collections.find(connection, name).pk)
        own = t.items.c.collection_pk == locked.pk
        tags = t.machine_tags.c
        doubtful = tags.item_pk.in_(select(t.items.c.pk).where(own)), tags.confidence < bar
        connection.execute(t.items.update().where(own).values(revision=locked.revision))
        return connection.execute(delete(t.machine_tags).where(*doubtful)).rowcount


@pytest.fixture(
    scope="module",
    params=[
        ("sqlite", "sc-ct", "shown_fields"),
        ("postgresql", "sc-ct", "hidden_fields"),
        ("sqlite", "siglip", "hidden_fields"),
    ],
    ids="-".join,
)
def twins(request, tmp_path_factory):
    database, tagger, listed = request.param
    with (
        installation(database, tmp_path_factory.mktemp("data")) as settings,
        running(settings, tagger=tagger, api_key="admin-key", read_api_key="read-key") as client,
    ):
        client.headers.update(ADMIN)
        client.jobs = {}
        for name, path in (("real", REAL), ("twin", TWIN)):
            client.put(path).raise_for_status()
            client.jobs[name] = fill(client, path, secrets=path == REAL)
        images = client.get(f"{TWIN}/images").json()["items"]
        confidences = sorted({tag["confidence"] for image in images for tag in image["tags"]})
        client.bar = bar = sum(confidences[len(confidences) // 2 - 1 :][:2]) / 2
        assert drop_doubtful_tags(client, "twin", bar)
        hidden = ["donor", "PRICE", "maker.phone", "latitude", "longitude", "tags URI"]
        shown = ["title", "YEAR", "made", "maker.name", "status", "file_name", "category"]
        lists = {"hidden_fields": hidden, "shown_fields": shown}
        both = {"min_confidence": bar, "open": True}
        real = both | {"filter": ["status=public"], listed: lists[listed]}
        both["hidden_fields"] = ["tags URI"]
        client.put(REAL, json={"public": real}).raise_for_status()
        client.put(TWIN, json={"public": both}).raise_for_status()
        reviewer = client.post("/v1/keys", json={"name": "ada", "role": "review"}).json()
        client.reviewer = {"Authorization": f"Bearer {reviewer['key']}"}
        del client.headers["Authorization"]
        yield client


def routes(client):
    """Each route in the schema, with the names of its parameters."""
    return {
        f"{method.upper()} {path.replace('/v1/collections/{name}', 'C')}": {
            one["name"] for one in operation.get("parameters", ()) if one["in"] != "header"
        }
        for path, operations in client.get("/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
    }


def call(client, route, name, given, headers):
    method, template = route.replace(" C", " /v1/collections/{name}").split()
    known = {"name": name, "job": client.jobs[name]}
    given = {k: v.format(**known) if isinstance(v, str) else v for k, v in given.items()}
    files = {"file": given.pop("file")} if "file" in given else None
    inside = {key: given.pop(key, "1") for key in re.findall(r"{(\w+)}", template)}
    path = template.format(**inside | {"name": name})
    return client.request(method, path, params=given, files=files, headers=headers)


def comparable(reply, client, name):
    """Without what sets any two collections apart: names, times, row keys and files' hashes."""
    if reply.headers.get("content-type") == "image/jpeg":
        return reply.content
    text = reply.text.replace(client.jobs[name], "JOB")
    text = re.sub(rf"\b{name}\b", "NAME", text)
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z|(?<=e\.jpg\?v=)\w+", "", text)
    if "json" not in reply.headers["content-type"]:
        return text
    body = json.loads(text, parse_float=lambda number: round(float(number), 5))
    if reply.url.path.endswith("/review") and reply.is_success:  # Its order is random.
        body["items"].sort(key=json.dumps)
    return reply.status_code, body


def confidences(value):
    if isinstance(value, dict):
        yield from [value["confidence"]] if "confidence" in value else ()
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from confidences(inner)


def test_every_route_has_a_rule_and_every_parameter_a_call(twins):
    known = routes(twins)
    rules = {route.replace(":path", ""): rule for route, rule in RULES.items()}
    assert known.keys() <= rules.keys(), "Give it a role in api/access/rules.py."
    assert CALLS.keys() == {r for r in known if rules[r].role in (None, "visitor", "read")}
    for route, calls in CALLS.items():
        tried = SEARCHES if route == "POST C/search" else calls
        assert known[route] - {"name"} <= {name for one in tried for name in one}, route


@pytest.mark.parametrize("caller", ["read key", "visitor"])
def test_replies_equal_those_of_a_twin_without_the_hidden_things(twins, caller):
    headers = {"Authorization": "Bearer read-key"} if caller == "read key" else {}
    for route in routes(twins):
        if route not in CALLS:
            refused = call(twins, route, "real", {}, headers).status_code
            assert refused == (403 if headers else 401), route
            continue
        # The two callers share all code below the gate, so each takes half of the searches.
        calls = CALLS[route][bool(headers) :: 2] if route == "GET C/search" else CALLS[route]
        for given in calls:
            real, twin = (call(twins, route, name, given, headers) for name in ("real", "twin"))
            asked = route, {name: value for name, value in given.items() if name != "file"}
            assert comparable(real, twins, "real") == comparable(twin, twins, "twin"), asked
            keyless = route == "GET /v1/jobs/{id}" and not headers
            names_item = bool({"id", "like"} & given.keys())
            assert real.status_code in ([401] if keyless else [200, *[404] * names_item]), asked
            if "json" in real.headers["content-type"]:
                assert min(confidences(real.json()), default=1) >= twins.bar, asked


def test_a_reviewer_sees_doubtful_tags_and_nothing_else_that_is_hidden(twins):
    lowest = 1
    for route in routes(twins):
        if route not in CALLS.keys() | FOR_REVIEWERS:
            assert call(twins, route, "real", {}, twins.reviewer).status_code == 403, route
        for given in CALLS.get(route, [])[:1] if "{id}" not in route else ():
            reply = call(twins, route, "real", given, twins.reviewer)
            words = re.findall(r'"[^"\d]*"|48\.85\b', reply.text)
            assert "concepts" in route or not SECRETS.search(" ".join(words)), route
            lowest = min(lowest, *confidences(reply.json()), 1)
    assert lowest < twins.bar
    hidden = twins.patch(
        f"{REAL}/images/vault/2.jpg", json={"add_tags": ["x"]}, headers=twins.reviewer
    )
    assert hidden.status_code == 404


def test_the_owner_sees_what_is_hidden_and_can_preview_the_view(twins):
    """Also shows that the comparison has something to find."""
    for query in ("q=zanzibar", "q=rothschild", "filter=latitude>=0", "tag=okapi"):
        url = f"{REAL}/search?ranker=words&{query}"
        assert twins.get(url, headers=ADMIN).json()["total"] > 0
        assert twins.get(url, headers=ADMIN | {"X-View": "public"}).json() == twins.get(url).json()
        assert twins.get(url).json()["total"] == 0
    assert "okapi" in twins.get(f"{REAL}/vocabulary", headers=ADMIN).text
    assert twins.post(f"{REAL}/retag", headers=ADMIN | {"X-View": "public"}).status_code == 403


def test_the_list_of_collections(twins):
    read = {"Authorization": "Bearer read-key"}
    _, real, twin = twins.get("/v1/collections", headers=read).json()["items"]
    assert real | {"name": "twin", "created_at": twin["created_at"]} == twin
    assert twins.get("/v1/jobs", headers=read).json() == {"items": []}
    assert not re.search("real|vault", twins.get("/metrics", headers=read).text)


def test_previews_carry_nothing_from_their_file(twins):
    assert b"48,51" in twins.get(f"{REAL}/originals/e.jpg", headers=ADMIN).content
    for rendition in ("previews", "thumbnails"):
        content = twins.get(f"{REAL}/{rendition}/e.jpg").content
        assert content.startswith(b"\xff\xd8")
        assert not re.search(rb"48,51|Exif|xmpmeta|Photoshop", content)
