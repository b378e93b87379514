"""Fixtures that every test may use."""

import os

import pytest

from service import running
from support import ROOT
from tagbridge.settings import Settings


@pytest.fixture(scope="session", autouse=True)
def clean_environment():
    """A developer's own installation must never be read or written by a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ:
            if name.startswith("TAGBRIDGE_") and not name.startswith("TAGBRIDGE_TEST_"):
                patch.delenv(name)
        patch.setenv("TAGBRIDGE_CACHE_DIR", str(ROOT / ".pytest_cache" / "runtime"))
        yield


@pytest.fixture
def settings(tmp_path):
    """A new, empty installation whose default tagger is the quick `sc-ct`."""
    return Settings(data_dir=tmp_path / "data", tagger="sc-ct")


@pytest.fixture
def client(settings):
    with running(settings) as client:
        yield client
