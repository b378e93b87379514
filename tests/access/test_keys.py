import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from service import C, changed, environment, finished, picture, running, upload
from tagbridge import cli
from tagbridge.db.access import api_keys
from tagbridge.services.transfer import backups

ADMIN = {"Authorization": "Bearer admin-key"}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def make(client, name, role, **rest):
    reply = client.post("/v1/keys", json={"name": name, "role": role, **rest})
    assert reply.status_code == 201, reply.text
    return bearer(reply.json()["key"])


@pytest.fixture
def owner(settings):
    with running(settings, api_key="admin-key") as client:
        client.headers.update(ADMIN)
        upload(client, picture(), "a", tags=["boat"], metadata='{"donor": "Ito"}')
        yield client


def test_a_key_ends_at_once_on_every_replica_with_its_picture_urls(owner, settings, monkeypatch):
    soon = datetime.now(UTC) + timedelta(minutes=5)
    site = make(owner, "site", "read")
    guest = make(owner, "guest", "read", expires_at=soon.isoformat())
    listed = owner.get("/v1/keys")
    assert [key["name"] for key in listed.json()["items"]] == ["guest", "site"]
    with owner.app.state.context.database.read() as connection:
        stored = connection.exec_driver_sql("SELECT * FROM api_keys").all()
    assert site["Authorization"][10:] not in listed.text + repr(stored)

    with running(settings, api_key="admin-key") as replica:
        urls = [
            replica.get(f"{C}/images/a", headers=h).json()["preview_url"] for h in (site, guest)
        ]
        assert [replica.get(url).status_code for url in urls] == [200, 200]
        assert owner.delete("/v1/keys/site").status_code == 204
        assert [replica.get(url).status_code for url in urls] == [401, 200]
        make(owner, "site", "read")  # The name is free again, and the old secret stays dead.
        assert replica.get(C, headers=site).status_code == 401
        assert replica.get(urls[0]).status_code == 401

        monkeypatch.setattr(api_keys, "now", lambda: soon)
        assert "expired" in replica.get(C, headers=guest).json()["detail"]
        assert replica.get(urls[1]).status_code == 401


def test_what_each_role_may_change(owner):
    owner.put(C, json={"public": {"hidden_fields": ["donor"]}})
    ada, bob, ink = (
        make(owner, *key) for key in [("ada", "review"), ("bob", "review"), ("ink", "write")]
    )
    answer = owner.patch(
        f"{C}/images/a", json={"add_tags": ["sea"], "reject_tags": ["cat"]}, headers=ada
    )
    assert (answer.json()["rejected_tags"], answer.json()["metadata"]) == (["cat"], {})
    assert owner.get(f"{C}/images/a").json()["metadata"] == {"donor": "Ito"}
    for patch in ({"remove_tags": ["boat"]}, {"category": None}, {"metadata": {"donor": None}}):
        assert owner.patch(f"{C}/images/a", json=patch, headers=ada).status_code == 403

    undo = f"{C}/history/{answer.headers['x-event-id']}/undo"
    assert [owner.post(undo, headers=who).status_code for who in (bob, ada)] == [403, 200]
    assert owner.post(f"{C}/history/1/undo", headers=ada).status_code == 403
    owner.patch(f"{C}/images/a", json={"category": "ships"}, headers=ink).raise_for_status()
    events = owner.get(f"{C}/history", headers=ink).json()["items"]
    assert [event["actor"] for event in events] == ["ink", "ada", "ada", "admin"]

    assert owner.put("/v1/collections/new", headers=ink).status_code == 201
    for method, path, body in [
        ("PUT", C, {"public": None}),
        ("DELETE", C, None),
        ("POST", f"{C}/rename", {"name": "other"}),
        ("POST", "/v1/keys", {"name": "more", "role": "admin"}),
        ("GET", "/v1/a-route-without-a-rule", None),
    ]:
        assert owner.request(method, path, json=body, headers=ink).status_code == 403, path


def test_a_key_for_some_collections_knows_of_no_other(owner):
    mine = "/v1/collections/mine"
    owner.put(mine)
    key = make(owner, "curator", "admin", collections=["mine"])
    job = finished(owner, owner.post(f"{C}/edits", json={"ids": ["a"], "add_tags": ["x"]}).json())
    for method, path, status in [
        ("GET", f"{mine}/history", 200),
        ("GET", f"{C}/images", 403),
        ("PUT", "/v1/collections/unknown", 403),
        ("GET", "/v1/models?collection=mine&collection=default", 403),
        ("GET", "/v1/keys", 403),
        ("POST", "/v1/keys?collection=mine", 403),
        ("GET", "/metrics", 403),
        ("GET", f"/v1/jobs/{job['id']}", 404),
        ("GET", f"/v1/jobs/{job['id']}/report", 404),
        ("POST", f"/v1/jobs/{job['id']}/undo", 404),
        ("DELETE", f"/v1/jobs/{job['id']}", 404),
    ]:
        assert owner.request(method, path, headers=key).status_code == status, path
    assert owner.get("/v1/jobs", headers=key).json()["items"] == []

    def known():
        listed = [one["name"] for one in owner.get("/v1/collections", headers=key).json()["items"]]
        assert owner.get("/v1/me", headers=key).json()["collections"] == listed
        return listed

    owner.post(f"{mine}/rename", json={"name": "ours"})
    assert known() == ["ours"]
    owner.delete("/v1/collections/ours")
    owner.put("/v1/collections/ours")
    assert known() == []


def test_a_wrong_key_is_refused_with_its_cause(owner):
    make(owner, "site", "read")
    for fields, status, cause in [
        ({"name": "site"}, 409, "already"),
        ({"name": "Watcher"}, 422, "History uses"),
        ({"name": "a/b"}, 422, "letters"),
        ({"collections": []}, 422, "empty"),
        ({"collections": ["nope"]}, 422, "no collection"),
        ({"expires_at": "2001-01-01"}, 422, "past"),
        ({"role": "visitor"}, 422, "role"),
    ]:
        reply = owner.post("/v1/keys", json={"name": "new", "role": "read", **fields})
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), fields
    assert owner.delete("/v1/keys/admin").status_code == 404


def test_the_first_key_locks_a_server_for_good_but_never_its_maker_out(client, settings, tmp_path):
    def command(*arguments):
        result = CliRunner().invoke(cli.app, arguments, env=environment(settings))
        assert result.exit_code == 0, result.exception
        return result.stdout

    assert client.get("/v1/me").json()["needs_key"] is False
    assert client.post("/v1/keys", json={"name": "site", "role": "read"}).status_code == 409
    first = make(client, "first", "admin")
    assert client.get(C).status_code == 401
    assert client.delete("/v1/keys/first", headers=first).status_code == 409
    command("keys", "--revoke", "first")
    with running(settings) as restarted:
        assert restarted.get(C).status_code == 401

    secret = command("keys", "--add", "site", "--collection", "default", "--expires", "2999-01-01")
    command("public", "--filter", "rights=free", "--hide", "donor")
    view = json.loads(command("public", "--open", "--json"))
    assert (view["filter"], view["hidden_fields"], view["open"]) == (
        ["rights=free"],
        ["latitude", "longitude", "donor"],
        True,
    )
    # On a live site, hiding one more field must not show the others.
    changes = "--hide price --unhide Latitude --only title --only year --json"
    view = json.loads(command("public", *changes.split()))
    assert view["hidden_fields"] == ["longitude", "donor", "price"]
    assert view["shown_fields"] == ["title", "year"]
    replaced = CliRunner().invoke(cli.app, ["public", "--filter", "a=b"], env=environment(settings))
    assert "no longer has rights=free" in replaced.stderr and "longitude'" not in replaced.stderr
    changes = "public --unhide donor --unhide price --only price --only file_name"
    shown = CliRunner().invoke(cli.app, changes.split(), env=environment(settings))
    assert "'donor' is still hidden" in shown.stderr and "'price' is still" not in shown.stderr
    assert "file_name" in shown.stdout and "category" not in shown.stdout
    backups.backup(settings, tmp_path / "backup", lambda *_: None)
    with running(changed(settings, data_dir=tmp_path / "backup", database_url=None)) as restored:
        me = restored.get("/v1/me", headers=bearer(secret.strip())).json()
        assert (me["name"], me["role"], me["collections"]) == ("site", "read", ["default"])
        assert restored.get(C).status_code == 200
