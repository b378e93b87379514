"""The folder and the bucket keep the same promises."""

import io
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from service import changed
from tagbridge.errors import StorageUnavailableError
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


class _WithoutBulkDelete(BaseHTTPRequestHandler):
    """Takes the empty file of the check at the start, and deletes only by DELETE."""

    def reply(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.methods.append(self.command)
        self.send_response({"PUT": 200, "DELETE": 204, "POST": 400}[self.command])
        self.send_header("ETag", '"empty"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_PUT = do_POST = do_DELETE = reply


def test_a_store_without_bulk_delete_names_the_setting_that_works(sqlite_settings, monkeypatch):
    settings = changed(sqlite_settings, storage_url="s3://pictures")
    with ThreadingHTTPServer(("127.0.0.1", 0), _WithoutBulkDelete) as store:
        store.methods = []
        threading.Thread(target=store.serve_forever, args=[0.05], daemon=True).start()
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{store.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        with pytest.raises(StorageUnavailableError, match="AWS_DISABLE_BULK_DELETE=true"):
            open_storage(settings)
        monkeypatch.setenv("AWS_DISABLE_BULK_DELETE", "true")
        open_storage(settings)
        store.shutdown()
    assert store.methods == ["PUT", "POST", "PUT", "DELETE"]
