"""Search gives the same answers on both databases."""

from contextlib import closing

import numpy as np
import pytest
from sqlalchemy.exc import IntegrityError

from databases import connected, installation
from recall import MODEL, fill, measure
from service import C, eventually, picture, running, upload
from tagbridge.db.database import Database
from tagbridge.db.neighbours import Graph
from tagbridge.search.index.pgvector import PgvectorSearch
from tagbridge_models.embedding.record import default_record

WORDS = ["tiger", "Cats", "lion", "dog", "sky", "Ägypten", "polar bear", "oak", "ship", "猫"]
IDS = ["a", "B", "b", "Z", "ä", "_x", "10", "9", "a b", "a/b", "a-b", "é", "猫", "😀", "～"]
QUERIES = [
    {"q": "feline"},
    {"q": "animal -dog"},
    {"q": "tree, vessel", "cutoff": "off"},
    {"q": "ägypten 猫", "bag": "human"},
    {"q": "harbour", "cutoff": "off", "limit": 7, "offset": 5},
    {"q": "carnivore", "filter": "year>=1903", "sort": "-place"},
    {"q": "bear", "scope": "documents", "cutoff": "off"},
    {"like": "B", "cutoff": "off"},
    {"tag": "mammal", "sort": "place"},
]


def answers(settings):
    rng = np.random.default_rng(0)
    with running(settings) as client:
        for number, id in enumerate(IDS):
            tags = rng.choice(WORDS, number % 3, replace=False).tolist()
            metadata = f'{{"year": {1900 + number % 7}, "place": "{IDS[number * 2 % 9]} harbour"}}'
            # Equal pictures, and so ties, which go by id.
            upload(client, picture(number % 4), id, tags=tags, metadata=metadata)
            client.put(f"{C}/documents/{id}", json={"text": f"The {WORDS[number % 8]} is here."})
        replies = [
            client.get(f"{C}/search", params={"ranker": "words", **query}).json()
            for query in QUERIES
        ]
    fields = ("id", "score", "distance", "matches")
    return [
        (reply["total"], reply["facets"], [[hit[f] for f in fields] for hit in reply["results"]])
        for reply in replies
    ]


def test_words_ranks_identically(sqlite_settings, on_postgresql):
    expected = answers(sqlite_settings)
    assert all(total > 1 for total, *_ in expected)
    assert answers(on_postgresql) == expected


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Real SigLIP vectors, the default vocabulary's, in two collections that share a graph."""
    everything = np.random.default_rng(0).permutation(default_record().vocabulary.vectors)[:2000]
    queries, other, vectors = np.split(everything, [30, 600])
    with (
        installation("postgresql", tmp_path_factory.mktemp("data")) as settings,
        closing(Database(settings)) as database,
    ):
        database.migrate()
        fill(database, "other", other)
        fill(database, "shorter", other[:5, :8], "another model")
        index = fill(database, "this", vectors)
        search = PgvectorSearch(database, exact_rows=200, wanted=100)

        def recall(allowed, queries=queries):
            return measure(database, search, index, vectors, queries, allowed)

        # What an interrupted build leaves behind.
        graph = Graph(MODEL, vectors.shape[1])
        with connected(settings.database_url) as admin:
            with pytest.raises(IntegrityError):
                admin.exec_driver_sql(
                    f"CREATE UNIQUE INDEX CONCURRENTLY {graph.name} ON embeddings (model)"
                )
            assert recall(np.ones(len(vectors), bool), queries[:1]) == (1, 0)
            eventually(lambda: graph.is_built(admin), "the graph")
        yield recall, vectors, queries


@pytest.mark.parametrize(("share", "by_graph"), [(1, 1), (0.2, 1), (0.02, 0)])
def test_recall_at_ten(stored, share, by_graph):
    recall, vectors, _ = stored
    found, walked = recall(np.random.default_rng(1).random(len(vectors)) < share)
    assert found >= 0.95
    assert walked == by_graph


def test_a_filter_that_rules_out_the_neighbours_gets_an_exact_search(stored):
    recall, vectors, queries = stored
    similarities = vectors @ queries[0]
    found, walked = recall(similarities < np.median(similarities), queries[:1])
    assert (found >= 0.9, walked) == (True, 0)
