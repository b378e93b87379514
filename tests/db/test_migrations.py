import json
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service import C, running
from tagbridge.db import tables, turns
from tagbridge.db.database import Database
from tagbridge.errors import DatabaseUnavailableError

MOMENT = "'2026-01-02 03:04:05.000000'"

# Written out, so that it goes on describing the first revision when the tables change.
FIRST_REVISION_ROWS = [
    "INSERT INTO collections (name, tagger, vocabulary_version, generation, revision, created_at)"
    f" VALUES ('default', 'sc-ct', 1, 1, 1, {MOMENT})",
    "INSERT INTO vocabularies (collection_pk, terms, blocked) VALUES (1, "
    """'[{"tag": "ship", "synset": null, "synonyms": [], "parent": null, "description": null,"""
    """ "uri": "urn:x:ship"}]', '["sky"]')""",
    "INSERT INTO items (collection_pk, kind, id, status, generation, revision, created_at,"
    " updated_at, sha256, media_type, width, height, metadata) VALUES (1, 'image', 'a/b.jpg',"
    f""" 'ready', 1, 1, {MOMENT}, {MOMENT}, 'ab12', 'image/jpeg', 4, 3, '{{"year": 1890}}')""",
    "INSERT INTO human_tags (item_pk, key, collection_pk, tag, rejected, position)"
    " VALUES (1, 'ship', 1, 'Ships', false, 0), (1, 'cat', 1, 'cat', true, 1)",
    "INSERT INTO machine_tags (item_pk, key, tag, confidence, synset, model, position) VALUES"
    " (1, 'tiger', 'tiger', 0.5, 'tiger.n.02', 'sc-ct@1', 0), (1, 'cat', 'cat', 0.4, NULL, 'm', 1)",
    "INSERT INTO metadata_values (item_pk, position, collection_pk, key, text, number)"
    " VALUES (1, 0, 1, 'year', '1890', 1890)",
]


@pytest.fixture
def database(settings):
    database = Database(settings)
    yield database
    database.close()


def test_migrations_and_tables_agree(database):
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.schema) == []


def test_a_populated_first_revision_opens_whole(database, settings):
    database.migrate("0001")
    with database.write() as connection:
        for statement in FIRST_REVISION_ROWS:
            connection.exec_driver_sql(statement)
        regions = {"features": np.ones((16, 7), "<f4").tobytes()}
        connection.execute(sa.text("INSERT INTO regions VALUES (1, :features)"), regions)

    with running(settings) as client:
        image = client.get(f"{C}/images/a/b.jpg").json()
        shown = [(tag["tag"], tag["source"], tag["uri"]) for tag in image["tags"]]
        assert shown == [("Ships", "human", "urn:x:ship"), ("tiger", "machine", None)]
        assert (image["rejected_tags"], image["created_at"]) == (["cat"], "2026-01-02T03:04:05Z")
        assert client.get(f"{C}/vocabulary").json()["blocked"] == ["sky"]
        found = client.get(f"{C}/search", params={"q": "feline", "filter": "year>=1800"}).json()
        assert [result["id"] for result in found["results"]] == ["a/b.jpg"]


def test_a_newer_database_is_left_alone(database):
    database.migrate()
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(DatabaseUnavailableError, match="Upgrade Tagbridge"):
        database.migrate()


def store_items(database, count):
    """Two of each three have a place, and the first has a private position too."""
    columns, values = FIRST_REVISION_ROWS[2].split(" VALUES ")
    values = values.replace("'a/b.jpg'", ":id").replace("""'{"year": 1890}'""", ":metadata")
    fields = {n: {"Place": f"Quay|{n}"} if n % 3 else {} for n in range(1, count + 1)}
    fields[1]["latitude"] = 57
    with database.write() as connection:
        connection.exec_driver_sql(FIRST_REVISION_ROWS[0])
        rows = [{"id": str(n), "metadata": json.dumps(one)} for n, one in fields.items()]
        connection.execute(sa.text(f"{columns} VALUES {values}"), rows)
        connection.exec_driver_sql(
            "INSERT INTO metadata_values (item_pk, position, collection_pk, key, text, private)"
            " VALUES (1, 0, 1, 'latitude', '57', true)"
        )


def test_a_long_revision_takes_turns_and_goes_on_after_a_stop(database, settings, monkeypatch):
    database.migrate("0010")
    store_items(database, 200)
    monkeypatch.setattr(turns, "_LONGEST_TURN", -1)

    @sa.event.listens_for(database.engine, "begin")
    def stop_after_two_turns(_):
        with closing(Database(settings)) as other, other.read() as reading:
            if sa.inspect(reading).has_table("field_values"):
                done = reading.scalar(sa.select(sa.func.max(tables.field_values.c.item_pk)))
                if done == 100:
                    raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        database.migrate()
    with closing(Database(settings)) as other:
        assert other.migrate("0010") == "0010"
        with other.write() as connection:
            connection.exec_driver_sql("DELETE FROM items WHERE pk IN (100, 200)")
        other.migrate()
        with other.read() as connection:
            c = tables.field_values.c
            stored = set(connection.execute(sa.select(c.item_pk, c.key, c.text, c.private)))
    places = {(n, "place", f"Quay|{n}", False) for n in range(200) if n % 3 and n != 100}
    assert stored == places | {(1, "latitude", "57", True)}


@pytest.mark.parametrize(("target", "entries"), [("0009", 4), ("0010", 0)])
def test_list_entries_are_made_only_if_a_release_can_read_them(database, target, entries):
    database.migrate("0003")
    store_items(database, 3)
    assert database.migrate(target) == target
    with database.read() as connection:
        count = "SELECT count(*) FROM metadata_values WHERE position < 0"
        assert connection.exec_driver_sql(count).scalar_one() == entries
