"""Filters, sorting, groups and the list of fields."""

import csv
import json

import numpy as np
import pytest

from service import cli, finished, picture, running, upload
from support import dataset
from tagbridge.db import filters
from tagbridge.db.views import View
from tagbridge.fields import strict
from tagbridge.search.fields import columns
from tagbridge.search.fields.access import Fields
from tagbridge.search.index import derived, snapshot
from tagbridge.services.runtime import indexes


def column(shelf, key, *values):
    """Pictures named a, b, c and so on. None leaves the key out."""
    shelf.put_many({chr(97 + at): {"metadata": {key: value}} for at, value in enumerate(values)})


def found(shelf, *filters, **more):
    return "".join(shelf.ids(filter=list(filters), **more))


def test_a_bound_matches_the_dates_that_overlap_it(shelf):
    column(shelf, "date", "1852–55", "ca. 1890", "1870", "1950", "n.d.", None, "300 B.C.")
    assert found(shelf, "date>=1850", "date<=1900") == found(shelf, "date=1850..1900") == "abc"
    assert found(shelf, "date>=1900-01") == "d"
    assert found(shelf, "date>1854", "date<1870") == "a"
    assert found(shelf, "date<1st century") == found(shelf, "date<=0") == "g"
    assert found(shelf, "date=1870") == "c"
    assert found(shelf, "date=1852-1855") == found(shelf, "date=1853..1853") == "a"
    assert "date=1853..1853" in shelf.search(filter=["date=1853"]).warnings[0]
    assert found(shelf, "date!=1850..1900") == "defg"
    assert (found(shelf, sort="date"), found(shelf, sort="-date")) == ("gacbdef", "dbcagef")
    for asked in ({"filter": ["date>=1850"]}, {"sort": "date"}, {"facets": ["date"]}):
        (warning,) = shelf.search(**asked).warnings
        assert "1 item has" in warning and "as a date, such as 'n.d.'" in warning
    assert "'soon' is not a date" in shelf.search(filter=["date>=soon"]).warnings[0]


def test_times_of_day_are_compared(shelf):
    column(shelf, "when", "2020:05:31 09:59:59", "2020-05-31T10:00:30", "2020-05-31 10:01")
    assert found(shelf, "when>=2020-05-31T10:00") == "bc"
    assert found(shelf, "when<=2020-05-31T10:00") == "ab"


@pytest.mark.parametrize(
    ("value", "other", "bounds", "expected"),
    [
        ("03/04/1999", "24/12/1950", ("1999-03-31", "1999-04-01"), (False, True)),
        ("03/04/1999", "12/24/1950", ("1999-03-31", "1999-04-01"), (True, False)),
        ("03/04/1999", "05/05/1950", ("1999-03-31", "1999-04-01"), (True, True)),
        ("1901-05", "1852-55", ("1901", "1903"), (True, True)),
        ("1901-05", "1852-03-04", ("1901", "1903"), (True, False)),
        ("1,234", "145,5", (100, 1000), (True, False)),
        ("1,234", "145.5", (100, 1000), (False, True)),
        ("1,234", "145", (100, 1000), (True, True)),
        ("1.234", "145,5", (100, 1000), (False, True)),
        ("1.234", "145", (100, 1000), (True, False)),
    ],
)
def test_the_column_settles_an_ambiguous_value(shelf, value, other, bounds, expected):
    column(shelf, "x", value, other)
    below, above = found(shelf, f"x<={bounds[0]}"), found(shelf, f"x>={bounds[1]}")
    assert ("a" in below, "a" in above) == expected


def test_what_is_written_as_asked_comes_first(shelf):
    column(shelf, "number", "37.1", "37.10", "37.100", "007", 7, "1e3", "Köln", "Koln", "Łódź")
    expected = {"37.10": "b", "37.1000": "abc", "007": "d", "7": "e", "1000": "f"}
    expected |= {"KÖLN": "g", "koln": "h", "kóln": "gh", "lodz": "i"}
    assert {value: found(shelf, f"number={value}") for value in expected} == expected
    assert found(shelf, "number!=37.10", "number!=lodz") == "acdefgh"


def test_a_decimal_comma(shelf):
    column(shelf, "height", "99", "145,5", "200", "tall")
    assert found(shelf, "height>=100") == found(shelf, "height>=145,5") == "bc"
    assert (found(shelf, "height>145.5"), found(shelf, "height<145.5")) == ("c", "a")
    assert found(shelf, sort="height") == "abcd"
    assert "as a number, such as 'tall'" in shelf.search(filter=["height>=100"]).warnings[0]


@pytest.mark.parametrize("length", [260, 1_500, 9_000])
def test_long_values_and_keys_differ_by_their_ends(shelf, length):
    a, b = "x" * length + "a", "x" * length + "b"
    shelf.put_many({"a": {"metadata": {"note": a, a: 1}}, "b": {"metadata": {"note": b, b: 1}}})
    if length < 1_900:
        assert found(shelf, f"note={b}") == found(shelf, f"{b}=1") == "b"
    listed = shelf.search(facets=["note"]).facets.metadata["note"]
    assert [found(shelf, f"note={one.value}") for one in listed] == ["a", "b"]
    assert found(shelf, sort="-note") == "ba"


def test_text_bounds_ignore_case_and_accents(shelf):
    column(shelf, "artist", "Zorn", "Émile", "fuseli", "Goya", "")
    assert (found(shelf, "artist<=F"), found(shelf, "artist>F")) == ("bc", "ad")
    assert (found(shelf, "artist<F"), found(shelf, "artist>=F")) == ("b", "acd")
    assert found(shelf, sort="artist") == "bcdae"


def test_any_has_lacks_and_keys_with_signs(shelf):
    shelf.put("a", metadata={"medium": "ink|chalk", "size>10": "yes", "wow!": 1})
    shelf.put("b", metadata={"medium": "oil", "size": 20, "wow": 2})
    shelf.put("c", metadata={"medium": " ", "place": "Rome"})
    shelf.put("d")
    assert found(shelf, "medium!=ink") == "bcd"
    assert found(shelf, any=["medium=chalk", "place=rome"]) == "ac"
    assert found(shelf, "medium=oil", any=["medium=chalk", "size>5"]) == "b"
    assert (found(shelf, has=["Medium"]), found(shelf, lacks=["medium"])) == ("ab", "cd")
    assert found(shelf, has=["medium"], lacks=["size"]) == "a"
    assert found(shelf, "size>10=yes") == found(shelf, "wow!=1") == "a"
    assert found(shelf, "size>10") == "b"
    assert found(shelf, "colour!=red") == found(shelf, lacks=["colour"]) == "abcd"
    for name in ("has", "lacks", "facets"):
        assert "'colour'" in shelf.search(**{name: ["colour"]}).warnings[0]
    assert "'colour'" in shelf.search(group_by="colour").warnings[0]


def test_folders(shelf):
    ids = ["Trips/a", "trips/Köln/b", "trips/c", "trips2/d", "x|y/e", "f"]
    shelf.put_many({id: {} for id in ids})

    def within(*folders):
        return "".join(id[-1] for id in shelf.ids(folder=list(folders)))

    assert (within("trips"), within("/trips/Köln/"), within("trips/koln")) == ("bc", "b", "b")
    assert (within("TRIPS"), within("Trips", "x|y"), within("/")) == ("abc", "ae", "afbcde")
    assert within("x") == within("trips/c") == ""
    assert "folder 'trip'" in shelf.search(folder=["trip"]).warnings[0]
    shelf.put("trips/g")
    assert within("trips") == "bcg"


def test_a_group_gives_its_first_result(shelf):
    views = {"a": ("1", 3), "b": ("1", 2), "c": ("2", 1), "d": (None, 4), "e": ("", 5)}
    shelf.put_many({id: {"metadata": {"object": o, "view": v}} for id, (o, v) in views.items()})

    def groups(**asked):
        reply = shelf.search(group_by="object", **asked)
        return reply.total, [(r.id, r.group.value, r.group.count) for r in reply.results]

    assert groups() == (4, [("a", "1", 2), ("c", "2", 1), ("d", None, 1), ("e", None, 1)])
    assert groups(sort="view", limit=1, offset=1) == (4, [("b", "1", 2)])
    assert groups(filter=["view=3"]) == (1, [("a", "1", 1)])
    assert groups(filter=["view=9"], facets=["view"]) == (0, [])
    assert "group" not in shelf.search().results[0].model_dump()


def test_duplicates_are_one_result(server, shelf):
    def groups(**asked):
        reply = server.get(f"{shelf.url}/search", params={"group_by": "duplicates", **asked}).json()
        return [(result["id"], *result["group"].values()) for result in reply["results"]]

    upload(server, picture(1), "old", collection=shelf.url)
    upload(server, picture(2, colour=(0, 0, 255)), "other", collection=shelf.url)
    assert groups() == [("old", "old", 1), ("other", "other", 1)]
    upload(server, picture(1), "copy", collection=shelf.url)
    assert groups() == [("copy", "old", 2), ("other", "other", 1)]
    assert groups(sort="created_at")[0] == ("old", "old", 2)


def test_url_form_json_and_bulk_edits_agree(server, shelf):
    shelf.put("in/a", metadata={"year": 1880, "medium": "ink"})
    shelf.put("in/b", metadata={"year": 1890, "medium": "ink"})
    shelf.put("in/c", metadata={"year": 1900, "medium": "ink", "lost": True})
    shelf.put("out/d", metadata={"year": 1880, "medium": "oil"})
    asked = {"any": ["year<1885", "year>1885"], "has": "year", "lacks": "lost", "folder": "in"}
    asked |= {"facets": ["medium", "year"], "group_by": "medium", "sort": "-year"}
    expected = server.get(f"{shelf.url}/search", params=asked).json()
    assert [result["id"] for result in expected["results"]] == ["in/b"]
    assert expected["facets"]["metadata"]["medium"] == [{"value": "ink", "count": 1}]
    assert server.post(f"{shelf.url}/search", json=asked).json() == expected
    assert server.post(f"{shelf.url}/search", data=asked).json() == expected

    def edit(search):
        return server.post(f"{shelf.url}/edits", json={"search": search, "add_tags": ["seen"]})

    for slip in ({"folder": "/"}, {"lacks": " "}, {"facets": "year"}, {"group_by": "medium"}):
        assert edit(slip).status_code == 422
    # A result stands for its group, so an embargo on it reaches the object's other views too.
    finished(server, edit({"has": "year", "group_by": "medium", "offset": 1}).json())
    assert shelf.ids(tag=["seen"]) == ["out/d"]
    finished(server, edit(asked | {"limit": 1}).json())
    assert shelf.ids(tag=["seen"]) == ["in/a", "in/b", "out/d"]
    finished(server, edit({"folder": "in", "group_by": "medium"}).json())
    assert len(shelf.ids(tag=["seen"])) == 4


def test_the_list_of_fields(server, shelf):
    shelf.put("a", metadata={"Made": "1852–55", "size": {"h": "1,5"}, "Place": "Rome|Paris"})
    shelf.put("b", metadata={"made": "n.d.", "size": {"h": 20}, "place": "Rome", "blank": ""})
    first = server.get(f"{shelf.url}/fields", params={"limit": 2, "values": 1}).json()
    rest = server.get(f"{shelf.url}/fields", params={"cursor": first["next_cursor"]}).json()
    made, place, height = first["items"] + rest["items"]
    assert rest["next_cursor"] is None
    assert place == {
        **{"key": "Place", "kind": "text", "count": 2, "distinct": 2, "unreadable": 0},
        **{"range": None, "values": [{"value": "Rome", "count": 2}]},
    }
    assert (made["key"], made["kind"], made["count"], made["unreadable"]) == ("Made", "date", 2, 1)
    assert made["range"] == {"min": 1852, "max": 1855}
    assert (height["key"], height["kind"]) == ("size.h", "number")
    assert height["range"] == {"min": 1.5, "max": 20}


def test_the_kinds_of_the_met_columns(server, shelf):
    with (dataset("met") / "catalogue.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))[::5]
    for row in rows:
        row["Mark"] = row["Object Number"]
    shelf.put_many({row["Object ID"]: {"metadata": row} for row in rows})
    kinds = {f["key"]: f["kind"] for f in server.get(f"{shelf.url}/fields").json()["items"]}
    assert {key for key, kind in kinds.items() if kind == "date"} == {
        *("Object Date", "Object Begin Date", "Object End Date"),
        *("Artist Begin Date", "Artist End Date"),
    }
    assert (kinds["Object Number"], kinds["AccessionYear"]) == ("text", "number")


def test_columns_follow_changes_and_agree_with_the_plain_reading(shelf, monkeypatch):
    """Through edits, deletions, the index's tidying, reloading and eviction."""
    monkeypatch.setattr(snapshot, "_TOLERATED_WASTE", 3)
    monkeypatch.setattr(columns, "_TOLERATED_WASTE", 12)
    monkeypatch.setattr(derived, "MOST_PARTS", 2)
    random, stored = np.random.default_rng(0), {}
    asked = [
        ("m=ink",),
        ("m!=Oil", "m<=n"),
        ("n>3", "n<=7"),
        ("n=2..5", "m=w1", "m=oil"),
        ("d<1900",),
    ]
    for step in range(16):
        ids = {f"{n:02}" for n in random.integers(0, 30, 5)}
        if step % 3 == 2:
            shelf.delete(*(ids & stored.keys()))
            stored = {id: fields for id, fields in stored.items() if id not in ids}
        else:
            for id in sorted(ids):
                medium = random.choice(["ink", "oil|INK", "Oil", f"w{step % 4}", None])
                number, date = random.integers([0, 1890], [10, 1910]).tolist()
                stored[id] = {"m": medium and str(medium), "n": number, "d": f"May {date}"}
                shelf.put(id, metadata=stored[id])
        for one in asked[: 5 if step % 5 == 0 else 4]:
            expected = sorted(id for id in stored if strict.passes(stored[id], one))
            assert shelf.ids(filter=list(one)) == expected, (step, one)
            with shelf.context.database.read() as connection:
                assert len(filters.passing(connection, shelf.collection.pk, one)) == len(expected)
        by_medium = sorted(stored, key=lambda id: ((stored[id]["m"] or "~").lower(), id))
        assert shelf.ids(sort="m") == by_medium
    index, _ = indexes.current(shelf.context, shelf.collection)
    assert len(index.derived._slots) == 2


def test_a_hidden_field_is_one_that_no_item_has(shelf):
    column(shelf, "Donor", {"name": "Ann"})
    index, _ = indexes.current(shelf.context, shelf.collection)

    def exists(view):
        with shelf.context.database.through(view).read() as connection:
            return Fields(connection, index, snapshot.IMAGE).exists("donor.name")

    assert [exists(view) for view in (View(), View(hidden_fields=("donor",)))] == [True, False]


def test_the_commands(sqlite_settings):
    with running(sqlite_settings) as client:
        for n, date in enumerate(("1852–55", "1890s", "1950")):
            upload(client, picture(n), f"x/{n}", metadata=json.dumps({"date": date, "set": n // 2}))
    assert "1852 to 1950" in cli(sqlite_settings, "fields").stdout
    flags = "--any date<1900 --has set --lacks x --folder x --facets date --group-by set"
    shown = cli(sqlite_settings, "search", *flags.split()).stdout
    assert "0 (2)" in shown and "1890..1899" in shown and "x/2" not in shown
    flags = "--filter date>1900 --facets date --alternatives"
    assert "1850..1859" in cli(sqlite_settings, "search", *flags.split()).stdout
    edited = cli(sqlite_settings, "edit", "--folder", "x", "--any", "set=1", "--add", "late")
    assert "Changed 1 of 1" in edited.stdout
