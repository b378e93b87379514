"""The folder and the bucket keep the same promises."""

import io
import os

import pytest

from service import changed
from tagbridge.storage import open_storage


@pytest.fixture(params=["file", "s3"])
def storage(request, sqlite_settings, tmp_path):
    is_folder = request.param == "file"
    url = (tmp_path / "två ord").as_uri() if is_folder else request.getfixturevalue("bucket")
    return open_storage(changed(sqlite_settings, storage_url=url))


@pytest.mark.parametrize("size", [0, 1000, 11_000_000])
def test_a_file_comes_back_whole(storage, size):
    content = os.urandom(size)
    stream = io.BytesIO(content)
    stream.seek(size // 2)
    storage.put("collections/1/stream", stream)
    storage.put("collections/1/bytes", content)
    assert not stream.closed
    for key in ("collections/1/stream", "collections/1/bytes"):
        with storage.open(key) as found:
            assert found.read() == content
            found.seek(size // 2)
            assert found.read() == content[size // 2 :]


def test_listing_and_deleting(storage):
    for key in ("collections/1/a/b", "collections/1/c", "collections/10/a"):
        storage.put(key, b"x")
    assert sorted(storage.keys("collections/1/")) == ["collections/1/a/b", "collections/1/c"]
    for _ in range(2):
        storage.delete("collections/1/c")
    assert not storage.exists("collections/1/c")
    with pytest.raises(FileNotFoundError):
        storage.open("collections/1/c")
    for _ in range(2):
        storage.delete_all("collections/1/")
    assert list(storage.keys("collections/")) == ["collections/10/a"]
    assert storage.exists("collections/10/a")
