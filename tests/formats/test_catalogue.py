import csv
import io
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import dataset
from tagbridge.errors import DamagedFileError, InvalidInputError, UnsupportedFormatError
from tagbridge.formats.catalogue import read_catalogue
from tagbridge.formats.exports import write_csv, write_jsonl
from tagbridge.formats.names import NameIndex
from tagbridge.formats.records import DocumentRecord, Record, TagRecord
from tagbridge.formats.text import decode_text
from tagbridge.formats.vocabulary import read_vocabulary
from tagbridge_models.terms import Term

ROWS = [
    ["Year", "Number", "Title", "Tags"],
    [1898, 101, 'The "Old" Mill, Ærø', "Mills|Dänemark"],
    [1901, 102, "Café; terrace", "Boats"],
    [1901, 103, "", "Men|Women|Dogs"],
]
IMAGES = ["scans/101.jpg", "scans/102.tif"]
EXPECTED = [
    ("101", ["Mills", "Dänemark"], {"year": "1898", "title": 'The "Old" Mill, Ærø'}),
    ("102", ["Boats"], {"year": "1901", "title": "Café; terrace"}),
    ("103", ["Men", "Women", "Dogs"], {"year": "1901"}),
]


def text(rows, delimiter=",", encoding="utf-8", end="\r\n"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=end).writerows(rows)
    return buffer.getvalue().encode(encoding)


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this workbook"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def read(data, images=IMAGES, **options):
    return read_catalogue(
        data.encode() if isinstance(data, str) else data, NameIndex(images), **options
    )


def summary(catalogue):
    return [
        (r.id, [tag.tag for tag in r.tags], {k.lower(): v for k, v in r.metadata.items()})
        for r in catalogue.records
    ]


def joined_by(separator):
    return [[*row[:3], row[3].replace("|", separator)] for row in ROWS]


TITLED = [["Paintings, 2nd floor"], ["Exported:", "May 2024"], [], ROWS[0], ["", ""], *ROWS[1:], []]
SAVED = {
    "clean": text(ROWS),
    "bom": text(ROWS, encoding="utf-8-sig"),
    "utf-16 tabs": text(ROWS, "\t", "utf-16"),
    "windows-1252 semicolons": text(ROWS, ";", "cp1252"),
    "old mac lines": text(ROWS, end="\r"),
    "separator hint": b"sep=;\r\n" + text(ROWS, ";"),
    "title and empty rows": text(TITLED),
    "title and semicolons": text(TITLED, ";"),
    "in a code fence": b"```csv\n" + text(ROWS) + b"```\n",
    "upper case": text([[name.upper() for name in ROWS[0]], *ROWS[1:]]),
    "spaces": text([[f" {cell} " for cell in row] for row in ROWS]),
    "header repeated": text([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "empty columns": text([["", *row, "", ""] for row in ROWS]),
    "tags by semicolon": text(joined_by("; ")),
    "tags by semicolon, in semicolons": text(joined_by(";"), ";"),
    "tags by comma": text(joined_by(", ")),
    "tags by comma, in semicolons": text(joined_by(","), ";"),
    "tags by line": text(joined_by("\n")),
    "xlsx": workbook(ROWS),
    "xlsx with title": workbook(TITLED),
}


@pytest.mark.parametrize("variant", SAVED)
def test_a_catalogue_reads_the_same_however_it_is_saved(variant):
    assert summary(read(SAVED[variant])) == EXPECTED


@pytest.mark.parametrize("images_first", [True, False])
def test_the_met_catalogue_needs_no_options(images_first):
    met = dataset("met")
    images = [path.name for path in (met / "images").iterdir()] if images_first else []
    catalogue = read((met / "catalogue.csv").read_bytes(), images)
    assert (catalogue.id_column, catalogue.tags_column) == ("Object ID", "Tags")
    assert len(catalogue.records) == 478
    tags = {record.id: "|".join(tag.tag for tag in record.tags) for record in catalogue.records}
    with (met / "labels.csv").open(encoding="utf-8") as labels:
        for row in csv.DictReader(labels):
            assert tags[row["image"].removesuffix(".jpg")] == row["tags"]


def test_workbook_cells_become_the_text_that_a_person_sees():
    rows = [["id", "made", "size"], [101.0, datetime(1901, 2, 3), 0.1 + 0.2]]
    assert summary(read(workbook(rows))) == [("101", [], {"made": "1901-02-03", "size": "0.3"})]


def test_a_comma_belongs_to_the_tag_where_others_are_joined_by_bars():
    catalogue = read('id,tags\n101,"Washington, George"\n102,a|b\n')
    assert summary(catalogue)[0][1] == ["Washington, George"]


def test_rows_of_one_image_are_merged_and_rows_without_id_are_counted():
    catalogue = read("file,tag,artist,category\n101,a,X,oil\n101,b,Y,oil\n,c,Z,\n")
    assert summary(catalogue) == [("101", ["a", "b"], {"artist": "X|Y", "category": "oil"})]
    assert (catalogue.records[0].category, catalogue.rows_without_id) == ("oil", (4,))


@pytest.mark.parametrize(
    ("table", "images", "columns"),
    [
        ("id,scan,tags\n101,a,x\n7,b,y", ["a.jpg", "b.jpg", "101.jpg"], ("scan", "tags")),
        ("id,file,tags\na,a.jpg,x", ["a.jpg"], ("file", "tags")),
        ("id,scan,Subject Terms\n1,a.tif,x\n2,b.tif,y", [], ("scan", "Subject Terms")),
        ("id,Tag notes,Keywords,Tags URL\na,b,c,d", ["a.jpg"], ("id", "Keywords")),
        ("id,title\na,b", ["a.jpg"], ("id", None)),
    ],
)
def test_columns_are_found(table, images, columns):
    catalogue = read(table, images)
    assert (catalogue.id_column, catalogue.tags_column) == columns


def test_options_override_both_columns():
    catalogue = read(text(ROWS), id_column="title", tags_column="YEAR")
    assert summary(catalogue)[1] == ("Café; terrace", ["1901"], {"number": "102", "tags": "Boats"})


@pytest.mark.parametrize(
    ("table", "options", "error", "message"),
    [
        ("front,back,tags\n101,102,x\n102,101,y", {}, InvalidInputError, "'front', 'back'.*id_col"),
        ("id,tags,keywords\n101,a,b", {}, InvalidInputError, "'tags', 'keywords'.*tags_column"),
        ("id,tags\n101,a", {"id_column": "file"}, InvalidInputError, "no column 'file'.*id, tags"),
        ("101.jpg,boat\n102.tif,mill", {}, InvalidInputError, "header"),
        ("id,tags\n101,a,b\n102,c", {}, InvalidInputError, "Row 2 has more cells"),
        ('id,tags\n101,"a\n102,b', {}, DamagedFileError, "Row 2"),
        ("", {}, InvalidInputError, "empty"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), {}, UnsupportedFormatError, "xlsx"),
        (b"\xff\xd8\xff\xe0" + bytes(99), {}, UnsupportedFormatError, "image"),
        (workbook(ROWS)[:900], {}, DamagedFileError, "xlsx"),
        ('// May\n{"id": "a", "tags": []}', {}, InvalidInputError, "Line 1 is not valid JSON"),
        ("id,tag,source\na,b,machine\na,c,no", {}, InvalidInputError, "Row 3 has the source 'no'"),
        ("id,tag,model,confidence\na,b,c,n/a", {}, InvalidInputError, "Row 2 .* confidence"),
        ('{"id": "a"}\n{"id": ', {}, InvalidInputError, "Line 2"),
        ('{"id": "a", "tags": [{"tag": "b", "source": "c"}]}', {}, InvalidInputError, "source"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_doubtful_catalogue_gets_a_message(table, options, error, message):
    with pytest.raises(error, match=message):
        read(table, **options)


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("2019/a.jpg", ["2019/a.jpg"]),
        ("D:\\Scans\\2019\\A.JPG", ["2019/a.jpg"]),
        ("./2020/a", ["2020/a.jpg", "2020/a.tif"]),
        ("a.tif", ["2020/a.tif"]),
        ("a.jpg", ["2019/a.jpg", "2020/a.jpg"]),
        ("2021/a.jpg", []),
        ("66.73", ["66.73.jpg"]),
        ("66.74", []),
        ("7.0", ["7.png"]),
        ("caf\u00e9.tif", ["cafe\u0301.jpg"]),
    ],
)
def test_references_by_path_name_or_stem(reference, expected):
    ids = ["2019/a.jpg", "2020/a.jpg", "2020/a.tif", "66.73.jpg", "7.png", "cafe\u0301.jpg"]
    assert [name.text for name in NameIndex(ids).closest(reference)] == expected


WORDS = st.text("ab '\"=+-@,;|<&é猫\\", min_size=1, max_size=6).filter(lambda w: w == w.strip())
TAGS = st.builds(TagRecord, WORDS) | st.builds(
    TagRecord, WORDS, st.just("machine"), st.floats(0, 1), WORDS, WORDS, WORDS
)
RECORDS = st.builds(
    Record,
    WORDS,
    st.lists(TAGS, max_size=3).map(tuple),
    st.lists(WORDS, max_size=2).map(tuple),
    st.none() | WORDS,
    st.dictionaries(WORDS, st.text(max_size=5) | st.integers() | st.lists(WORDS), max_size=2),
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(RECORDS, min_size=1, max_size=3, unique_by=lambda record: record.id))
def test_exports_read_back_whole_and_run_no_formula(records):
    exported = b"".join(write_csv(records))
    assert list(read(exported).records) == records
    assert list(read(b"".join(write_jsonl(records))).records) == records
    for row in csv.reader(io.StringIO(exported.decode("utf-8-sig"))):
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in row)


def test_documents_travel_in_json_lines():
    document = DocumentRecord("essay", "Tigers", "One\u2028two\nthree", (TagRecord("cat"),))
    exported = b"".join(write_jsonl([document]))
    assert len(exported.decode().splitlines()) == 1
    assert read(exported).documents == (document,)


@pytest.mark.parametrize("save", [workbook, lambda rows: text(rows, ";", "cp1252")])
@pytest.mark.parametrize("options", [{}, {"id_column": "id", "tags_column": "tag"}])
def test_an_export_saved_again_by_a_spreadsheet_keeps_its_sources(save, options):
    rows = [
        ["ID", "Tag", "Source", "Confidence"],
        ["a", "tiger", "machine", "0,9"],
        ["b", "dog", "rejected", ""],
        ["a", "zoo", "", ""],
    ]
    assert read(save(rows), **options).records == (
        Record("a", (TagRecord("tiger", "machine", 0.9), TagRecord("zoo"))),
        Record("b", rejected=("dog",)),
    )


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text().map("id,{}".format), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_a_code_page(content, encoding):
    assert decode_text(content.encode(encoding)) == content


def test_an_export_without_its_source_column_still_tells_machine_tags():
    [record] = read("id,tag,confidence,model\na,zoo,1,\na,tiger,0.9,siglip@1\n").records
    assert [tag.source for tag in record.tags] == ["human", "machine"]


VOCABULARY = [
    ["Tag", "Synonyms", "Parent", "Synset", "Description", "URI", "Blocked"],
    ["tiger", "big cat|Panthera", "animal", "tiger.n.02", "striped, large", "urn:x:1", "no"],
    ["café", "", "", "", "", "", ""],
    ["nude", "", "", "", "", "", "TRUE"],
    ["", "", "", "", "", "", "gun|knife"],
]


@pytest.mark.parametrize(
    "data",
    [text(VOCABULARY), text([["Our words"], *VOCABULARY], ";", "cp1252"), workbook(VOCABULARY)],
    ids=["clean", "european", "xlsx"],
)
def test_vocabulary(data):
    tiger = Term(
        "tiger", "tiger.n.02", ("big cat", "Panthera"), "animal", "striped, large", "urn:x:1"
    )
    assert read_vocabulary(data) == ([tiger, Term("café")], ["nude", "gun", "knife"])


@pytest.mark.parametrize(
    "data",
    [
        b"cat\r\n\r\npolar bear\nparent\nCat",
        b"cat, polar bear, parent",
        b"tag\ncat\npolar bear\nparent",
    ],
)
def test_a_bare_list_is_a_vocabulary(data):
    assert read_vocabulary(data) == ([Term("cat"), Term("polar bear"), Term("parent")], [])


@pytest.mark.parametrize("data", [b"", b"tag,uri\n", b"word,link\ncat,urn:1\n"])
def test_an_unclear_vocabulary_is_refused(data):
    with pytest.raises(InvalidInputError):
        read_vocabulary(data)
