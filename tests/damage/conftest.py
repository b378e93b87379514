"""A running service whose stored files a test can damage."""

import hashlib

import pytest

from service import running
from tagbridge.storage.base import image_key


@pytest.fixture
def client(sqlite_settings):
    with running(sqlite_settings) as client:
        yield client


@pytest.fixture
def stored(tmp_path):
    """The path of a picture's stored file in the collection `default`."""

    def path(content, rendition, folder=tmp_path / "data"):
        return folder / "files" / image_key(1, hashlib.sha256(content).hexdigest(), rendition)

    return path
