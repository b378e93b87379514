"""Indexes follow the database."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tagbridge.db import changes
from tagbridge.search.index import snapshot as states
from tagbridge.search.index.loaded import Indexes
from tagbridge.search.index.nearest import CodeSearch
from tagbridge.search.index.saved import SavedIndexes
from tagbridge.search.index.snapshot import EMBEDDED, EmbeddingSpace

WORDS = ["tiger", "sky", "boat", "rose", "horse"]
SPACE = EmbeddingSpace("test", 16)


def unit(seed):
    vector = np.random.default_rng(seed).normal(size=SPACE.dimension)
    return (vector / np.linalg.norm(vector)).astype(np.float16).astype(np.float32)


def current(shelf, indexes=None, space=None):
    admission = shelf.context.models.admission(shelf.collection)
    return (indexes or shelf.context.indexes).current(shelf.collection.pk, admission, space)[0]


def own_indexes(shelf):
    """With codes on either database."""
    database = shelf.context.database
    files = SavedIndexes(database, shelf.context.settings.data_dir / "own indexes", [])
    return Indexes(database, CodeSearch(), files, most=8)


@pytest.mark.slow
def test_after_any_writes_search_sees_what_the_database_holds(shelf, monkeypatch):
    monkeypatch.setattr(states, "_TOLERATED_WASTE", 5)
    monkeypatch.setattr(states, "_BATCH", 4)
    monkeypatch.setattr("tagbridge.search.index.bags._FEW_CHANGES", 8)
    draw, stored, largest = random.Random(0), {}, np.zeros(3)
    indexes = own_indexes(shelf)
    for step in range(70):
        new = {
            draw.choice("aZé雪/") + str(draw.randrange(6)): {
                "human": [draw.choice(WORDS), f"once{step}"],
                "vector": unit([step, n]),
            }
            for n in range(draw.choice([1, 1, 3, 9]))
        }
        shelf.put_many(new)
        stored |= new
        gone = draw.sample(sorted(stored), min(draw.choice([0, 1, 4]), len(stored) - 1))
        shelf.delete(*gone)
        stored = {id: fields for id, fields in stored.items() if id not in gone}

        assert shelf.ids() == sorted(stored)
        assert shelf.ids(tag=["sky"]) == sorted(id for id in stored if "sky" in stored[id]["human"])
        index = current(shelf, indexes, SPACE)
        rows = np.flatnonzero(index.flagged(EMBEDDED))
        with shelf.context.database.read() as connection:
            ids = changes.ids(connection, index.pks[rows].tolist())
        exact = [stored[id]["vector"] @ unit(0) for id in ids]
        assert index.codes.similarities(unit(0), rows) == pytest.approx(exact, abs=0.01)
        sizes = len(index.pks), index.bags.entries.size, len(index.bags.words)
        largest = np.maximum(largest, sizes)
    # 30 ids at most are alive, of about 250 writes with 75 different words.
    assert np.all(largest < [40, 90, 40])


def test_one_new_image_is_appended_and_earlier_states_stay_whole(shelf):
    indexes = own_indexes(shelf)
    shelf.put_many({f"i{n}": {"machine": ["sky"], "vector": unit(n)} for n in range(20)})
    before = current(shelf, indexes, SPACE)
    shelf.put("new", machine=["boat"], vector=unit(99))
    shelf.delete("i3")
    after = current(shelf, indexes, SPACE)
    assert after.codes.bytes.buffer is before.codes.bytes.buffer
    assert after.bags.entries.buffer is before.bags.entries.buffer
    assert (before.images.sum(), len(before.pks), len(before.bags.words)) == (20, 20, 1)
    assert (after.images.sum(), len(after.pks), len(after.bags.words)) == (20, 21, 2)
    assert current(shelf, indexes, SPACE) is after


def test_an_index_takes_the_vectors_of_one_model(shelf):
    indexes = own_indexes(shelf)
    shelf.put("old", vector=np.ones(4, np.float32) / 2, model="other")
    shelf.put_many({f"i{n}": {"vector": unit(n)} for n in range(150)})
    assert current(shelf, indexes, EmbeddingSpace("other", 4)).flagged(EMBEDDED).sum() == 1
    index = current(shelf, indexes, SPACE)
    with shelf.context.database.read() as connection:
        found = CodeSearch().nearest(connection, index, unit(0), index.flagged(EMBEDDED), 150)
    exact = np.array([unit(n) @ unit(0) for n in range(150)])
    assert found.rows.tolist() == list(range(1, 151))
    best = np.argsort(-exact)[:20]
    assert found.similarities[best] == pytest.approx(exact[best], abs=1e-6)


@pytest.mark.slow
def test_searches_see_their_own_writes_while_others_write(shelf, monkeypatch):
    monkeypatch.setattr(states, "_TOLERATED_WASTE", 3)

    def work(worker):
        for step in range(12):
            id, tag = f"{worker}/{step % 3}", f"w{worker}s{step}"
            shelf.put(id, human=[tag, "tiger"])
            assert shelf.ids(tag) == [id]
            assert id in [result.id for result in shelf.search("feline").results]
            if step % 2:
                shelf.delete(id)
                assert shelf.ids(tag) == []

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_a_deleted_collection_loses_its_index(server, shelf):
    shelf.put("a", human=["tiger"])
    assert shelf.ids("tiger") == ["a"]
    pk = shelf.collection.pk
    assert pk in shelf.context.indexes._slots
    server.delete(shelf.url)
    assert pk not in shelf.context.indexes._slots
    server.put(shelf.url, json={})
    assert shelf.ids("tiger") == []
