"""Tagbridge's side of catalogue_search.py."""

import gc
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import islice
from types import SimpleNamespace

import httpx2
from catalogue_search_records import DATE
from search_data import BATCH, Blends
from sqlalchemy import event, insert

from tagbridge.db import collections, field_values, items
from tagbridge.db import tables as t
from tagbridge.db.text import stored
from tagbridge.db.text.passages import passages
from tagbridge.db.types import now
from tagbridge.evaluation.embedding_cache import CachingEmbedder
from tagbridge.search.index.baselines import baselines_of
from tagbridge.services.library import collections as library
from tagbridge.services.runtime.context import build_context
from tagbridge.settings import Settings

COLLECTION = "/v1/collections/default"


def options(folder, database_url, vectors):
    """The settings. `sc-ct` is the tagger for a collection that has no embeddings."""
    chosen = {"data_dir": folder, "tagger": "siglip" if vectors else "sc-ct"}
    return chosen | ({"database_url": database_url} if database_url else {})


def load(chosen, records, count, pictures):
    """Write the records straight into the tables, with vectors blended from `pictures` if given.

    The product's own code splits their fields and their text. The pictures have no stored files.
    """
    gc.disable()  # Each batch is freed by its counts of references.
    context = build_context(Settings(**chosen))
    if context.database.is_sqlite:
        context.database.engine.dispose()
        event.listen(context.database.engine, "connect", _for_loading)
    collection = library.get(context, "default")
    with context.database.read() as connection:
        done = items.count(connection, collection.pk, "image")
    key = context.models.thesaurus(collection).key
    looks = _looks(context, collection, pictures, count) if pictures else None
    while batch := list(islice(records, BATCH)):
        of_look = next(looks) if looks else dict
        if (done := done - len(batch)) >= 0:
            continue  # An earlier run, which was cut off, has stored these.
        with context.database.write() as connection:
            _store(connection, collections.lock(connection, collection.pk), batch, key, of_look())
    if "database_url" in chosen:
        with context.database.write() as connection:
            connection.exec_driver_sql("ANALYZE")
    context.database.close()


def _for_loading(connection, _):
    for pragma in ("foreign_keys = OFF", "synchronous = OFF", "cache_size = -200000"):
        connection.execute(f"PRAGMA {pragma}")


def _insert(connection, table, rows):
    """For plain values. SQLAlchemy's work on each row would take longer than the database's."""
    marks = ", ".join(["?" if connection.dialect.name == "sqlite" else "%s"] * len(rows[0]))
    statement = f"INSERT INTO {table.name} ({', '.join(rows[0])}) VALUES ({marks})"
    connection.exec_driver_sql(statement, [tuple(row.values()) for row in rows])


def _store(connection, locked, records, key, of_look):
    item = {"collection_pk": locked.pk, "kind": "image", "status": "ready"}
    item |= {"generation": locked.generation, "revision": locked.revision}
    item |= {"created_at": now(), "updated_at": now(), "width": 4000, "height": 3000}
    rows = [item | {"id": r["id"], "file_name": r["id"], "metadata": r["fields"]} for r in records]
    keys = dict(
        connection.execute(insert(t.items).returning(t.items.c.id, t.items.c.pk), rows).all()
    )
    pks = [keys[record["id"]] for record in records]
    tags, values, words = [], [], {}
    for pk, record in zip(pks, records, strict=True):
        owner = {"collection_pk": locked.pk, "item_pk": pk, "rejected": False}
        distinct = {key(tag): tag for tag in record["tags"]}.items()
        tags += [
            owner | {"key": k, "tag": tag, "position": at} for at, (k, tag) in enumerate(distinct)
        ]
        values += field_values.rows(locked.pk, pk, record["fields"])
        names = {"own_id": record["id"], "file_name": record["id"], "title": None, "text": None}
        words[pk] = stored.encode(passages(SimpleNamespace(metadata=record["fields"], **names)))
    _insert(connection, t.human_tags, tags)
    _insert(connection, t.field_values, values)
    stored.store(connection, locked, words)
    for table, rows in of_look.items():
        owned = [row | {"item_pk": pk} for pk, row in zip(pks, rows, strict=True)]
        connection.execute(insert(table), owned)


def _looks(context, collection, pictures, count):
    """For each batch, a function that gives the rows of its embeddings and cells."""
    embedder, settings = context.models.embedder.get(None), context.settings
    cached = CachingEmbedder.open(settings.embedding_model, settings.cache_dir)
    blends, field = Blends(pictures, cached, context.models.lexicon), context.models.field(embedder)
    model = {"model": embedder.identity}

    def rows(sources, vectors):
        return {
            t.embeddings: [
                model | {"collection_pk": collection.pk, "vector": vector, "levels": baselines}
                for vector, baselines in zip(vectors, baselines_of(vectors, field), strict=True)
            ],
            t.cells: [model | {"data": blends.cells[source].data} for source in sources[:, 0]],
        }

    return (partial(rows, *batch) for batch in blends.batches(count))


@contextmanager
def serving(chosen, as_owner=False):
    """Gives a client of `tagbridge serve` on loopback: a visitor of the open collection."""
    chosen = chosen | {"api_key": secrets.token_hex()}
    key = {"Authorization": f"Bearer {chosen['api_key']}"}
    variables = {f"TAGBRIDGE_{name.upper()}": str(value) for name, value in chosen.items()}
    log = chosen["data_dir"] / "log"
    with log.open("w") as stream:
        command = [sys.executable, "-m", "tagbridge", "serve", "--port", "0"]
        process = subprocess.Popen(command, env=os.environ | variables, stderr=stream)

    def wait_for(probe):
        while not (found := probe()):
            if process.poll() is not None:
                raise SystemExit(f"Tagbridge has stopped. See {log}.")
            time.sleep(0.5)
        return found

    try:
        url = wait_for(lambda: re.search(r"Serving at (http://[\d.:]+)", log.read_text()))[1]
        with httpx2.Client(base_url=url, timeout=600, trust_env=False) as client:
            wait_for(lambda: client.get("/readyz").is_success)
            client.put(COLLECTION, json={"public": {"open": True}}, headers=key).raise_for_status()
            client.headers.update(key if as_owner else {})
            client.pid = process.pid
            yield client
    finally:
        process.terminate()
        process.wait()


def request(client, query, ranker):
    parameters = {"q": query.text, "ranker": ranker, "limit": 20, "facets": list(query.facets)}
    if query.department:
        parameters["filter"] = [f"Department={query.department}", f"{DATE}>={query.from_year}"]
    return client.build_request("GET", f"{COLLECTION}/search", params=parameters)


def first_hit(reply):
    return reply["results"][0]["metadata"] if reply["results"] else {}
