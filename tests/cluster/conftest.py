"""A new, empty cluster: a database, a prefix in the bucket, and a Redis of its own."""

import os
import uuid

import pytest

from databases import installation
from servers import Redis
from service import changed
from support import require
from tagbridge.storage import open_storage


@pytest.fixture
def on_postgresql(tmp_path):
    with installation("postgresql", tmp_path / "cluster") as settings:
        yield settings


@pytest.fixture
def bucket(sqlite_settings):
    """The URL of a prefix that is emptied afterwards."""
    root = os.environ.get("TAGBRIDGE_TEST_STORAGE_URL")
    require(root, "needs an S3 bucket in TAGBRIDGE_TEST_STORAGE_URL")
    url = f"{root.rstrip('/')}/{uuid.uuid4().hex}"
    storage = open_storage(changed(sqlite_settings, storage_url=url))
    yield url
    storage.delete_all("collections/")


@pytest.fixture
def shared(on_postgresql, bucket):
    """PostgreSQL and S3, with jobs run by the server itself."""
    return changed(on_postgresql, storage_url=bucket)


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path)
    server.start()
    yield server
    server.kill()


@pytest.fixture
def cluster(shared, redis):
    return changed(shared, broker_url=redis.url, threads=1)
