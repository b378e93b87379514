"""Ctrl-C must not wait for the embedding model's download."""

import threading

import pytest

from service import changed, eventually
from tagbridge.services.background.startup import Background
from tagbridge.services.background.tasks import tasks
from tagbridge.services.library import collections
from tagbridge.services.runtime import jobs
from tagbridge.services.runtime.context import build_context
from tagbridge.services.transfer import importing
from tagbridge_models.errors import ModelUnavailableError


@pytest.fixture
def downloading(sqlite_settings, tmp_path):
    """A context whose download lasts for the test, and an import that needs the model."""
    over = threading.Event()

    class Stalled:
        @staticmethod
        def open(*_, progress, **__):
            progress(0, 1)
            over.wait(60)
            raise ModelUnavailableError("The download ended.")

    context = build_context(changed(sqlite_settings, tagger="siglip"), embedder=Stalled)
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "a.jpg").touch()
    default = collections.get(context, "default")
    yield context, importing.enqueue_path(context, default, tmp_path / "scans")
    context.database.close()
    over.set()


def test_a_server_stops_while_its_import_waits_for_the_download(downloading):
    context, job_id = downloading
    context.runner.start(tasks(context))
    eventually(lambda: context.models.embedder.state.stage == "downloading")
    Background(context).stop()
    assert context.models.embedder.state.stage == "downloading"
    assert jobs.get(context, job_id).status == "running"


def test_a_command_stops_while_its_import_downloads(downloading):
    context, job_id = downloading

    def interrupt(_):
        if context.models.embedder.state.stage == "downloading":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.run_here(context, tasks(context), job_id, interrupt)
    assert context.models.embedder.state.stage == "downloading"
    assert jobs.get(context, job_id).status == "cancelled"
