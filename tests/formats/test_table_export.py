"""The `table` export, and what is named when an export is read back."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagbridge.formats.catalogue import read_catalogue
from tagbridge.formats.exports import write_csv, write_jsonl, write_table
from tagbridge.formats.names import NameIndex
from tagbridge.formats.records import Record, TagRecord

TIGER = TagRecord("tiger", "machine", 0.81, "tiger.n.02", None, "siglip@1")
GRASS = TagRecord("grass", "machine", 0.6, None, None, "siglip@1")
RECORD = Record(
    "zoo/1.jpg",
    (TagRecord("Smith, Ann"), TagRecord("zoo"), TIGER, GRASS),
    ("lion",),
    "animals",
    {"Title": "=1+1", "year": 1890, "Creator": ["Ann", "Bob"], "id": "A7"},
)


def read(data):
    return read_catalogue(data, NameIndex([]))


def rows_of(records, keys):
    text = b"".join(write_table(records, keys)).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline="")))


def saved(rows):
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, rows[0], delimiter=";")
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue().encode("cp1252")


def test_the_cells_are_plain_text():
    (row,) = rows_of([RECORD], RECORD.metadata)
    del row["tagbridge_details"]
    assert row == {
        "id": "zoo/1.jpg",
        "tags": '"Smith, Ann"|zoo',
        "machine_tags": "tiger|grass",
        "rejected_tags": "lion",
        "category": "animals",
        "Title": "'=1+1",
        "year": "1890",
        "Creator": "Ann|Bob",
        "metadata.id": "A7",
    }


def test_edits_in_a_spreadsheet_win():
    (row,) = rows_of([RECORD], RECORD.metadata)
    row |= {"tags": "zoo; tiger", "machine_tags": "grass", "Creator": "Ann|Cy", "Title": ""}
    row |= {"Room": "Café"}
    del row["metadata.id"]
    (record,) = read(saved([row])).records
    assert record.tags == (TagRecord("zoo"), TagRecord("tiger"), GRASS)
    assert record.metadata == {"year": 1890, "Creator": ["Ann", "Cy"], "Room": "Café"}


def test_headings_may_change_case():
    (row,) = rows_of([RECORD], ["year", "Creator"])
    assert read(saved([{name.upper(): cell for name, cell in row.items()}])).records == (RECORD,)


@pytest.mark.parametrize(
    "removed",
    [["tagbridge_details"], ["rejected_tags"], ["tagbridge_details", "rejected_tags", "tags"]],
)
def test_machine_tags_never_turn_human_when_columns_are_removed(removed):
    (row,) = rows_of([RECORD], [])
    (record,) = read(saved([{k: v for k, v in row.items() if k not in removed}])).records
    assert not {"tiger", "grass"} & {tag.tag for tag in record.tags if tag.source == "human"}


WORDS = st.text("ab '\"=+-@,;|[“”猫\\", min_size=1, max_size=6).filter(lambda w: w == w.strip())
TEXT = st.text("aA '\"=-,;|%\t\r\n\x0b\x01\xa0é", max_size=5)
KEYS = TEXT | st.sampled_from(["id", "ID", "Tags", "category", "metadata.id", "column 6", "a (2)"])
VALUES = st.recursive(
    TEXT | st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.just("#N/A"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def records(draw):
    human = [TagRecord(word) for word in draw(st.lists(WORDS, max_size=2))]
    machine = [
        TagRecord(word, "machine", draw(st.floats(0, 1)), None, "urn:1", "siglip@1")
        for word in draw(st.lists(WORDS, max_size=2, unique=True))
    ]
    return Record(
        draw(WORDS) + draw(st.sampled_from(["", " "])),
        (*human, *machine),
        tuple(draw(st.lists(WORDS, max_size=2))),
        draw(st.none() | TEXT),
        draw(st.dictionaries(KEYS, VALUES, max_size=4)),
    )


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(records(), max_size=3, unique_by=lambda record: record.id), st.integers(0, 12))
def test_a_table_reads_back_whole_and_runs_no_formula(written, columns):
    keys = sorted({key for record in written for key in record.metadata})[:columns]
    data = b"".join(write_table(written, keys))
    catalogue = read(data)
    assert (list(catalogue.records), catalogue.problems) == (written, [])
    for row in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")):
        assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in row)


@pytest.mark.parametrize("write", [write_csv, write_jsonl, lambda found: write_table(found, [])])
def test_exports_are_known_as_such(write):
    assert read(b"".join(write([RECORD]))).is_export


@pytest.mark.parametrize(
    ("data", "named", "is_export"),
    [
        (b"id,tag,source,Room\na,cat,machine,7\n,dog,human,", ["column Room", "row 3"], True),
        (b"id,machine_tags,rejected_tags\na,cat,\n,dog,\na,fox,", ["row 3", "row 4"], True),
        (b'{"id": "a", "title": "Mill"}\n{"tags": ["dog"]}', ["line 2", "key title"], False),
    ],
)
def test_what_is_not_read_is_named(data, named, is_export):
    catalogue = read(data)
    assert [record.id for record in catalogue.records] == ["a"]
    assert ([item for item, _ in catalogue.problems], catalogue.is_export) == (named, is_export)
