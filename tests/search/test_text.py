"""Finding what people type: names, numbers, phrases, exclusions and misspellings."""

import re

import pytest
from typer.testing import CliRunner

from service import C, environment, finished, running
from shelves import Shelf
from tagbridge.cli import app


def titled(shelf, *titles):
    shelf.put_many({f"p{n}": {"metadata": {"title": title}} for n, title in enumerate(titles)})


def texts(result):
    return [(m.query, m.tag, m.field, m.excerpt) for m in result.matches if m.field]


@pytest.fixture
def beach(shelf):
    shelf.put("1", human=["beach"])
    shelf.put("2", human=["people"])
    shelf.put("3", human=["beach", "people"])
    shelf.put("4", human=["beach", "dog", "sunset"], metadata={"note": "A red car, a blue van"})
    return shelf


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("beach without people", "14"),
        ("no people", "14"),
        ("beach, not people", "14"),
        ("Beach with NO people.", "14"),
        ("beach but no people or dogs", "1"),
        ("beach without people and without a dog", "1"),
        ("beach without any people at sunset", "41"),
        ("no people sunset", "4"),
        ("beach without a red car", "13"),
        ("beach without a blue car", "134"),
        ('beach not "blue van"', "13"),
        ('beach "without people"', "134"),
        ("beach without", "134"),
    ],
)
def test_without_no_and_not_exclude_what_follows(beach, q, expected):
    assert beach.ids(q) == list(expected)


def test_a_tag_a_title_or_a_number_is_no_exclusion(shelf):
    titled(shelf, "Man without a Past", "No Man's Land", "Symphony no 5", "Not Here, Not Now")
    shelf.put("sign", human=["no smoking"])
    shelf.put("pipe", human=["smoking"])
    assert shelf.ids("man without a past")[0] == "p0"
    assert shelf.ids("film man without a past 2002")[0] == "p0"
    assert shelf.ids("no man's land")[0] == "p1"
    assert shelf.ids("symphony no 5 score") == ["p2"]
    assert shelf.ids("not here, not now") == ["p3"]
    assert shelf.ids("no smoking") == shelf.ids("big no smoking board") == ["sign"]
    assert shelf.ids("man without land") == ["p0"]


def test_special_letters_marks_and_dashes_make_no_difference(shelf):
    typed = {
        "Łódź": "Lodz",
        "Tromsø": "Tromso",
        "Sacré-Cœur": "Coeur",
        "Diyarbakır": "Diyarbakir",
        "مُحَمَّد": "محمد",
        "1914–1918": "1914-1918",
        "Qurʾan": "quran",
        "O'Keeffe": "O’Keeffe",
        "Gdansk": "Gdańsk",
    }
    titled(shelf, *typed)
    for n, (stored, q) in enumerate(typed.items()):
        (result,) = shelf.search(q, spelling="off").results
        assert (result.id, result.matches[0].excerpt) == (f"p{n}", stored)
        assert shelf.ids(stored) == [f"p{n}"]


def test_tags_are_found_and_completed_without_their_accents(server, shelf):
    shelf.put("1", human=["Kraków", "cafe", "мой"])
    shelf.put("2", human=["мои", "Old Kraków"])
    assert shelf.ids("krakow") == ["1", "2"]
    assert shelf.ids(tag=["KRAKOW"]) == shelf.ids("café") == shelf.ids("мой") == ["1"]
    found = server.get(f"{shelf.url}/tags", params={"prefix": "krako"}).json()["items"]
    assert [item["tag"] for item in found] == ["Kraków"]


def test_completion_looks_inside_tags_synonyms_and_labels(server, shelf):
    terms = [{"tag": "crane", "synonyms": ["Grus grus"], "labels": {"de": ["Graukranich"]}}]
    assert server.put(f"{shelf.url}/vocabulary", json={"terms": terms}).status_code == 202
    shelf.put("1", human=["crane", "Old Kraków", "dog"])

    def completed(**params):
        return [i["tag"] for i in server.get(f"{shelf.url}/tags", params=params).json()["items"]]

    assert completed(contains="AKOW") == ["Old Kraków"]
    assert completed(contains="kranich") == completed(contains="us gr") == ["crane"]
    assert completed(contains="kra") == ["crane", "Old Kraków"]
    assert completed(contains="kra", prefix="o") == ["Old Kraków"]


def test_a_quoted_phrase_stands_in_order_and_in_one_value(shelf):
    titled(shelf, "Red house", "House with a red door", "Two red houses")
    shelf.put("barn", metadata={"title": "Red barn", "place": "Manor house"})
    shelf.put("list", metadata={"words": ["red", "house"], "more": "red|house"})
    shelf.put("tagged", human=["House Red Xy"])
    assert shelf.ids('"red house"') == ["p0", "p2"]
    assert shelf.ids('-"red house"') == ["barn", "list", "p1", "tagged"]
    assert shelf.ids('"with a red"') == ["p1"]


def test_ids_file_names_folders_and_numbers_are_found(shelf):
    numbers = {"trips/Oslo 2019/IMG_0042.jpg": "37.1", "IMG_0043.jpg": "37.10", "x": "L.37.1a"}
    shelf.put_many({id: {"metadata": {"number": number}} for id, number in numbers.items()})
    first = next(iter(numbers))
    for q in ("IMG_0042", "img_0042.jpg", "0042", "oslo", "trips", "trips/oslo", first):
        assert shelf.ids(q)[:2] == [first], q
    assert shelf.ids("IMG_0044") == shelf.ids("37.100") == []
    assert shelf.ids("37.1") == [first, "x"]
    assert shelf.ids("37.10") == shelf.ids("37/10") == shelf.ids("37 10") == ["IMG_0043.jpg"]
    assert shelf.ids("L.37.1a") == ["x"]
    assert texts(shelf.search("oslo").results[0]) == [("oslo", "Oslo", "folder", "Oslo 2019")]


def test_a_whole_title_or_name_comes_first(shelf):
    titled(shelf, "Portrait of a Woman with a Dog", "Portraits of Women", "Portrait of a Woman")
    shelf.put("a", human=["portrait", "woman"], metadata={"artist": "Thomas Cole"})
    shelf.put("b", metadata={"title": "Thomas and Cole", "artist": "Thomas Eakins"})
    shelf.put("c", metadata={"artist": "Thomas Sully"})
    assert shelf.ids("portrait of a woman")[0] == "p2"
    assert shelf.ids("portraits of women")[0] == "p1"
    assert shelf.ids("Thomas Cole") == ["a", "b"]


def test_a_title_comes_first_without_one_of_its_articles(shelf):
    titled(shelf, "Woman with a Parrot", "The Death of Socrates", "Woman with Green Parrot")
    shelf.put("a", human=["woman", "parrot", "death", "Socrates"])
    assert shelf.ids("woman with parrot") == ["p0", "a", "p2"]
    assert shelf.ids("death of socrates") == ["p1", "a"]


def test_a_slip_that_is_another_word_still_puts_its_title_first(shelf):
    titled(shelf, "Tripod silver screen", "Sliver screen", "Sliver tripod")
    reply = shelf.search("tripod sliver screen")
    assert (reply.corrected, reply.results[0].id) == (None, "p0")


def test_a_misspelt_word_is_corrected_and_reported(shelf):
    titled(shelf, "Vermeer", "Manet", "Landscape 18901", "Paolo Uccello", "Kraków")
    shelf.put("t", machine=["giraffe"])
    shelf.put("h", human=["Horses"])
    for q, corrected, id in [
        ("Vermer", "Vermeer", "p0"),
        ("vemreer -dog", "vermeer -dog", "p0"),
        ("a lnadscpe.", "a landscape.", "p2"),
        ("girafe", "giraffe", "t"),
        ("hrose", "horse", "h"),
        ("Krakw", "Krakow", "p4"),
        ("PaoloUccello", "Paolo Uccello", "p3"),
    ]:
        reply = shelf.search(q)
        assert (reply.corrected, [result.id for result in reply.results]) == (corrected, [id])
    for q in ("Monet", '"Vermer"', "18902", "Pablo Picasso", "xqzzt", "UccelloPaolo"):
        reply = shelf.search(q)
        assert (reply.corrected, reply.total) == (None, 0), q
    assert shelf.search("Vermer", spelling="off").total == 0
    assert shelf.search("Vermeer").corrected is None


def test_the_correction_fits_its_neighbours_then_the_most_items(shelf):
    titled(shelf, "Anna Brandt", "Otto Brands", "Karl Brands")
    assert shelf.search("Brandx").corrected == "Brands"
    assert shelf.search("Anna Brandx").corrected == "Anna Brandt"
    shelf.delete("p1", "p2")
    assert shelf.search("Brandx").corrected == "Brandt"


def test_a_bulk_edit_is_not_chosen_by_a_guess(server, shelf):
    titled(shelf, "Vermeer")
    edit = {"search": {"q": "Vermer"}, "add_tags": ["dutch"]}
    finished(server, server.post(f"{shelf.url}/edits", json=edit).json())
    assert shelf.ids(tag=["dutch"]) == []


def test_each_text_match_has_its_field_and_an_excerpt(shelf):
    metadata = {"sort": "Gogh, Vincent van", "maker": {"name": "Vincent van Gogh"}, "n": "Irises"}
    shelf.put("1", human=["Theo Rijksen"], metadata=metadata)
    assert texts(shelf.search("van gogh, iris, rijksen").results[0])[1:] == [
        ("iris", "Irises", "n", "Irises"),
        ("rijksen", "Rijksen", "tags", "Theo Rijksen"),
    ]
    assert texts(shelf.search("van gogh").results[0]) == [
        ("van gogh", "van Gogh", "maker.name", "Vincent van Gogh")
    ]


def test_a_long_document_can_come_as_an_excerpt_alone(server, shelf):
    text = "Some filler, für alle. " * 20_000 + "The old\nZeppelin flew. " + "More of it. " * 9_000
    assert server.put(f"{shelf.url}/documents/d", json={"text": text}).status_code == 201
    params = {"q": '"old zeppelins"', "scope": "documents"}
    assert server.get(f"{shelf.url}/search", params=params).json()["results"][0]["text"] == text
    reply = server.get(f"{shelf.url}/search", params={**params, "full_text": False})
    (result,) = reply.json()["results"]
    assert "text" not in result
    assert len(reply.content) < 5_000
    match = result["matches"][-1]
    assert (match["field"], match["tag"], match["distance"]) == ("text", "old Zeppelin", 0)
    assert re.fullmatch(r"…\w.{50,80}The old Zeppelin flew.{50,80}\S…", match["excerpt"])


def test_a_sure_tag_comes_before_a_doubtful_one(shelf):
    shelf.put("a", machine={"tiger": 0.05})
    shelf.put("b", machine={"tiger": 0.95})
    shelf.put("c", human=["tiger"])
    shelf.put("d", human=["lion"])
    results = shelf.search("tiger", ranker="words", cutoff="off").results
    assert [result.id for result in results] == ["c", "b", "a", "d"]
    assert results[0].score == 1 > results[1].score > results[2].score


def test_the_command_shows_corrections_excerpts_and_labels(sqlite_settings):
    with running(sqlite_settings) as client:
        terms = [{"tag": "crane", "labels": {"de": ["Kranich"]}}]
        finished(client, client.put(f"{C}/vocabulary", json={"terms": terms}).json())
        Shelf(client.app.state.context).put("1", ["crane"], metadata={"by": "Jan Vermeer"})
    result = CliRunner().invoke(
        app, ["search", "vermer", "crane", "--lang", "de"], env=environment(sqlite_settings)
    )
    assert "Searched for: vermeer crane" in result.stderr
    assert re.search(r"Kranich, \[text\] +by: Jan Vermeer", result.stdout)
