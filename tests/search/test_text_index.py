"""The index of words: against a plain scan, through changes, behind a view and after upgrades."""

import random
from dataclasses import replace

import pytest
from rapidfuzz.distance import OSA
from sqlalchemy import delete, select, update

from service import finished, picture
from shelves import Shelf
from tagbridge.db import tables as t
from tagbridge.db.text import stored
from tagbridge.db.views import View
from tagbridge.formats.archives import write_archive
from tagbridge.search.index.text import snapshot
from tagbridge.search.index.text.spellings import Spellings
from tagbridge.services.library import reindexing
from tagbridge.services.runtime.context import open_context

WORDS = ["ab", "cd", "ef", "gh", "7"]


def test_phrases_are_found_as_a_scan_finds_them_through_changes(shelf, monkeypatch):
    monkeypatch.setattr(snapshot, "_BATCH", 4)
    monkeypatch.setattr(snapshot, "_MOST_ITEMS", 12)
    draw, held = random.Random(0), {}

    def sentence():
        return " ".join(draw.choices(WORDS, k=draw.randint(1, 5)))

    for turn in range(15):
        ids = draw.sample([f"i{n}" for n in range(40)], draw.randint(1, 3) if turn else 30)
        new = {id: {"a": sentence(), "b": sentence()} for id in ids}
        shelf.put_many({id: {"metadata": fields} for id, fields in new.items()})
        held |= new
        shelf.delete(gone := draw.choice(sorted(held)))
        del held[gone]
        for _ in range(6):
            phrase = sentence()
            expected = {
                id
                for id, one in held.items()
                if any(f" {phrase} " in f" {v} " for v in one.values())
            }
            assert set(shelf.ids(f'"{phrase}"')) == expected, phrase
    collection = shelf.collection
    assert len(reindexing.current(shelf.context, collection.pk, collection.revision).parts) < 8


def test_close_spellings_are_those_that_a_scan_finds():
    draw = random.Random(0)
    words = ["".join(draw.choices("abcxyé", k=draw.randint(3, 8))) for _ in range(2_000)]
    spellings = Spellings.of(words)
    for typed in words[:50]:
        for edits in (1, 2):
            distances = {word: OSA.distance(typed, word) for word in words}
            assert spellings.near(typed, edits) == {
                w: d for w, d in distances.items() if d <= edits
            }
    assert Spellings.of([]).near("word", 1) == {}


def test_a_hidden_field_is_neither_found_excluded_nor_suggested(shelf):
    shelf.put("1", metadata={"title": "A gift", "donor": {"name": "Havemeyer gift"}})
    shelf.put("2", metadata={"title": "Boats", "Donor title": "No boats"})
    database = shelf.context.database.through(View(hidden_fields=("donor", "donor title")))
    public = Shelf(replace(shelf.context, database=database), shelf.name)
    assert shelf.search("Havemeier").corrected == "Havemeyer"
    assert public.search("Havemeier").corrected is None
    assert public.ids("havemeyer") == []
    assert public.ids("-havemeyer") == ["1", "2"]
    assert (shelf.ids("no boats"), public.ids("no boats")) == (["2"], ["1"])
    assert [m.field for m in public.search("havemeyer gift").results[0].matches] == ["title"]


@pytest.mark.parametrize("earlier", [delete(t.item_texts), update(t.item_texts).values(version=0)])
def test_words_that_another_release_stored_are_made_anew(sqlite_settings, earlier, monkeypatch):
    monkeypatch.setattr(reindexing, "_BATCH", 2)
    with open_context(sqlite_settings) as context:
        Shelf(context).put_many({f"{n}": {"metadata": {"place": "Łódź"}} for n in range(5)})
        with context.database.write() as connection:
            connection.execute(update(t.item_texts).values(words='"place"\twrong\t'))
            connection.execute(earlier)
    with open_context(sqlite_settings) as context:
        assert (len(Shelf(context).ids("lodz")), Shelf(context).ids("wrong")) == (5, [])
        with context.database.read() as connection:
            assert list(connection.scalars(select(t.item_texts.c.version))) == [stored.VERSION] * 5


def test_a_moved_picture_is_found_under_its_new_name(server, shelf):
    def imported(name):
        archive = b"".join(write_archive([(name, picture())]))
        files = {"file": ("scans.zip", archive)}
        finished(server, server.post(f"{shelf.url}/imports", files=files).json())

    imported("inbox/scan_17.jpg")
    assert shelf.ids("inbox") == ["inbox/scan_17.jpg"]
    imported("Oslo/quay_3.jpg")
    assert shelf.ids("oslo") == shelf.ids("quay_3") == ["Oslo/quay_3.jpg"]
    assert shelf.ids("inbox") == shelf.ids("scan_17") == []
