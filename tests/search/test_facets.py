"""Choosing any value of a facet gives exactly as many results as it counted."""

import json
import random
from functools import partial

import numpy as np
import pytest

from service import running, upload
from shelves import Shelf
from support import dataset
from tagbridge.search.fields import kernels
from tagbridge.search.fields.grouping import Groups
from tagbridge.search.index.nearest import Neighbours

TAGS = ["person", "woman", "soldier", "People", "cat", "Cats", "animal", "dog", "Kraków", "Krakow"]
LONG = "word " * 500
CELLS = {
    "medium": ["ink", "Ink|chalk|INK", "chalk; oil", "chalk; oil|ink", ["oil", "Oil"], "", "=x"],
    "note": [f"{LONG}a", f"{LONG}b", f"{LONG}A|ink", "Köln", "Koln", "1..5", "a>=b"],
    "size": [7, "007", "7.0", "1,234", "145,5", "tall", "7|8", "1..5"],
    "date": [
        *("1852–55", "ca. 1890", 1870, "19th century", "300 B.C.", "n.d.", "1835|1910"),
        *("03/04/1899", "1899-02-28", "ca. 3 B.C.", "1850..1859", "after 1595; 1899"),
    ],
    "object": ["1", "2", "3", "4", "4|1", "A", "a"],
}
SEARCHES = [
    {},
    {"q": "animal"},
    {"q": "woman ink -dog", "bag": "human"},
    {"q": "cat", "cutoff": "off", "min_confidence": 0.6},
    {"like": ["00"], "bag": "machine"},
    {"filter": ["medium=ink"], "tag": ["person"]},
    {"filter": ["date=1800..1899", "size!=7"], "any": ["medium=oil", "medium=chalk"]},
    {"filter": ["date>=1899", "date<=1899"]},
    {"q": "cat", "cutoff": "off", "filter": ["medium=ink", "medium=oil", "object=1"]},
]


def clicks(search, reply):
    for facet in reply.facets.tags:
        yield search | {"tag": [*search.get("tag", ()), facet.tag]}, facet.count
    for key, counted in reply.facets.metadata.items():
        for one in counted:
            filters, click = search.get("filter", []), f"{key}={one.value}"
            if click.lower() in filters:  # Of several chosen values, each counts its own results.
                filters = [text for text in filters if not text.startswith(f"{key}=")]
            yield search | {"filter": [*filters, click]}, one.count
    for key, counted in reply.facets.alternatives.items():
        others = [text for text in search["filter"] if not text.startswith(key)]
        for one in counted:
            yield search | {"filter": [*others, f"{key}={one.value}"]}, one.count


@pytest.mark.parametrize("group_by", [None, "object"])
def test_every_count_is_what_a_click_gives(shelf, group_by):
    chance = random.Random(str(group_by))

    def image():
        tags = chance.sample(TAGS, 4)
        return {
            "human": tags[: chance.randint(0, 2)],
            "machine": {tags[2]: chance.choice([0.5, 0.9])},
            "rejected": [
                t for t in tags[3:] if chance.random() < 0.5 and t.islower() and t != "cat"
            ],
            "metadata": {k: chance.choice(v) for k, v in CELLS.items() if chance.random() < 0.9},
        }

    shelf.put_many({f"{n:02}": image() for n in range(40)})
    made = 0
    for search in SEARCHES:
        search = search | {"group_by": group_by}
        reply = shelf.search(facets=list(CELLS), alternatives=True, **search)
        for click, count in clicks(search, reply):
            assert len(shelf.ids(**click)) == count, click
            made += 1
        shelf.put(f"{chance.randrange(1, 40):02}", **image())
    assert made > 200


def only_the_nearest(nearest, connection, index, query, allowed, k, weights):
    """Asked about all pictures but the example, it gives one, as if there were too many."""
    found = nearest(connection, index, query, allowed, k, weights)
    best = np.argsort(-found.similarities)[: 1 if allowed[1:].all() else None]
    return Neighbours(found.rows[best], found.similarities[best])


def test_filters_only_take_results_away_from_a_search_by_look(settings, monkeypatch):
    chance = random.Random(0)
    photos = chance.sample(sorted((dataset("corel5k") / "images").rglob("*.jp*g"))[:300], 9)
    with running(settings, tagger="siglip") as client:
        for at, path in enumerate(photos):
            fields = {key: chance.choice(CELLS[key]) for key in ("date", "object")}
            upload(client, path.read_bytes(), str(at), metadata=json.dumps(fields))
        shelf = Shelf(client.app.state.context)
        for search in ({"q": "sky"}, {"q": "water -sunset", "group_by": "object"}, {"like": ["0"]}):
            reply = shelf.search(facets=["date", "object"], **search)
            assert 0 < reply.total < 9, search
            for click, count in chance.sample(
                every := list(clicks(search, reply)), min(len(every), 12)
            ):
                assert len(shelf.ids(**click)) == count, click

        # Where not all pictures were compared, a filter reaches those that were left out.
        for copy in "ab":
            upload(client, photos[0].read_bytes(), copy, metadata=json.dumps({"copy": copy}))
        vectors = shelf.context.indexes.vectors
        monkeypatch.setattr(vectors, "nearest", partial(only_the_nearest, vectors.nearest))
        asked = {"like": ["0"], "ranker": "visual"}
        cut = shelf.search(**asked)
        assert cut.total == 1 and "Narrow the search" in cut.warnings[0]
        assert not cut.complete and shelf.search(**asked, filter=["copy=a"]).complete
        asked |= {"facets": ["copy"], "alternatives": True}
        assert not shelf.search(**asked, filter=["copy=a"]).complete
        assert [shelf.ids(**asked, filter=[f"copy={copy}"]) for copy in "ab"] == [["a"], ["b"]]


def test_a_tag_counts_its_synonyms_and_descendants(shelf):
    shelf.put_many({tag: {"human": [tag]} for tag in ("person", "woman", "soldier")})
    shelf.put("doll", machine=["woman"], rejected=["person"])
    counts = [(facet.tag, facet.count) for facet in shelf.search().facets.tags]
    assert counts[0] == ("person", 3)
    assert all(shelf.search(tag=[tag]).total == count for tag, count in counts)


def test_dates_are_offered_in_ever_shorter_periods(shelf):
    dates = ["450 B.C.", "19th century", "1852-03-04", "1852-11-30", "1871", "1950"]
    shelf.put_many({str(at): {"metadata": {"date": date}} for at, date in enumerate(dates)})

    def periods(*chosen):
        reply = shelf.search(facets=["date"], filter=[f"date={value}" for value in chosen])
        return {one.label: (one.value, one.count) for one in reply.facets.metadata["date"]}

    assert periods() == {
        "5th century BCE": ("-499..-400", 1),
        "19th century": ("1800..1899", 4),
        "20th century": ("1900..1999", 1),
    }
    decades = periods("1800..1899")
    assert (len(decades), decades["1850s"]) == (10, ("1850..1859", 3))
    assert periods("1800..1899", "1850..1859")["1852"] == ("1852..1852", 3)
    assert periods("1852..1852")["March 1852"] == ("1852-03-01..1852-03-31", 2)


def test_values_are_listed_commonest_first_in_their_commonest_spelling(shelf):
    places = ["paris", "Paris", "Paris", "Rome", "Bonn", "Oslo|Rome"]
    shelf.put_many({str(at): {"metadata": {"place": place}} for at, place in enumerate(places)})
    listed = shelf.search(facets=["Place"], facet_limit=3).facets.metadata["Place"]
    assert [(one.value, one.count) for one in listed] == [("Paris", 3), ("Rome", 2), ("Bonn", 1)]


def test_a_chosen_facet_can_list_what_else_could_be_chosen(shelf):
    rows = [("ink", "Rome"), ("oil", "Rome"), ("oil", "Rome"), ("oil", "Oslo"), ("wax", "Oslo")]
    shelf.put_many({str(n): {"metadata": {"medium": m, "at": a}} for n, (m, a) in enumerate(rows)})

    def listed(*filters, **asked):
        found = shelf.search(facets=["Medium", "at"], filter=filters, **asked).facets
        return [
            {key: [(one.value, one.count) for one in values] for key, values in lists.items()}
            for lists in (found.metadata, found.alternatives)
        ]

    chosen = {"Medium": [("ink", 1)], "at": [("Rome", 1)]}
    assert listed("medium=ink") == [chosen, {}]
    assert listed("medium=ink", alternatives=True)[1] == {
        "Medium": [("oil", 3), ("ink", 1), ("wax", 1)]
    }
    assert listed("medium=ink", "at=Rome", alternatives=True) == [
        chosen,
        {"Medium": [("oil", 2), ("ink", 1)], "at": [("Rome", 1)]},
    ]


def test_groups_and_bits_agree_with_plain_loops():
    chance = np.random.default_rng(0)
    labels = chance.integers(0, 20, 300).astype(np.uint32)
    bits, weights = chance.integers(0, 2**60, 300, np.uint64), chance.integers(1, 9, 300)
    expected = {}
    for place, label in enumerate(labels.tolist()):
        expected.setdefault(label or -1 - place, []).append(place)
    groups = Groups.of(labels)
    assert [part.tolist() for part in np.split(groups.order, groups.starts[1:-1])] == [
        *expected.values()
    ]
    counts = [weights[bits >> np.uint64(bit) & np.uint64(1) > 0].sum() for bit in range(60)]
    assert kernels.count_bits(bits, 60, weights).tolist() == counts
