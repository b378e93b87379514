"""The `words` ranker, queries, and catalogue text."""

import random

import pytest

from service import finished
from tagbridge.search.query.parsing import MAX_TERMS, parse
from tagbridge_models.lexicon import Lexicon


@pytest.fixture
def zoo(shelf):
    shelf.put("tiger", human=["Tigers", "grass"])
    shelf.put("lion", machine=["lion", "sky"])
    shelf.put("jet", human=["jet"], machine=["sky", "cloud"])
    shelf.put("bare")
    return shelf


def why(reply):
    return {r.id: [(m.query, m.tag, m.distance) for m in r.matches] for r in reply.results}


def test_distances_are_equation_12_and_ties_go_by_id(shelf):
    words = ["tiger", "lion", "sky", "jet", "grass", "rose", "boat", "f-16", "雪山", "horse"]
    draw = random.Random(0)
    stored = {f"{draw.random():.6f}": draw.sample(words, draw.randint(1, 3)) for _ in range(60)}
    shelf.put_many({id: {"machine": tags} for id, tags in stored.items()})
    thesaurus = shelf.context.models.thesaurus(shelf.collection)

    def d(a, b):
        edges = thesaurus.lexicon.distances([thesaurus.sense(a)], [thesaurus.sense(b)])
        return 0 if a == b else int(edges[0, 0])

    query = ["tiger", "f-16", "boat"]
    expected = {
        id: round(
            sum(min(d(a, b) for b in bag) for a in query) / (2 * len(query))
            + sum(min(d(a, b) for a in query) for b in bag) / (2 * len(bag)),
            9,
        )
        for id, bag in stored.items()
    }
    reply = shelf.search(", ".join(query), cutoff="off", limit=100)
    found = [(round(result.distance, 9), result.id) for result in reply.results]
    assert found == sorted((distance, id) for id, distance in expected.items())
    pages = [shelf.ids(" ".join(query), cutoff="off", limit=7, offset=at) for at in range(0, 70, 7)]
    assert [id for page in pages for id in page] == [id for _, id in found]


def test_a_word_meets_itself_synonyms_and_descendants_but_no_ancestor(zoo):
    assert why(zoo.search("feline")) == {
        "tiger": [("feline", "Tigers", 2)],
        "lion": [("feline", "lion", 2)],
    }
    assert why(zoo.search("Panthera tigris")) == {"tiger": [("panthera tigris", "Tigers", 0)]}
    assert set(zoo.ids("animals")) == {"tiger", "lion"}
    assert zoo.ids("bengal tiger") == zoo.ids("submarine") == zoo.ids("xyzzy") == []
    assert zoo.ids("jet, sky") == ["jet", "lion"]
    assert zoo.search("submarine", cutoff="off").total == 4


def test_a_word_that_borrows_its_sense_does_not_find_the_broader_word(shelf):
    shelf.put("plain", human=["table"])
    shelf.put("picnic", human=["picnic table"])
    assert shelf.ids("picnic table") == ["picnic"]
    assert set(shelf.ids("table")) == {"picnic", "plain"}


def test_bag_and_scope(zoo):
    assert zoo.ids("feline", bag="human") == zoo.ids("feline", scope="tagged") == ["tiger"]
    assert zoo.ids("feline", bag="machine") == zoo.ids("feline", scope="untagged") == ["lion"]
    assert zoo.ids(scope="untagged") == ["bare", "lion"]


def test_a_rejection_hides_the_image_for_that_word_only(shelf):
    title = {"title": "A big cat"}
    shelf.put("no", machine=["tiger", "big cat", "sky"], rejected=["Big Cats"], metadata=title)
    assert shelf.ids("big cat") == shelf.ids(tag=["big cat"]) == []
    assert why(shelf.search("big cat, sky")) == {"no": [("sky", "sky", 0)]}
    assert shelf.ids("sky") == shelf.ids('sky -"big cat"') == ["no"]


def test_exclusions(zoo):
    zoo.put("close", human=["close-up"], metadata={"title": "In the snow"})
    assert zoo.ids("sky -feline") == ["jet"]
    assert zoo.ids("close-up") == ["close"]
    assert zoo.ids("close-up -snow") == []
    assert zoo.ids("-animal -jet") == ["bare", "close"]


def test_stored_examples_and_scenarios(zoo):
    tagged = zoo.search(like=["tiger"], cutoff="off")
    assert (tagged.scenario, tagged.query_tags, tagged.total) == (1, ["Tigers", "grass"], 3)
    assert tagged.results[0].id == "lion"
    assert zoo.search(like=["lion"], scope="tagged").scenario == 2
    assert (zoo.search(like=["lion"]).scenario, zoo.ids(like=["lion"])) == (3, ["jet"])
    both = zoo.search("grass", like=["lion", "jet"])
    assert set(both.query_tags) == {"grass", "lion", "sky", "jet"}
    assert list(why(both)) == ["tiger"]
    assert "no tags" in zoo.search(like=["bare"]).warnings[0]


def test_the_vocabulary_adds_synonyms_and_parents(server, shelf):
    shelf.put("a", human=["Kranich"])
    shelf.put("b", human=["鹤"])
    shelf.put("c", human=["tiger"])
    assert shelf.ids("Vogel") == []
    terms = [
        {"tag": "Kranich", "synonyms": ["鹤"], "parent": "Vogel"},
        {"tag": "Vogel", "parent": "animal"},
    ]
    finished(server, server.put(f"{shelf.url}/vocabulary", json={"terms": terms}).json())
    assert why(shelf.search("vogel")) == {"a": [("vogel", "Kranich", 1)], "b": [("vogel", "鹤", 1)]}
    assert [result.distance for result in shelf.search("鹤").results] == [0, 0]
    assert shelf.ids(tag=["organism"]) == ["a", "b", "c"]
    concept = server.get("/v1/concepts/鹤", params={"collection": shelf.name}).json()
    assert (concept["synonyms"], concept["ancestors"][:2]) == (["Kranich"], ["Vogel", "animal"])


@pytest.mark.parametrize(
    "tag",
    [
        "<script>",
        "=SUM(A1)",
        "a&b",
        "100%",
        "%",
        "C++",
        "the",
        "虎",
        "2019",
        "Dänemark",
        "up and away",
    ],
)
def test_any_tag_is_found_alone_and_among_other_words(shelf, tag):
    shelf.put("it", human=[tag])
    shelf.put("other", human=["script", "sum", "100", "c", "b"])
    for q in (tag, tag.upper(), f'"{tag}"', f"{tag}, xyzzy", f"xyzzy {tag} plugh"):
        assert shelf.ids(q) == ["it"], q
    assert shelf.ids(f'-"{tag}"') == ["other"]


@pytest.mark.parametrize("tag", ["Smith, John", "-40", 'say "cheese"'])
def test_a_tag_that_looks_like_query_syntax_is_found(shelf, tag):
    shelf.put("it", human=[tag])
    assert shelf.ids(tag) == shelf.ids(tag=[tag]) == ["it"]


@pytest.mark.parametrize(
    ("q", "terms", "excluded"),
    [
        ("Polar bears on the ice", ["polar bears", "ice"], []),
        ("polar, bear", ["polar", "bear"], []),
        ('"red car" -“blue sky” -dog close-up', ["red car", "close-up"], ["blue sky", "dog"]),
        ('tiger " - , ,', ["tiger"], []),
        ("the who", ["the", "who"], []),
        ("雪山上的老虎", ["雪山上的", "老虎"], []),
        ("cat Cats", ["cats"], []),
        ('""', [], []),
    ],
)
def test_parsing(q, terms, excluded):
    parsed = parse(q, Lexicon.load(), "老虎".__eq__)
    assert ([term.text for term in parsed.terms], list(parsed.excluded)) == (terms, excluded)


def test_a_long_paragraph_works_and_reports_truncation(zoo):
    reply = zoo.search("A tiger " + " ".join(f"word{n}" for n in range(200)))
    assert list(why(reply)) == ["tiger"] and len(reply.query_tags) == MAX_TERMS
    assert "truncated" in reply.warnings[0]


def test_catalogue_text_ranks_titles_first_and_rare_words_above_common(shelf):
    shelf.put("a-note", metadata={"Note": "Delft", "Medium": "Oil"})
    shelf.put("b-title", metadata={"Title": "A long and wide view of Delft from the south"})
    shelf.put("c-url", metadata={"Link": "https://example.org/delft/1", "Medium": "Oil"})
    shelf.put("d-rare", metadata={"more": {"Medium": ["Tempera"]}})
    shelf.put("e-tag", human=["Delft", "sky", "boat"])
    reply = shelf.search("delft")
    assert [(r.id, r.matched_by) for r in reply.results] == [
        ("e-tag", ["tags"]),
        ("b-title", ["text"]),
        ("a-note", ["text"]),
    ]
    assert shelf.ids("oil tempera") == ["d-rare", "a-note", "c-url"]
    assert shelf.ids("delft", cutoff="off")[:3] == ["e-tag", "b-title", "a-note"]
    assert shelf.ids("https") == shelf.ids("example") == shelf.ids('"oil tempera"') == []


def test_text_ignores_case_accents_and_plurals_and_reads_chinese(shelf):
    shelf.put("fr", metadata={"artist": "Paul Cézanne", "title": "Apples on Mont Sainte-Victoire"})
    shelf.put("zh", metadata={"title": "富春山居图 (Yuan)"})
    shelf.put("name", human=["Theo van Gogh", "hot dog"])
    for q in ("CEZANNE", "Ce\u0301zanne", "apple", "victoire", "sainte-victoire"):
        assert shelf.ids(q) == ["fr"], q
    for q in ("山", "富春", "山居图", "yuan", "富春山居图的照片"):
        assert shelf.ids(q) == ["zh"], q
    assert shelf.ids("春富") == shelf.ids("dog") == []
    assert shelf.ids("gogh") == ["name"]


def test_documents_are_found_by_words_text_and_an_untagged_image(server, zoo):
    documents = {
        "lion": {"title": "Lions", "text": "A pride of lions sleeps under the sky."},
        "aside": {"title": "Trains", "text": "The locomotive hurriedly passed a lion."},
        "tax": {"title": "Taxes", "text": "Forms are due in April."},
    }
    for id, document in documents.items():
        assert server.put(f"{zoo.url}/documents/{id}", json=document).status_code == 201
    reply = zoo.search(like=["lion"], scope="documents")
    assert (reply.scenario, [(r.kind, r.id) for r in reply.results]) == (
        2,
        [("document", "lion"), ("document", "aside")],
    )
    assert zoo.ids("hurriedly", scope="documents") == ["aside"]
    assert zoo.ids("hurriedly") == []
    assert zoo.ids(scope="documents") == ["aside", "lion", "tax"]


@pytest.mark.parametrize("seed", range(3))
def test_a_short_page_without_the_cut_off_is_the_start_of_the_whole_ranking(shelf, seed):
    words = ["tiger", "lion", "leopard", "sky", "cloud", "jet", "rose", "tulip", "boat", "雪山"]
    draw = random.Random(seed)
    images = {
        f"{draw.random():.6f}": {
            "machine": {tag: draw.random() for tag in draw.sample(words, draw.randint(0, 4))},
            "human": draw.sample(words, draw.random() < 0.1),
            "metadata": {"title": "A boat"} if draw.random() < 0.03 else {"shelf": n % 2},
        }
        for n in range(120)
    }
    shelf.put_many(images)
    others_shown = 0
    for query in ("tiger", "tiger, sky", "boat", "rose, jet, lion"):
        for more in ({"facets": ["shelf"]}, {"filter": ["shelf=1"]}, {"bag": "machine"}):
            whole = shelf.search(query, cutoff="off", limit=1_000, **more)
            for offset, limit in ((0, 1), (0, 10), (15, 10), (110, 20)):
                page = shelf.search(query, cutoff="off", limit=limit, offset=offset, **more)
                assert page.results == whole.results[offset : offset + limit]
                assert (page.total, page.facets) == (whole.total, whole.facets)
                others_shown += sum(not one.matched_by for one in page.results if offset < 110)
    assert others_shown, "No early page had a result that only the bound could have found."


def test_two_own_terms_that_differ_in_an_accent_are_apart(server, shelf):
    terms = {"terms": [{"tag": "pâte"}, {"tag": "pâté"}]}
    assert server.put(f"{shelf.url}/vocabulary", json=terms).is_success
    shelf.put_many({"dough": {"human": ["pâte"]}, "spread": {"human": ["pâté"]}})
    distances = {one.id: one.distance for one in shelf.search("pâté", cutoff="off").results}
    assert distances["spread"] == 0 < distances["dough"]
