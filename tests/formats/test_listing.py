import io
import os
import struct
import zipfile

import pytest

from tagbridge.errors import DamagedFileError, InvalidInputError, TooLargeError
from tagbridge.formats.archives import ArchiveLimits, list_archive, open_archive, write_archive
from tagbridge.formats.folders import list_folder

JPEG = b"\xff\xd8\xff\xe0"
FILES = {
    "a.jpg": JPEG,
    "a.xmp": b"",
    "a.jpg.XMP": b"",
    "broken.png": b"",
    "sub/no extension": JPEG,
    "sub/été #1?%.dat": JPEG,
    "sub/raw.xmp": b"",
    "sub/lone.xmp": b"",
    "sub/raw.NEF": b"II*\0",
    "notes.txt": b"text",
    "list.csv": b"",
    "._a.jpg": JPEG,
    "__MACOSX/a.jpg": JPEG,
    "sub/@eaDir/a.jpg/thumb.jpg": JPEG,
    ".hidden/a.jpg": JPEG,
    "a.jpg_original": JPEG,
    "Thumbs.db": b"",
}


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def zipped(files):
    return io.BytesIO(b"".join(write_archive(files.items())))


def ids(listing):
    return [picture.file.id for picture in listing.pictures]


def check(listing):
    assert ids(listing) == [
        "a.jpg",
        "broken.png",
        "sub/no extension",
        "sub/raw.NEF",
        "sub/été #1?%.dat",
    ]
    assert [file.id for file in listing.pictures[0].sidecars] == ["a.jpg.XMP", "a.xmp"]
    assert [file.id for file in listing.lone_sidecars] == ["sub/lone.xmp"]
    assert [file.id for file in listing.catalogues] == ["list.csv"]
    assert (listing.ignored, listing.problems) == (1, ())
    skipped = [".hidden", "._a.jpg", "Thumbs.db", "__MACOSX", "a.jpg_original", "notes.txt"]
    assert [name for name, _ in listing.skipped] == sorted([*skipped, "sub/@eaDir"])
    assert listing.pictures[0].file.read(max_bytes=4) == JPEG
    with pytest.raises(TooLargeError):
        listing.pictures[0].file.read(max_bytes=3)


def test_a_folder_and_a_zip_list_alike(tmp_path):
    fill(tmp_path, FILES)
    check(list_folder(tmp_path))
    with open_archive(zipped(FILES), ArchiveLimits()) as archive:
        check(list_archive(archive))


def test_links_are_followed_once_and_the_walk_ends(tmp_path):
    fill(tmp_path, {"root/real/a.jpg": JPEG, "root/data/p.jpg": JPEG, "outside/b.jpg": JPEG})
    root = tmp_path / "root"
    (root / "alias").symlink_to(root / "real")
    (root / "real" / "loop").symlink_to(root)
    (root / "more").symlink_to(tmp_path / "outside")
    (root / "gone.jpg").symlink_to(tmp_path / "nowhere")
    (root / "self").symlink_to(root / "self")
    os.mkfifo(root / "pipe.jpg")
    listing = list_folder(root, skip=[root / "data"])
    assert ids(listing) == ["more/b.jpg", "real/a.jpg"]
    assert [name for name, _ in listing.problems] == ["gone.jpg", "self"]
    assert listing.unreadable_folders == ["self"]
    assert [name for name, _ in listing.skipped] == ["alias", "data", "pipe.jpg", "real/loop"]


def test_a_folder_that_cannot_be_listed_is_named(tmp_path, monkeypatch):
    fill(tmp_path, {"a.jpg": JPEG, "locked/b.jpg": JPEG})
    scandir = os.scandir

    def guarded(path):  # File modes do not stop root, who runs CI.
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    listing = list_folder(tmp_path)
    assert (ids(listing), listing.unreadable_folders) == (["a.jpg"], ["locked"])
    assert listing.problems == (("locked", "The folder cannot be read (Permission denied)."),)


def test_a_file_in_a_renamed_folder_keeps_its_version(tmp_path):
    fill(tmp_path, {"old/a.jpg": JPEG})
    before = list_folder(tmp_path).pictures[0].file
    (tmp_path / "old").rename(tmp_path / "new")
    after, path = list_folder(tmp_path).pictures[0].file, tmp_path / "new" / "a.jpg"
    assert (after.version, after.path, after.location) == (before.version, path, bytes(path))


def test_a_jpeg_shares_its_raw_files_sidecar_until_it_has_its_own(tmp_path):
    def sidecars():
        return [[file.id for file in p.sidecars] for p in list_folder(tmp_path).pictures]

    fill(tmp_path, {"a.CR2": b"", "a.jpg": JPEG, "a.xmp": b""})
    assert sidecars() == [["a.xmp"], ["a.xmp"]]
    fill(tmp_path, {"a.jpg.xmp": b""})
    assert sidecars() == [["a.xmp"], ["a.jpg.xmp"]]


def test_odd_bytes_in_a_name_are_escaped(tmp_path):
    fill(tmp_path, {os.fsdecode(b"caf\xe9\n.jpg"): JPEG})
    assert ids(list_folder(tmp_path)) == ["caf%E9%0A.jpg"]


def test_a_missing_folder(tmp_path):
    with pytest.raises(InvalidInputError, match="cannot be read"):
        list_folder(tmp_path / "none")


def test_entry_names_are_only_ids():
    names = ["../up.jpg", "/root.jpg", "./win\\dir\\a.jpg", "macXX.jpg", "dosY.jpg"]
    data = zipped(dict.fromkeys(names, JPEG)).getvalue()
    data = data.replace(b"macXX", "macé".encode()).replace(b"dosY", "dosä".encode("cp437"))
    with open_archive(io.BytesIO(data), ArchiveLimits()) as archive:
        listing = list_archive(archive)
    assert ids(listing) == ["dosä.jpg", "macé.jpg", "root.jpg", "win/dir/a.jpg"]
    assert [name for name, _ in listing.problems] == ["../up.jpg"]


@pytest.mark.parametrize(
    ("limits", "unit"),
    [
        (ArchiveLimits(max_bytes=100), "bytes,"),
        (ArchiveLimits(max_entries=2), "3 entries"),
        (ArchiveLimits(max_unpacked_bytes=29_999), "30,000 bytes once unpacked"),
    ],
)
def test_archive_limits(limits, unit):
    stream = zipped({f"{n}.jpg": bytes(10_000) for n in range(3)})
    with pytest.raises(TooLargeError, match=unit), open_archive(stream, limits):
        pass


def test_a_cut_zip_is_refused_and_a_damaged_entry_fails_alone():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("a.jpg", b"first")
        archive.writestr("b.jpg", b"second")
    data = stream.getvalue()
    with pytest.raises(DamagedFileError), open_archive(io.BytesIO(data[:60]), ArchiveLimits()):
        pass
    with open_archive(io.BytesIO(data.replace(b"first", b"FIRST")), ArchiveLimits()) as archive:
        bad, good = list_archive(archive).pictures
        assert good.file.read(99) == b"second"
        with pytest.raises(DamagedFileError, match="CRC"):
            bad.file.read(99)


def test_a_zip_of_very_many_entries_is_refused_before_its_directory_is_read():
    end_64 = struct.pack("<4sQ20xQQ8x", b"PK\x06\x06", 44, 5_000_000, 10**8) + b"PK\x06\x07"
    end = struct.pack("<4s6xHI4xH", b"PK\x05\x06", 0xFFFF, 0xFFFFFFFF, 7) + b"comment"
    stream = io.BytesIO(b"PK\x03\x04" + end_64 + bytes(16) + end)
    with pytest.raises(TooLargeError, match="5,000,000"), open_archive(stream, ArchiveLimits()):
        pass
