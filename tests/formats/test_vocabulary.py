import gzip
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import RDF, SKOS, Graph

from service import picture
from support import dataset
from tagbridge.errors import (
    DamagedFileError,
    InvalidInputError,
    TooLargeError,
    UnsupportedFormatError,
)
from tagbridge.formats.text import fold
from tagbridge.formats.vocabulary import VocabularyFile, kind_of, read_table
from tagbridge.formats.vocabulary.skos import read_skos, write_skos
from tagbridge_models.terms import Term

PREFIXES = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix : <http://example.org/> .
"""
BIRDS = """
:scheme a skos:ConceptScheme ; skos:prefLabel "Birds"@en .
:bird a skos:Concept ; skos:prefLabel "bird"@en, "Vogel"@de ; skos:narrower :crane .
:marsh a skos:Concept ; skos:prefLabel "marsh life"@en-GB .
:crane a skos:Concept ; skos:prefLabel "crane"@en, "Kranich"@de, "grue"@fr ;
    skos:altLabel "common crane"@en, "Grauer Kranich"@de ; skos:broader :marsh ;
    skos:definition "a wading bird"@en, "ein Schreitvogel"@de .
"""
XML = """<?xml version="1.0"?>{doctype}
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
  xmlns:skos="http://www.w3.org/2004/02/skos/core#" xmlns:owl="http://www.w3.org/2002/07/owl#">
<skos:Concept rdf:about="{about}"><skos:prefLabel>{label}</skos:prefLabel>{more}</skos:Concept>
</rdf:RDF>"""


def skos(data, language=None, most_terms=1000):
    data = (PREFIXES + data).encode() if isinstance(data, str) else data
    return read_skos(data, kind_of(data), fold, language, most_terms)


def xml(doctype="", about="urn:x:a", label="cat", more=""):
    return XML.format(doctype=doctype, about=about, label=label, more=more).encode()


def by_tag(file):
    return {term.tag: term for term in file.terms}


@pytest.mark.parametrize("syntax", ["turtle", "xml", "pretty-xml", "nt"])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\r\n"])
def test_skos_is_read_in_each_syntax(syntax, start):
    data = Graph().parse(data=PREFIXES + BIRDS).serialize(format=syntax, encoding="utf-8")
    found = skos(start + data)
    assert by_tag(found).keys() == {"bird", "crane", "marsh life"}
    assert by_tag(found)["crane"] == Term(
        "crane",
        synonyms=("common crane",),
        parents=("bird", "marsh life"),
        description="a wading bird",
        uri="http://example.org/crane",
        labels={"de": ("Kranich", "Grauer Kranich"), "en": ("crane",), "fr": ("grue",)},
    )
    assert (found.blocked, found.strict) == (None, None)
    (warning,) = found.warnings
    assert warning.endswith("only one of their definitions: 'crane'.")


def test_the_tags_follow_the_language_asked_for():
    found = skos(BIRDS, "de-CH")
    crane = by_tag(found)["Kranich"]
    assert (crane.synonyms, crane.parents) == (("Grauer Kranich",), ("marsh life", "Vogel"))
    assert (crane.description, crane.label("en")) == ("ein Schreitvogel", "crane")
    assert "'marsh life'" in found.warnings[0]
    with pytest.raises(InvalidInputError, match="languages are: de, en, en-gb, fr"):
        skos(BIRDS, "ja")


def test_without_english_the_commonest_language_gives_the_tags():
    found = skos(':a skos:prefLabel "kissa"@fi, "Katze"@de . :b skos:prefLabel "koira"@fi .')
    assert list(by_tag(found)) == ["kissa", "koira"]


def test_a_definition_in_another_language_is_kept():
    found = skos(':a skos:prefLabel "cat"@en ; skos:definition "ein Haustier"@de .')
    assert (found.terms[0].description, found.warnings) == ("ein Haustier", [])


def test_a_hidden_label_is_never_the_one_that_is_shown():
    (cat,) = skos(
        ':a skos:prefLabel "cat"@en, "chat"@fr ; skos:hiddenLabel "Kaze"@de, "cha"@fr .'
    ).terms
    assert (cat.label("de"), cat.synonyms, cat.labels["fr"]) == (None, ("Kaze",), ("chat", "cha"))


def test_concepts_with_one_label_are_told_apart():
    found = skos("""
        :birds skos:prefLabel "birds" . :machines skos:prefLabel "machines" .
        :a skos:prefLabel "crane" ; skos:broader :birds .
        :b skos:prefLabel "Crane" ; skos:broader :machines .
        :c skos:prefLabel "crane" . :d skos:prefLabel "derrick" ; skos:broader :b .""")
    terms = by_tag(found)
    assert {"crane (birds)", "Crane (machines)", "crane (1)"} < terms.keys()
    assert terms["crane (birds)"].synonyms == ("crane",)
    assert terms["derrick"].parents == ("Crane (machines)",)
    assert "'crane (birds)'" in found.warnings[0]


def test_what_a_thesaurus_cannot_bring_along_is_named():
    found = skos("""
        :a a skos:Concept ; xl:prefLabel [ xl:literalForm "cat"@en ] ; skos:broader :elsewhere ;
            skos:related :old ; skos:scopeNote "Pets only." .
        :old a skos:Concept ; skos:prefLabel "moggy"@en ; owl:deprecated true .
        :blank a skos:Concept .""")
    assert list(by_tag(found)) == ["cat"]
    for name in ("/elsewhere", "/old", "/blank", "skos:related (1)", "skos:scopeNote (1)"):
        assert name in " ".join(found.warnings)


def test_a_real_thesaurus_reads_alike_in_both_syntaxes_and_survives_an_export():
    folder = dataset("formats") / "skos"
    turtle, rdf = (skos((folder / f"yso-archaeology.{e}").read_bytes()) for e in ("ttl", "rdf"))
    assert turtle == rdf
    assert (len(turtle.terms), sum(len(term.parents) for term in turtle.terms)) == (130, 51)
    assert by_tag(turtle)["Paleolithic period"].label("fi") == "paleoliittinen kausi"
    exported = write_skos(turtle, "yso", fold)
    assert skos(exported).terms == turtle.terms
    original, copy = Graph().parse(folder / "yso-archaeology.ttl"), Graph().parse(data=exported)
    # One alternative label differs from the preferred one only in case, and is merged with it.
    for name in (SKOS.prefLabel, SKOS.prefLabel | SKOS.altLabel, SKOS.broader, SKOS.narrower):
        ours, theirs = ({(s, fold(o.n3())) for s, o in g[:name:]} for g in (copy, original))
        assert ours == theirs
    assert len(set(copy.subjects(RDF.type, SKOS.Concept))) == 130


WORDS = st.text("ab<>\"\\&=#é猫'", min_size=1, max_size=5)
TERMS = st.builds(
    Term,
    tag=WORDS,
    synset=st.sampled_from([None, "cat.n.01"]),
    synonyms=st.sampled_from([(), ("one", "two")]),
    parents=st.sampled_from([(), ("x",), ("x", "y"), ("y", "z", "x")]),
    description=st.none() | WORDS,
    uri=st.sampled_from([None, "urn:x:1", "http://example.org/a b", "12>3"]),
    labels=st.sampled_from([{}, {"de": ("Zeder", "Baum")}, {"en": ("tree",), "fr": ("arbre",)}]),
    assign=st.sampled_from([None, "auto", "never"]),
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(TERMS, max_size=4, unique_by=lambda term: term.tag), st.booleans())
def test_an_export_loads_back_without_loss(terms, strict):
    file = VocabularyFile(sorted(terms, key=lambda term: term.tag.casefold()), ["gun"], strict)
    assert skos(write_skos(file, "ours", fold)) == file


def test_nothing_that_a_file_names_is_opened(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/x"
        for place in (url, secret.as_uri()):
            for entity in (f'<!ENTITY e SYSTEM "{place}">', f'<!ENTITY % e SYSTEM "{place}">%e;'):
                with pytest.raises(InvalidInputError, match="never opened"):
                    skos(xml(f"<!DOCTYPE r [{entity}]>", label="&e;"))
            imports = f'<owl:imports rdf:resource="{place}"/>'
            linked = xml(f'<!DOCTYPE r SYSTEM "{place}">', place, more=imports)
            assert skos(linked).terms == [Term("cat", uri=place)]
            turtle = f'@base <{place}> . <> owl:imports <{place}> . :a skos:prefLabel "cat" .'
            assert list(by_tag(skos(turtle))) == ["cat"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_entities_may_abbreviate_but_not_multiply():
    short = '<!DOCTYPE r [<!ENTITY ex "http://example.org/">]>'
    assert skos(xml(short, "&ex;cat")).terms == [Term("cat", uri="http://example.org/cat")]
    with pytest.raises(InvalidInputError, match="another entity"):
        skos(xml('<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>', label="&b;"))


def test_a_relative_uri_does_not_become_a_path_on_the_server():
    assert skos(xml(about="#cat")).terms == skos('<cat> skos:prefLabel "cat" .').terms
    assert skos(xml(about="#cat")).terms == [Term("cat")]


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (BIRDS[:-30], DamagedFileError, "not valid Turtle"),
        (xml()[:-20], DamagedFileError, "not valid RDF/XML"),
        (":a a owl:Class .", InvalidInputError, "no skos:Concept"),
        (BIRDS, TooLargeError, "3 concepts"),
        (b"<!DOCTYPE html>\n<html>\n<p>cat<br>\n", UnsupportedFormatError, "web page"),
        (b"<html>\n<body>\ncat\n</body>\n</html>\n", UnsupportedFormatError, "web page"),
        (b"<words>\n<word>cat</word>\n</words>", UnsupportedFormatError, "XML"),
        (b"%PDF-1.7\n1 0 obj\nendobj\n", UnsupportedFormatError, "PDF"),
        (b"{\\rtf1\\ansi cat\\par}", UnsupportedFormatError, "RTF"),
        (gzip.compress(b"cat", mtime=0), UnsupportedFormatError, "gzip"),
        (picture(), UnsupportedFormatError, "image"),
        (bytes(range(128)), UnsupportedFormatError, "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_file_that_is_no_vocabulary_is_refused(data, error, cause):
    with pytest.raises(error, match=cause):
        skos(data, most_terms=2)


@pytest.mark.parametrize(
    "text",
    [
        "body {\n  color: red;\n}\n",
        "terms:\n  - tag: cat\n  - tag: dog\n",
        "[server]\nport=80\nhost = here\n",
        "The keeper of the archive wrote to say that the prints had all arrived safely.\nThanks\n",
    ],
)
def test_code_and_prose_are_no_list_of_words(text):
    with pytest.raises(InvalidInputError, match="add a first line"):
        read_table(text.encode())
    assert len(read_table(f"tag\n{text}".replace(";", "").encode()).terms) > 1


@pytest.mark.parametrize(
    "words",
    [
        ["<script>", "=SUM(A1)", "a&b"],
        ["<containers by form>", "<vessels>", "jug"],
        ["[untitled]", "base", "prefix"],
        ["#hashtag", "null", "1914"],
    ],
)
def test_odd_words_are_still_words(words):
    data = "\n".join(words).encode()
    assert (kind_of(data), [term.tag for term in read_table(data).terms]) == ("table", words)


@pytest.mark.parametrize(
    "text", ["Not Found", "404 page not found\n", "Entry not found", "Forbidden", "502 Bad Gateway"]
)
def test_a_servers_error_is_no_list_of_words(text):
    with pytest.raises(InvalidInputError, match="add a first line"):
        read_table(text.encode())
    assert len(read_table(f"tag\n{text}".encode()).terms) == len(read_table(b"Conflict").terms) == 1


def test_turtle_that_is_cut_anywhere_gets_a_plain_message():
    messages = set()
    for end in range(1, len(BIRDS)):
        try:
            skos(BIRDS[:end])
        except DamagedFileError as error:
            messages.add(str(error))
        except InvalidInputError:
            continue
    assert any("near line" in message for message in messages)
    assert [m for m in messages if "b'" in m or "^" in m or "index" in m] == []


def test_a_comment_in_a_list_is_named_and_left_out():
    found = read_table(b"# Exported: 2022\ncat\n#caturday\n")
    assert found.terms == [Term("cat"), Term("#caturday")]
    assert found.warnings == ["Comments were left out: row 1."]


def test_the_web_pages_headings_are_read():
    found = read_table(
        b"Term,Synonyms (a; b),Broader term,What it looks like,WordNet sense,URI,"
        b"Other languages (de: a; fr: b),Machine tag\n"
        b"crane,grus; sandhill,bird; wader,tall,crane.n.05,urn:x:1,de: Kranich; FR: grue,Review\n"
    )
    labels = {"de": ("Kranich",), "fr": ("grue",)}
    described = ("crane", "crane.n.05", ("grus", "sandhill"), "bird", "tall", "urn:x:1")
    assert found.terms == [Term(*described, ("bird", "wader"), labels, "review")]
    assert found.warnings == []


def test_a_comma_in_a_parent_is_part_of_its_name_unless_it_joins_tags():
    table = 'tag,parent\nLouvre,"Paris, France"\nbat,"mammal, flyer"\nmammal,\nflyer,\n'
    louvre, bat, *_ = read_table(table.encode()).terms
    assert (louvre.parents, bat.parents) == (("Paris, France",), ("mammal", "flyer"))


def test_unused_columns_and_rows_are_named():
    found = read_table(
        b"tag,notes,label_de,Label (pt-BR),term,empty\ncat,ask,Katze|Kater,gato,x,\n,lost,,,,\n"
    )
    assert found.terms == [Term("cat", labels={"de": ("Katze", "Kater"), "pt-br": ("gato",)})]
    columns, rows = found.warnings
    assert columns.endswith(": 'notes', 'term'.") and rows.endswith(": row 3.")


@pytest.mark.parametrize("table", [b"tag,assign\ncat,maybe\n", b"tag,labels\ncat,Katze\n"])
def test_a_wrong_cell_is_refused_with_its_row(table):
    with pytest.raises(InvalidInputError, match=r"[Rr]ow 2"):
        read_table(table)
