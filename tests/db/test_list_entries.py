"""A text with several values matches a filter on each, also one that was stored long ago."""

import json

import pytest
import sqlalchemy as sa

from service import C, running
from tagbridge.db import tables
from tagbridge.db.database import Database

METADATA = {
    "a": {"Medium": "ink|chalk", "Creator": ["Ann", "Bob; Cy"], "Title": "Zoo; a view"},
    "b": {"Medium": "gouache", "Born": "1835|1910", "Title": "Mill", "K" * 300: {"a": 1.5}},
}
MATCHES = {
    "Medium=ink": ["a"],
    "Medium=Chalk": ["a"],
    "Medium=ink|chalk": ["a"],
    "Creator=Ann": ["a"],
    "Creator=Cy": ["a"],
    "Born>=1900": ["b"],
    "Title=a view": [],
}
ITEM = """INSERT INTO items (collection_pk, kind, id, status, generation, revision, created_at,
    updated_at, sha256, media_type, width, height, metadata) VALUES (1, 'image', :id, 'ready', 1, 1,
    '2026-01-02 03:04:05', '2026-01-02 03:04:05', :id, 'image/jpeg', 4, 3, :metadata)"""
COLLECTION = """INSERT INTO collections (name, tagger, vocabulary_version, generation, revision,
    created_at) VALUES ('default', 'sc-ct', 1, 1, 1, '2026-01-02 03:04:05')"""


@pytest.fixture
def client(settings):
    """The pictures were stored under the first schema, without the rows that filters read."""
    database = Database(settings)
    database.migrate("0001")
    with database.write() as connection:
        connection.execute(sa.text(COLLECTION))
        rows = [{"id": id, "metadata": json.dumps(fields)} for id, fields in METADATA.items()]
        connection.execute(sa.text(ITEM), rows)
    database.close()
    with running(settings) as client:
        yield client


def found(client, **params):
    return [result["id"] for result in client.get(f"{C}/search", params=params).json()["results"]]


def entries(client):
    with client.app.state.context.database.read() as connection:
        return {
            row for row in connection.execute(tables.field_values.select()) if row.key != "seen"
        }


def test_filters_match_each_entry_and_sorting_uses_the_whole_text(client):
    migrated = entries(client)
    assert found(client, filter="Medium=ink") == ["a"]
    for id, fields in METADATA.items():
        client.patch(f"{C}/images/{id}", json={"metadata": fields | {"seen": 1}}).raise_for_status()
    assert entries(client) == migrated
    assert {condition: found(client, filter=condition) for condition in MATCHES} == MATCHES
    assert found(client, sort="Medium") == ["b", "a"]
