"""The first download, from a stand-in for the hub: progress, interruptions and what they leave."""

import json
import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter
from safetensors.numpy import save_file

from checkpoints import random_weights, tiny_checkpoint
from hub import MODEL, WEIGHTS, Hub
from service import eventually, serving
from tagbridge.settings import Settings
from tagbridge_models.embedding.hub import reporting_bar

# The hub's client writes and reports in pieces of this size.
PIECE = 10 << 20

_DOWNLOAD = f"""
import json
from tagbridge_models.embedding.siglip2.checkpoint import locate

steps = []
print(json.dumps([str(locate({MODEL!r}, lambda *step: steps.append(step))), steps]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A tiny model, with an unused tensor that makes its weights more than two pieces long."""
    folder = tiny_checkpoint(tmp_path_factory.mktemp("hub") / "small")
    padding = np.random.default_rng(0).random(PIECE // 2, np.float32)
    save_file({**random_weights(), "padding": padding}, folder / WEIGHTS)
    return folder


def size(folder):
    return sum(file.stat().st_size for file in folder.iterdir())


def download(hub, home):
    """Checks the downloaded bytes, and gives the reported steps."""
    command = [sys.executable, "-c", _DOWNLOAD]
    location, steps = json.loads(subprocess.check_output(command, env=hub.environment(home)))
    for file in hub.folder.iterdir():
        assert (home / location / file.name).read_bytes() == file.read_bytes()
    assert steps == sorted(steps)
    assert steps[-1] == [size(hub.folder)] * 2
    return steps


def test_a_broken_connection_goes_on_by_range(folder, tmp_path):
    with Hub(folder, stops=[PIECE + 1000]) as hub:
        hub.released.set()
        steps = download(hub, tmp_path)
    assert hub.transfers(WEIGHTS) == [0, PIECE]
    assert steps[0] == [0, size(folder)]
    # With its telemetry on, the client also asks for a list of tools to look for.
    assert all(request.path.startswith(f"/{MODEL}/resolve/") for request in hub.requests)


def test_a_server_shows_progress_and_a_stop_leaves_nothing_for_good(folder, tmp_path, monkeypatch):
    home = tmp_path / "home"
    settings = Settings(data_dir=tmp_path, cache_dir=tmp_path / "cache", embedding_model=MODEL)
    small_files = size(folder) - (folder / WEIGHTS).stat().st_size
    with Hub(folder, stops=[1000, PIECE + 1000]) as hub:
        monkeypatch.setattr(os, "environ", hub.environment(home))
        with serving(settings, tmp_path / "log", ready=False) as client:

            def downloads():
                return [model["download"] for model in client.get("/v1/models").json()["items"]]

            eventually(lambda: {"done": small_files + PIECE, "total": size(folder)} in downloads())
            unready = client.get("/readyz")
            assert unready.status_code == 503
            assert f"of {size(folder) // 10**6} MB" in unready.text
        lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
        assert sum("resume" in line["message"] for line in lines) == 1
        assert list(home.rglob("*.incomplete"))
        hub.released.set()
        steps = download(hub, home)
    assert steps[0] == [small_files, size(folder)]
    assert (hub.transfers("tokenizer.json"), hub.transfers(WEIGHTS)) == ([0], [0, 0, 0])
    assert not list(home.rglob("*.incomplete"))


def test_xet_reports_received_bytes_quietly_before_they_reach_the_disk(capsys):
    steps = []
    bar = reporting_bar(lambda *step: steps.append(step), 10, 100, 110)
    options = {"reconstruction_desc": WEIGHTS, "total": 100, "log_level": logging.WARNING}
    with XetDownloadProgressReporter(**options, tqdm_class=bar) as reporter:
        for received, written in ((30, 0), (60, 20), (90, 100)):
            report = SimpleNamespace(
                total_bytes=100,
                total_transfer_bytes_completed=received,
                total_bytes_completed=written,
                total_transfer_bytes_completion_rate=1.0,
                total_bytes_completion_rate=1.0,
            )
            reporter.update_progress(report)
    assert list(dict.fromkeys(steps)) == [(40, 110), (70, 110), (110, 110)]
    assert capsys.readouterr() == ("", "")
