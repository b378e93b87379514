"""Fixtures that every test may use."""

import os

import pytest

from databases import DATABASES, installation
from service import running
from support import ROOT


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    """A developer's own installation must never be read or written by a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ:
            if name.startswith("TAGBRIDGE_") and not name.startswith("TAGBRIDGE_TEST_"):
                patch.delenv(name)
        patch.setenv("TAGBRIDGE_CACHE_DIR", str(ROOT / ".pytest_cache" / "runtime"))
        yield


@pytest.fixture(params=DATABASES)
def settings(request, tmp_path):
    """A new, empty installation whose default tagger is the quick `sc-ct`, on each database."""
    with installation(request.param, tmp_path / "data") as settings:
        yield settings


@pytest.fixture
def sqlite_settings(tmp_path):
    """The same on SQLite alone, for slow tests in which the database plays no part."""
    with installation("sqlite", tmp_path / "data") as settings:
        yield settings


@pytest.fixture
def client(settings):
    with running(settings) as client:
        yield client
