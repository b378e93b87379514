"""Joined lists, tools' own keywords, hierarchies and damaged twins."""

import pytest

from photos import bag, imported, packet, picture, with_iptc
from tagbridge.formats.metadata import drop_twins, read_embedded

LONG = "Portrait of a gentleman in a black coat with a lace collar, holding his gloves"
LONG_POLISH = "Zażółć gęślą jaźń, czyli pamiątkowe zdjęcie z wycieczki do Łodzi i Świnoujścia"


def photo(xmp=(), iptc=()):
    data = picture(xmp=packet(bag("dc:subject", *xmp)))
    return with_iptc(data, *((25, w if isinstance(w, bytes) else w.encode()) for w in iptc))


@pytest.mark.parametrize(
    ("xmp", "iptc", "expected"),
    [
        (["boat, harbour, gull"], [], ["boat", "harbour", "gull"]),
        ([], ["boat,harbour,"], ["boat", "harbour"]),
        (["boat;harbour"], ["boat;harbour"], ["boat", "harbour"]),
        (["boat; harbour", "gull"], [], ["boat", "harbour", "gull"]),
        (["Smith, Ann; boat"], [], ["Smith, Ann", "boat"]),
        (["Smith, Ann", "boat"], ["Smith, Ann"], ["Smith, Ann", "boat"]),
        (["Smith, Ann", "boat"], ["Smith, Ann, boat"], ["Smith, Ann", "boat"]),
        (["boat", "harbour"], ["boat, harbour"], ["boat", "harbour"]),
        (["20,000 leagues"], [], ["20,000 leagues"]),
        (["船、港"], [], ["船", "港"]),
    ],
)
def test_a_list_written_as_one_keyword_is_split(xmp, iptc, expected):
    assert list(read_embedded(photo(xmp, iptc)).tags) == expected


@pytest.mark.parametrize("flat", [[], ["jpg"], ["darktable", "format", "jpg", "exported"]])
def test_the_notes_of_photo_tools_are_no_tags(flat):
    notes = ["darktable|format|jpg", "darktable|exported", "_Digikam_Internal_Tags_|Pick Label"]
    result = imported(
        packet(bag("dc:subject", "boat", *flat) + bag("lr:hierarchicalSubject", *notes))
    )
    assert (result.tags, result.paths) == (("boat",), ())


@pytest.mark.parametrize(
    "body",
    [
        bag("lr:hierarchicalSubject", "Places | France|Paris|", "Paris", "Tagbridge|city|street"),
        bag("digiKam:TagsList", "Places/France/Paris", "Tagbridge/city/street"),
        bag("MicrosoftPhoto:LastKeywordXMP", "Places/France/Paris"),
        """<acdsee:categories><![CDATA[<Categories><Category Assigned="0">Places
        <Category Assigned="0">France<Category Assigned="1">Paris</Category></Category></Category>
        </Categories>]]></acdsee:categories>""",
    ],
)
def test_hierarchies_are_kept_and_their_last_level_is_the_tag(body):
    result = imported(packet(body))
    assert (result.tags, result.paths) == (("Paris",), (("Places", "France", "Paris"),))


def test_a_slash_in_a_keyword_is_no_level_of_digikams_list():
    result = imported(packet(bag("dc:subject", "AC/DC") + bag("digiKam:TagsList", "Bands/AC/DC")))
    assert (result.tags, result.paths) == (("AC/DC",), (("Bands", "AC/DC"),))


def twice(word, page):
    return word.encode().decode(page, "ignore").encode()


@pytest.mark.parametrize(
    ("word", "twin"),
    [
        ("Łódź", "Łódź".encode("latin-1", "replace")),
        ("Łódź", b"??d?"),
        ("Łódź", b"????d??"),
        ("Łódź", "Łódź".encode("cp1250")),
        ("Łódź", "Łódź".encode("iso8859_2")),
        ("Łódź", "Lódz".encode("cp1252")),
        ("Łódź", twice("Łódź", "latin-1")),
        ("Łódź", twice("Łódź", "cp1252")),
        ("Źródło", "Źródło".encode("cp1250")),
        ("Москва", "Москва".encode("cp1251")),
        ("東京タワー", "東京タワー".encode("cp932")),
        ("東京", b"??"),
        ("Dänemark", "Dänemark".encode("mac_roman")),
        ("Dänemark", "D\ufffdnemark"),
        ("voilà tout", twice("voilà tout", "cp1252")),
        ("Dänemark", twice(twice("Dänemark", "cp1252").decode(), "cp1252")),
        *((LONG, LONG[:length]) for length in (31, 50, 59, 63, 64, 65)),
        (LONG_POLISH, LONG_POLISH[:64]),
        (LONG_POLISH, LONG_POLISH.encode()[:59]),
        (LONG_POLISH, LONG_POLISH.encode()[:64]),
        (LONG_POLISH, LONG_POLISH.encode("cp1250")[:64]),
        (LONG_POLISH, LONG_POLISH.encode("latin-1", "replace")[:64]),
    ],
)
def test_a_damaged_twin_is_left_out_and_named(word, twin):
    result = read_embedded(photo([word, "boat"], [twin, "gull"]))
    assert result.tags == (word, "boat", "gull")
    assert ["damaged copy" in problem for problem in result.problems] == [True]


@pytest.mark.parametrize(
    ("xmp", "iptc"),
    [
        (["boathouse", "résumé", "père", "père noël"], ["boat", "resume", "who?", "mère"]),
        (["Łódź", "Lódz", "père", "pre"], ["Łódź", "Lódz"]),
        ([LONG, LONG[:55]], [LONG[:55], "boat"]),
        (["United States Military Academy Band", "a"], ["United States Military Academy", "a"]),
    ],
)
def test_similar_keywords_are_no_twins(xmp, iptc):
    assert set(read_embedded(photo(xmp, iptc)).tags) == {*xmp, *iptc}


def test_twins_are_found_between_a_file_and_its_sidecar():
    in_file, in_sidecar = ["?ód?", LONG[:64], "boat"], ["Łódź", LONG, "boat"]
    assert drop_twins(in_file, in_sidecar) == ("boat",)
    assert drop_twins(in_sidecar, in_file) == tuple(in_sidecar)
