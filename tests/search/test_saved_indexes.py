"""An index on disk spares a start the reading, and never changes an answer."""

import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from sqlalchemy import update

import harm
from service import C, changed, cli, running
from shelves import Shelf
from support import ROOT
from tagbridge.db import tables as t
from tagbridge.db.database import DATABASE_FILE
from tagbridge.search.index import quantised, saved, snapshot
from tagbridge.search.index.snapshot import EMBEDDED, EmbeddingSpace
from tagbridge.search.index.text.segment import SegmentBuilder
from tagbridge.services.runtime.context import open_context

WORDS = ["tiger", "sky", "boat", "rose", "horse"]
SPACE = EmbeddingSpace("test", 16)
QUERIES = ["tiger", "feline", "Harbour", "harbuor", '"view 7"', "i12", "pony", ""]
COUNT = 40


@pytest.fixture(autouse=True)
def small_counts_as_large(monkeypatch):
    monkeypatch.setattr(saved, "FROM_CHANGES", 10)
    monkeypatch.setattr(quantised, "SKETCH_FROM", 10)


@pytest.fixture
def read(monkeypatch):
    """How many items the index of tags and that of words have read from the database."""
    counts, step, add = [0, 0], snapshot._with, SegmentBuilder.add

    def counting_step(connection, index, pks, numbers):
        counts[0] += len(pks)
        return step(connection, index, pks, numbers)

    def counting_add(self, texts):
        counts[1] += len(texts)
        add(self, texts)

    monkeypatch.setattr(snapshot, "_with", counting_step)
    monkeypatch.setattr(SegmentBuilder, "add", counting_add)
    return counts


@contextmanager
def opened(settings):
    with open_context(settings) as context:
        yield Shelf(context)


def picture(n, title="Harbour view"):
    vector = np.random.default_rng(n).normal(size=SPACE.dimension).astype(np.float32)
    fields = {"machine": [WORDS[n % 5]], "human": [WORDS[n % 3]]}
    return fields | {"vector": vector / 4, "metadata": {"title": f"{title} {n}"}}


def answers(shelf, space=SPACE):
    context, collection = shelf.context, shelf.collection
    index, _ = context.indexes.current(collection.pk, context.models.admission(collection), space)
    rows, cosines = np.flatnonzero(index.flagged(EMBEDDED)), []
    if index.codes:
        cosines = index.codes.similarities(np.ones(space.dimension, np.float32), rows).tolist()
    replies = [shelf.search(query, limit=100).model_dump() for query in QUERIES]
    return index.pks[rows].tolist(), cosines, replies


def from_the_database(settings, space=SPACE):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(saved, "FOLDER", "none")
        patch.setattr(saved, "FROM_CHANGES", 10**9)
        with opened(settings) as shelf:
            return answers(shelf, space)


@pytest.fixture
def stocked(settings):
    with opened(settings) as shelf:
        shelf.put_many({f"i{n}": picture(n) for n in range(COUNT)})
        answers(shelf)
    assert names(settings) == ["1.index", "1.words"]
    return settings


def names(settings):
    return sorted(path.name for path in (settings.data_dir / saved.FOLDER).iterdir())


def test_a_start_reads_only_what_has_changed_since(stocked, read):
    with opened(stocked) as shelf:
        shelf.put_many({"i3": picture(90, "Mill"), "new": picture(91)})
        shelf.delete("i7")
    with opened(stocked) as shelf:
        found = answers(shelf)
    assert read == [2, 2]
    assert found == from_the_database(stocked)
    assert all(reply["total"] for reply in found[2][:4])


def test_it_is_written_again_only_after_many_changes(stocked, read):
    file = stocked.data_dir / saved.FOLDER / "1.index"
    for count, is_written in ((9, False), (10, True)):
        before = file.read_bytes()
        with opened(stocked) as shelf:
            shelf.put_many({f"new{n}": picture(n) for n in range(count)})
            answers(shelf)
        assert (file.read_bytes() != before) is is_written
    read[:] = 0, 0
    with opened(stocked) as shelf:
        found = answers(shelf)
    assert read == [0, 0]
    assert found == from_the_database(stocked)


def test_deletions_count_as_changes_and_a_small_collection_has_no_files(stocked):
    file = stocked.data_dir / saved.FOLDER / "1.words"
    before = file.read_bytes()
    with opened(stocked) as shelf:
        shelf.delete(*(f"i{n}" for n in range(25)))
        answers(shelf)
    assert len(file.read_bytes()) < len(before)
    with opened(stocked) as shelf:
        shelf.delete(*(f"i{n}" for n in range(25, 31)))
        answers(shelf)
    assert names(stocked) == []


def test_files_that_were_deleted_meanwhile_are_written_at_the_end(stocked):
    with opened(stocked) as shelf:
        answers(shelf)
        shutil.rmtree(stocked.data_dir / saved.FOLDER)
    assert names(stocked) == ["1.index", "1.words"]


def test_a_broken_link_among_the_sources_is_passed_over(stocked, tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "lock").symlink_to("nowhere")
    with opened(stocked) as shelf:
        files = saved.SavedIndexes(shelf.context.database, tmp_path, [tmp_path / "package"])
        assert files.load(1, "index", bool) is None


@pytest.mark.parametrize("damage", [harm.remove, harm.empty, harm.cut, harm.flip])
def test_a_damaged_file_is_made_again(stocked, read, damage):
    for name in names(stocked):
        damage(stocked.data_dir / saved.FOLDER / name)
    for _ in range(2):
        with opened(stocked) as shelf:
            found = answers(shelf)
        assert read == [COUNT, COUNT]
    assert found == from_the_database(stocked)


def test_an_older_database_that_reached_the_same_revision_does_not_use_it(sqlite_settings):
    database, kept = (sqlite_settings.data_dir / name for name in (DATABASE_FILE, "kept"))
    with opened(sqlite_settings):
        pass
    shutil.copy(database, kept)
    for title in ("Harbour view", "Mill"):
        shutil.copy(kept, database)
        with opened(sqlite_settings) as shelf:
            shelf.put_many({f"i{n}": picture(n + len(title), title) for n in range(COUNT)})
            found = answers(shelf)
        assert found == from_the_database(sqlite_settings)
    assert found[2][QUERIES.index("Harbour")]["total"] == 0


def test_a_word_that_was_blocked_meanwhile_is_gone(stocked):
    with opened(stocked) as shelf:
        assert shelf.ids("horse")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(saved, "FOLDER", "none")
        with running(stocked) as client:
            assert client.put(f"{C}/vocabulary", json={"blocked": ["horse"]}).is_success
    with opened(stocked) as shelf:
        assert shelf.ids("horse") == []


def test_another_model_or_lexicon_does_not_use_it(stocked, read, tmp_path):
    other = EmbeddingSpace("other", 4)
    with opened(stocked) as shelf:
        assert answers(shelf, other)[0] == []
    assert read == [COUNT, 0]
    (tmp_path / "models").mkdir()
    shutil.copy(ROOT / "models/tagbridge_models/data/lexicon.npz", tmp_path / "models")
    with opened(changed(stocked, model_dir=tmp_path / "models")) as shelf:
        answers(shelf, other)
    assert read == [2 * COUNT, COUNT]


def test_a_full_disk_only_costs_time(settings, monkeypatch, caplog):
    monkeypatch.setattr(saved, "_ROOM_LEFT", 10**18)
    with opened(settings) as shelf:
        shelf.put_many({f"i{n}": picture(n) for n in range(COUNT)})
        answers(shelf)
    assert names(settings) == []
    assert "nearly full" in caplog.text


def test_the_files_go_with_their_collection_and_so_do_abandoned_ones(stocked):
    folder = stocked.data_dir / saved.FOLDER
    for name in ("partial-old", "partial-new"):
        (folder / name).mkdir()
    os.utime(folder / "partial-old", (0, 0))
    with running(stocked) as client:
        assert client.delete(C).is_success
        assert names(stocked) == ["partial-new"]


@pytest.mark.slow
def test_another_process_finds_the_saved_words(stocked):
    with opened(stocked) as shelf, shelf.context.database.write() as connection:
        # From now on only the file knows this title, so the answer shows that it was read.
        connection.execute(update(t.item_texts).values(words=""))
    assert "i7 " in cli(stocked, "search", '"view 7"').stdout
