"""Each parser as a function of bytes. It must return, or refuse with an error for the user."""

import io
import json
from contextlib import suppress

from fuzzing import samples
from tagbridge.errors import TagbridgeError
from tagbridge.fields.dates import read_date
from tagbridge.fields.numbers import read_number
from tagbridge.formats import archives, images, metadata, vocabulary
from tagbridge.formats.catalogue import read_catalogue
from tagbridge.formats.metadata import xmp
from tagbridge.formats.names import NameIndex
from tagbridge.formats.text import fold
from tagbridge.formats.vocabulary import skos

_MAX_PIXELS = 4_000_000


def image(data):
    _check_storable(metadata.read_embedded(data))
    images.decode_cost(data, max_pixels=_MAX_PIXELS)
    decoded = images.decode(data, max_pixels=_MAX_PIXELS)
    assert decoded.pixels.shape[2] == 3 and decoded.pixels.size
    images.encode_thumbnail(decoded.pixels)


def archive(data):
    with archives.open_archive(io.BytesIO(data), archives.ArchiveLimits()) as archive:
        for picture in archives.list_archive(archive).pictures:
            with suppress(TagbridgeError):
                picture.file.read(10**6)


def sidecar(data):
    _check_storable(metadata.combine([xmp.read_packet(data)]))
    written = xmp.write_sidecar(samples.RECORD, lambda _: None, data, picture="1")
    try:
        assert "cat" in map(fold, xmp.read_packet(written).keywords)
    except TagbridgeError as error:
        raise AssertionError("We cannot read the sidecar that we wrote.") from error


def catalogue(data):
    read_catalogue(data, NameIndex(samples.IDS))


def vocabulary_file(data):
    kind = vocabulary.kind_of(data)
    if kind == "table":
        vocabulary.read_table(data)
    elif kind != "json":
        skos.read_skos(data, kind, fold, None, 1_000)


def workbook(parts):
    catalogue(samples.workbook(parts))


def date(data):
    text = data.decode(errors="replace")
    for reading in filter(None, [read_date(text), read_number(text)]):
        for span in (reading.span, *(span for _, span in reading.choices)):
            assert span.start < span.end, span


def _check_storable(embedded):
    text = json.dumps([embedded.tags, embedded.metadata], allow_nan=False, ensure_ascii=False)
    assert b"\\u0000" not in text.encode().replace(b"\\\\", b"")
