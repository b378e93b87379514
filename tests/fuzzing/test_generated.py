"""Seeded runs of the fuzzer's targets, and the inputs on which it once failed."""

import io
import random

import pytest

from fuzzing import mutations, parsers, routes, samples
from fuzzing.targets import TARGETS
from photos import bag, packet
from tagbridge.errors import DamagedFileError, TooLargeError
from tagbridge.formats import archives, vocabulary
from tagbridge.formats.metadata import xmp

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow warns of damaged EXIF.

SHEET = samples.workbook_parts()[0]


def generated(target, count):
    chance, valid = random.Random(0), target.samples()
    return [mutations.mutated(chance.choice(valid), chance, valid) for _ in range(count)]


@pytest.mark.parametrize("name", [name for name, target in TARGETS.items() if target.parse])
def test_a_parser_reads_or_refuses(name):
    target = TARGETS[name]
    assert all(map(target.accepts, target.samples()))
    assert sum(map(target.accepts, generated(target, 150)))


@pytest.mark.slow
def test_the_service_accepts_or_refuses(client):
    routes.filled(client)
    for name, target in TARGETS.items():
        assert target.send(client, target.samples()[0]), name
        for data in generated(target, 6):
            target.send(client, data)


def test_a_zip_shorter_than_its_closing_record_is_damaged():
    short = io.BytesIO(b"12345678PK\x05\x061234")
    with pytest.raises(DamagedFileError), archives.open_archive(short, archives.ArchiveLimits()):
        pass


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"file" + b"\t" * 20_000 + b"tags\na.jpg\tcat", "16,384"),
        (b"file" + b",tags" * 1_001 + b"\na.jpg,cat", "1,000 columns of tags"),
        (b"file,tags" + b",x" * 10_000 + b"\n" + b"a.jpg,cat\n" * 10_000, "nearly all of them"),
        (samples.workbook(SHEET.replace(b'<row r="2">', b'<row r="99999999999">')), "nearly all"),
    ],
    ids=["columns", "tag columns", "short rows", "a distant row"],
)
def test_a_small_file_cannot_make_a_huge_table(table, cause):
    with pytest.raises(TooLargeError, match=cause):
        parsers.catalogue(table)


def test_a_long_run_of_spaces_is_passed_over_once():
    """Going back over it for each space takes many seconds."""
    assert vocabulary.kind_of(b"[" + b" " * 99_000 + b"]") == "json"


def test_a_very_deep_hierarchy_is_read_and_written_again():
    lists = bag("digiKam:TagsList", "a/" * 50_000 + "mat") + "<acdsee:categories/>"
    written = xmp.write_sidecar(samples.RECORD, lambda _: None, packet(lists))
    assert "a|" * 50_000 + "mat" in xmp.read_packet(written).paths
