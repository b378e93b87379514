"""Which columns and sheets of a catalogue are read, and how their cells become values."""

import csv
import io
import itertools
import random
from datetime import datetime

import openpyxl
import pytest

from support import dataset
from tagbridge.errors import InvalidInputError
from tagbridge.formats.catalogue import read_catalogue
from tagbridge.formats.names import Name, NameIndex
from tagbridge.formats.tables import read_rows, split_lists
from tagbridge.formats.vocabulary.table import read_table


def read(data, images=(), **options):
    data = data.encode() if isinstance(data, str) else data
    return read_catalogue(data, NameIndex(images), **options)


def tags(catalogue):
    return {record.id: [tag.tag for tag in record.tags] for record in catalogue.records}


def uris(catalogue):
    return {tag.tag: tag.uri for record in catalogue.records for tag in record.tags}


def items(catalogue):
    return [item for item, _ in catalogue.problems]


def workbook(hidden=(), **sheets):
    """A cell given as a pair is a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row, cells in enumerate(rows, 1):
            for column, cell in enumerate(cells, 1):
                value, number_format = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(row, column, value).number_format = number_format
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("other", ["accession_number", "Inv. Nr.", "signatur", "Image"])
def test_a_database_id_beside_another_identifier_is_not_guessed(other):
    table = f"id,{other},tags\n1035,A00001,cat\n1036,A00002,dog\n"
    with pytest.raises(InvalidInputError, match=f"'id', '{other}'.*id_column"):
        read(table)
    assert tags(read(table, id_column=other)) == {"A00001": ["cat"], "A00002": ["dog"]}
    assert read(table, ["A00001.jpg"]).id_column == other


@pytest.mark.parametrize(
    ("table", "column", "others"),
    [
        ("file,tags\na.jpg,cat", "file", ()),
        ("file,tags\na,cat", "file", ()),
        ("id,accession_number,file\n1,A1,a.jpg", "file", ()),
        ("id,Title,Year,tags\n1,Mill,1890,cat\n2,Barn,1891,dog", "id", ()),
        ("Object Number,Object ID\n66.73,1\n66.74,2", "Object ID", ("Object Number",)),
    ],
)
def test_a_catalogue_may_come_before_its_pictures(table, column, others):
    catalogue = read(table)
    assert (catalogue.id_column, catalogue.other_id_columns) == (column, others)


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (123, "00000", "00123"),
        (1234567, "00000", "1234567"),
        (1975.1, "0.00", "1975.10"),
        (1975, "0.0##", "1975.0"),
        (7.5, "000.00", "007.50"),
        (-3, "00;[Red]-00", "-03"),
        (42, '"INV-"0000', "INV-0042"),
        (42, '"Box "0', "Box 42"),
        (1975012, "0000\\.000", "1975.012"),
        (12345, "000-000", "012-345"),
        (0.25, "0%", "25%"),
        (48.85837, "0.00", "48.85837"),
        (1200, '"$"#,##0.00_);\\("$"#,##0.00\\)', "1200.00"),
        (12, '0" cm"', "12"),
        (1500, "0.00E+00", "1500"),
        (2e15, "General", "2000000000000000"),
        (123, "@", "123"),
        (datetime(1901, 5, 1), "mmm-yy", "1901-05"),
        (datetime(1901, 5, 17), "mmm-yy", "1901-05-17"),
        (datetime(1901, 1, 1), "yyyy", "1901"),
        (datetime(1901, 1, 1), "dd.mm.yyyy", "1901-01-01"),
        ("cat_x000D_\ndog", "General", "cat\ndog"),
        ("cat_x000B_dog", "General", "cat\ndog"),
        ("tile_x0010_y0020.jpg", "General", "tile_x0010_y0020.jpg"),
    ],
    ids=str,
)
def test_a_workbook_cell_reads_as_it_is_shown(value, number_format, shown):
    assert read_rows(workbook(Sheet=[[(value, number_format)]]))[0].cells == (shown,)


def test_a_padded_number_finds_its_picture():
    data = workbook(Sheet=[["n", "no", "tags"], [1, (123, "00000"), "cat_x000D_\ndog"]])
    assert tags(read(data, ["00123.jpg"])) == {"00123": ["cat", "dog"]}


@pytest.mark.parametrize(
    ("headings", "option"),
    [
        ("Keywords,Keywords", None),
        ("Keywords,KEYWORDS", "keywords"),
        ("Keywords,Keywords.1", None),
        ("Subject 1,Subject 2", None),
        ("tag1,tag2", None),
        ("dc.subject[1],dc.subject[2]", None),
        ("Motiv_1,Motiv_2", "Motiv"),
        ("Animals,Pets", "Animals, pets"),
        ("Animals,Pets", ["Animals", "Pets"]),
        ('"Cats, wild",Pets', ["Cats, wild", "Pets"]),
    ],
)
def test_several_columns_give_tags(headings, option):
    (record,) = read(f"file,{headings}\na.jpg,cat,dog", tags_column=option).records
    assert ([tag.tag for tag in record.tags], record.metadata) == (["cat", "dog"], {})


def test_one_of_the_numbered_columns_can_be_chosen_and_each_holds_one_name():
    table = 'file,Subject 1,Subject 2\na.jpg,"Smith, Ann",dog'
    assert tags(read(table)) == {"a.jpg": ["Smith, Ann", "dog"]}
    assert read(table).tags_column == "Subject 1, Subject 2"
    assert tags(read(table, tags_column="Subject 2")) == {"a.jpg": ["dog"]}


def test_a_repeated_heading_is_one_key_with_a_list():
    table = "file,Creator,Medium,creator\na.jpg,Ann,ink|chalk,Bob\nb.jpg,,oil,Cy"
    assert [record.metadata for record in read(table).records] == [
        {"Creator": ["Ann", "Bob"], "Medium": "ink|chalk"},
        {"Creator": "Cy", "Medium": "oil"},
    ]


@pytest.mark.parametrize(
    ("cell", "entries"),
    [
        ('"Smith, Ann", boat', ("Smith, Ann", "boat")),
        ("boat, “Smith, Ann”", ("boat", "Smith, Ann")),
        ('"a; b", "c|d", e', ("a; b", "c|d", "e")),
        ('"the ""Old"" Mill"; boat', ('the "Old" Mill', "boat")),
        ('"Old" Mill, 12" disc', ('"Old" Mill', '12" disc')),
        ('["Smith, Ann", "boat"]', ("Smith, Ann", "boat")),
    ],
)
@pytest.mark.parametrize("neighbour", ["", "x|y"])
def test_quotes_keep_an_entry_whole(cell, entries, neighbour):
    if neighbour and cell.startswith('"Old"'):
        entries = (cell,)
    assert split_lists([cell, neighbour])[0] == entries


def test_a_very_long_cell_is_read():
    long = "word " * 28_000 + "end"
    catalogue = read(f'file,tags,Notes\na.jpg,cat,"{long}"\nb.jpg,dog,short')
    assert [record.metadata["Notes"] for record in catalogue.records] == [long, "short"]


def test_every_sheet_is_read_or_named():
    data = workbook(
        Artists=[["id", "name", "born"], *([n, f"Artist {n}", 1800 + n] for n in range(9))],
        Oils=[["file", "tags"], ["a.jpg", "cat"]],
        Prints=[["Keywords", "Filename"], ["dog", "b.jpg"], ["fox", None]],
        Notes=[["Ask about the loans"]],
        Old=[["file", "tags"], ["a.jpg", "wrong"]],
        Empty=[],
        hidden=["Old"],
    )
    catalogue = read(data, ["a.jpg", "b.jpg"])
    assert tags(catalogue) == {"a.jpg": ["cat"], "b.jpg": ["dog"]}
    assert set(items(catalogue)) == {
        "sheet Artists",
        "sheet Prints, row 3",
        "sheet Notes",
        "sheet Old",
    }


def test_a_vocabulary_names_its_unread_sheets_and_rows():
    found = read_table(workbook(Terms=[["Ours"], ["tag", "uri"], ["cat", "u:1"]], More=[["dog"]]))
    assert [term.tag for term in found.terms] == ["cat"]
    assert all(named in " ".join(found.warnings) for named in ("row 1", "'More'"))


def test_unused_rows_and_cells_are_named():
    catalogue = read("Our paintings\nfile,tags\na.jpg,#N/A\n,cat\nfile,tags\n,dog\nb.jpg,fox")
    assert tags(catalogue) == {"a.jpg": [], "b.jpg": ["fox"]}
    assert sorted(items(catalogue)) == ["row 1", "row 3, column tags", "row 4", "row 5", "row 6"]
    assert not catalogue.is_export


def test_rows_of_units_and_totals_are_not_pictures():
    table = "Title,id,Width\n,-,cm\n\x1b[32mMill\x1b[0m,101,2\nBarn,102,3\n"
    assert (list(tags(read(table))), items(read(table))) == (["101", "102"], ["row 2"])
    assert read(table).records[0].metadata["Title"] == "Mill"
    table = "Title,id\nMill,101\nBarn,102\nTotal,"
    assert items(read(table + "203")) == ["row 4"]
    assert list(tags(read(table + "103"))) == ["101", "102", "103"]


def test_a_json_array_is_told_from_json_lines():
    with pytest.raises(InvalidInputError, match="JSON array"):
        read('[\n {"id": "a.jpg"}\n]')


def test_a_formula_without_a_saved_result_is_named():
    catalogue = read(workbook(Sheet=[["file", "tags"], ["a.jpg", "=LOWER(C2)"]]))
    assert (tags(catalogue), items(catalogue)) == ({"a.jpg": []}, ["cell B2"])


def test_tags_get_the_uris_beside_them():
    catalogue = read(
        "file,Tags,Tags AAT URL,Tags Wikidata URL,Artist URL\n"
        "a.jpg,Lear|Kings|Dogs, |aat:2|,wd:1|wd:2|,x:1\n"
        "b.jpg,Men|Women,aat:9,,x:2\n"
    )
    assert uris(catalogue) == {
        "Lear": "wd:1",
        "Kings": "aat:2",
        "Dogs": None,
        "Men": None,
        "Women": None,
    }
    assert catalogue.records[0].metadata["Tags AAT URL"] == "|aat:2|"
    assert items(catalogue) == ["row 3, column Tags AAT URL"]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("file,Subject 1,Subject 1 URI,Subject 2,Subject 2 URI\na,x,u:1,y,u:2", ["u:1", "u:2"]),
        ("file,Subject,Subject URI,Subject,Subject URI\na,x,u:1,y,u:2", ["u:1", "u:2"]),
        ("file,tag,uri\na.jpg,x,u:1\nb.jpg,x,u:1\nb.jpg,y,u:2", ["u:1", "u:2"]),
        ("file,tag,uri\na.jpg,x,page:a\nb.jpg,x,page:b", [None]),
        ("file,tags,url\na.jpg,x,page:a", [None]),
    ],
)
def test_only_a_column_about_the_tags_gives_uris(table, expected):
    assert list(uris(read(table)).values()) == expected


def test_the_mets_tags_have_their_uris():
    catalogue = read((dataset("met") / "catalogue.csv").read_bytes())
    found = uris(catalogue)
    assert found["Dogs"] == "http://vocab.getty.edu/page/aat/300265714"
    assert found["King Lear"] == "https://www.wikidata.org/wiki/Q181598"
    assert catalogue.problems == []


@pytest.mark.parametrize("path", ["book{}/{}.jpg", "book{}/master/{}.jpg"])
def test_joining_compares_each_row_with_a_few_names(path, monkeypatch):
    """Counts comparisons instead of seconds. The catalogue covers half of the folders."""
    files = [(path.format(book, page), page) for book in range(300) for page in range(1, 11)]
    buffer = io.StringIO()
    csv.writer(buffer).writerows([("file", "page", "side"), *((f, p, p) for f, p in files[:1500])])
    calls, closeness = itertools.count(), Name.closeness
    monkeypatch.setattr(Name, "closeness", lambda a, b: (next(calls), closeness(a, b))[1])
    assert read(buffer.getvalue(), [file for file, _ in files]).id_column == "file"
    assert next(calls) < 2 * len(files)


def test_the_index_agrees_with_comparing_every_name():
    rng = random.Random(0)

    def path():
        return "/".join(
            [*rng.choices("abc", k=rng.randrange(5)), rng.choice(["1.jpg", "1.tif", "1"])]
        )

    for size in (3, 10, 30, 100):
        ids = sorted({path() for _ in range(size)})
        index = NameIndex(ids)
        for reference in (path() for _ in range(100)):
            scores = {id: Name.parse(reference).closeness(Name.parse(id)) for id in ids}
            best = max(filter(None, scores.values()), default=())
            found = sorted(name.text for name in index.closest(reference))
            assert found == [id for id in ids if scores[id] == best]
