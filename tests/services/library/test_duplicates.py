import json

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import delete, func, select
from typer.testing import CliRunner

import alterations
from alterations import saved, scene
from releases.stored import load_into_postgresql, unpack
from service import C, environment, eventually, finished, running
from tagbridge import cli
from tagbridge.db import signatures, tables
from tagbridge.services.library import collections, duplicates, images
from tagbridge_models.vision import duplicates as vision


def add(client, collection=C, **pictures):
    for id, picture in pictures.items():
        content = picture if isinstance(picture, bytes) else saved(picture)
        reply = client.post(f"{collection}/images", files={"file": content}, data={"id": id})
        assert reply.is_success, reply.text


def listed(client, collection=C):
    reply = client.get(f"{collection}/duplicates").json()
    assert (reply["warnings"], reply["total"]) == ([], len(reply["items"]))
    return [(group["ids"], group["identical"]) for group in reply["items"]]


def forget_signatures(client):
    """As if an earlier release had stored the images."""
    client.get(f"{C}/duplicates")
    with client.app.state.context.database.write() as connection:
        for table in (tables.signatures, tables.signature_keys, tables.duplicate_pairs):
            connection.execute(delete(table))


def test_copies_are_grouped_and_other_frames_are_not(client):
    rng = np.random.default_rng(0)
    first, second = scene(1), scene(2)
    add(client, crop=first.crop((20, 0, 300, 200)), other=second, original=first)
    add(client, small=first.resize((160, 107)), rough=saved(first, 25), twin=second)
    add(client, later=alterations.subject_moved(first, rng)[1], single=scene(3))
    add(client, **dict(zip(("left", "right"), alterations.panned(scene(4), rng), strict=True)))
    client.put("/v1/collections/else", json={})
    add(client, "/v1/collections/else", alone=first)

    assert listed(client) == [
        (["crop", "original", "small", "rough"], False),
        (["other", "twin"], True),
    ]
    assert listed(client, "/v1/collections/else") == []

    context = client.app.state.context
    collection = collections.get(context, "default")
    pks = {
        id: images.find(context, collection, id).pk for id in ("crop", "small", "twin", "single")
    }
    assert duplicates.originals_of(context, collection, list(pks.values())) == {
        pks["small"]: "crop",
        pks["twin"]: "other",
    }


def test_groups_follow_deletions_and_replacements(client):
    add(client, a=scene(1), b=saved(scene(1), 40), c=saved(scene(1), 60), d=scene(2))
    assert listed(client) == [(["a", "b", "c"], False)]
    client.delete(f"{C}/images/a")
    assert listed(client) == [(["b", "c"], False)]
    add(client, b=saved(scene(2), 50))
    assert listed(client) == [(["b", "d"], False)]
    assert client.delete(C).status_code == 204
    with client.app.state.context.database.read() as connection:
        for table in (tables.signatures, tables.signature_keys, tables.duplicate_pairs):
            assert connection.scalar(select(func.count()).select_from(table)) == 0


def test_pages_and_the_command(sqlite_settings):
    with running(sqlite_settings) as client:
        add(client, **{f"{n}{copy}": scene(n) for copy in "ab" for n in range(3)})
        first = client.get(f"{C}/duplicates?limit=2").json()
        rest = client.get(f"{C}/duplicates?limit=2&cursor={first['next_cursor']}").json()
        assert client.get(f"{C}/duplicates?cursor=x").status_code == 422
    groups = [*first["items"], *rest["items"]]
    assert [group["ids"] for group in groups] == [["0a", "0b"], ["1a", "1b"], ["2a", "2b"]]
    assert (first["total"], rest["next_cursor"]) == (3, None)

    def run(*options):
        return CliRunner().invoke(
            cli.app, ["duplicates", *options], env=environment(sqlite_settings)
        )

    assert json.loads(run("--json").stdout)["items"] == groups
    result = run()
    assert result.stdout.splitlines()[-1].split() == ["3", "identical", "2b"]
    assert "Groups: 3. Extra copies: 3." in result.stderr


@pytest.mark.slow
def test_a_releases_images_are_compared_without_being_asked(settings, tmp_path):
    data = unpack("b32c018", tmp_path / "release").home / "data"
    if settings.database_url:
        load_into_postgresql(data, settings)
    with running(settings, data_dir=data, embedding_model=str(tmp_path / "none")) as client:
        context = client.app.state.context

        def compared():
            with context.database.read() as connection:
                return not signatures.missing(connection, collections.get(context, "default").pk)

        eventually(compared)
        assert sorted((sorted(ids), same) for ids, same in listed(client)) == [
            (["copy.jpg", "moss/1.jpg"], True),
            (["gifts/large", "gifts/small"], False),
        ]


def test_a_large_backlog_gets_a_job_that_names_what_it_cannot_read(sqlite_settings, monkeypatch):
    with running(sqlite_settings) as client:
        add(client, a=scene(1), b=saved(scene(1), 40), lost=scene(2), twin=scene(2))
        forget_signatures(client)
        context = client.app.state.context
        lost = images.find(context, collections.get(context, "default"), "lost")
        for key in list(context.storage.keys("collections/")):
            if lost.sha256 in key:
                context.storage.delete(key)
        monkeypatch.setattr(duplicates, "_MOST_WITHOUT_A_JOB", 0)

        warning = client.get(f"{C}/duplicates").json()["warnings"][0]
        job = client.get("/v1/jobs").json()["items"][-1]
        assert job["kind"] == "duplicates" and job["id"] in warning
        assert [error["item"] for error in finished(client, job)["errors"]] == ["lost", "twin"]
        reply = client.get(f"{C}/duplicates").json()
    assert [group["ids"] for group in reply["items"]] == [["a", "b"], ["lost", "twin"]]
    assert reply["warnings"][0].endswith("read: 'lost', 'twin'.")


@pytest.mark.slow
def test_many_copies_of_a_blank_page_make_one_group_with_bounded_work(sqlite_settings, monkeypatch):
    compared = []
    same_picture = vision.same_picture
    monkeypatch.setattr(vision, "same_picture", lambda *a: compared.append(a) or same_picture(*a))
    with running(sqlite_settings) as client:
        add(client, **{f"p{n}": Image.new("RGB", (40 + n, 40), "white") for n in range(24)})
        assert [len(ids) for ids, _ in listed(client)] == [24]
    assert len(compared) <= 2 * 4 * 24 < 24 * 23 / 2
