"""Fixtures that every test may use."""

import os

import pytest

from archives import Archive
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


@pytest.fixture(scope="session", autouse=True)
def little_spare_space():
    """Hundreds of installations would otherwise set gigabytes aside."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tagbridge.db.spare.SPARE_BYTES", 1 << 16)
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


@pytest.fixture
def living(client, tmp_path):
    """An archive whose folder and catalogues change."""
    return Archive(client, tmp_path / "scans")


@pytest.fixture
def gpu(monkeypatch):
    """Makes ONNX Runtime's CPU provider the device `cuda`. Lists the size of each batch."""
    from tagbridge_models.embedding.gpu import tower

    sizes, run = [], tower.GpuTower._run
    monkeypatch.setattr(tower, "PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr(
        tower.GpuTower, "_run", lambda self, batch: (sizes.append(len(batch)), run(self, batch))[1]
    )
    return sizes
