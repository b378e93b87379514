"""Runs the real service for a test, in this process or as its own."""

import io
import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2
import numpy as np
from fastapi.testclient import TestClient
from PIL import Image

from databases import skip_migrating
from quick import is_downloaded, skip_if_quick
from tagbridge.api import create_app
from tagbridge.schemas.job_results import RESULTS

C = "/v1/collections/default"
PATIENCE = 300


def picture(seed=0, size=(96, 64), colour=None, format="JPEG"):
    """A small made-up image: soft blobs, around one colour if that is given."""
    cells = np.random.default_rng(seed).integers(0, 256, (4, 6, 3))
    if colour is not None:
        cells = cells * 0.25 + np.array(colour) * 0.75
    buffer = io.BytesIO()
    Image.fromarray(cells.astype(np.uint8)).resize(size, Image.BICUBIC).save(buffer, format)
    return buffer.getvalue()


def changed(settings, **changes):
    return type(settings)(**{**dict(settings), **changes})


@contextmanager
def running(settings, **changes):
    settings = changed(settings, **changes)
    if settings.tagger == "siglip" and is_downloaded(settings.embedding_model):
        skip_if_quick()
    skip_migrating(settings)
    with TestClient(create_app(settings), "http://localhost") as client:
        yield client


def upload(client, content, id=None, *, collection=C, expect=201, params=None, **fields):
    data = fields if id is None else {"id": id, **fields}
    reply = client.post(
        f"{collection}/images", files={"file": ("upload", content)}, data=data, params=params
    )
    assert reply.status_code == expect, reply.text
    return reply.json()


def eventually(probe, what="the condition"):
    """The probe's first true result."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def finished(client, job, status="succeeded"):
    def probe():
        state = client.get(f"/v1/jobs/{job['id']}").json()
        return state if state["status"] not in ("queued", "running") else None

    state = eventually(probe, "the job")
    assert state["status"] == status, state
    if state["result"] is not None:
        # So that no job of any test has a result other than the schema describes.
        RESULTS[state["kind"]].model_validate_json(
            json.dumps(state["result"]), strict=True, extra="forbid"
        )
    return state


def environment(settings):
    """The variables that give another process these settings."""
    variables = dict(os.environ)
    for name in settings.model_fields_set:
        value = getattr(settings, name)
        value = value.get_secret_value() if hasattr(value, "get_secret_value") else value
        if value is not None:
            text = ",".join(value) if isinstance(value, tuple) else str(value)
            variables[f"TAGBRIDGE_{name.upper()}"] = text
    return variables


def cli(settings, *arguments, expect=0):
    command = [sys.executable, "-m", "tagbridge", *map(str, arguments)]
    result = subprocess.run(command, env=environment(settings), capture_output=True, text=True)
    assert result.returncode == expect, result.stderr
    return result


@contextmanager
def serving(settings, log, *arguments, ready=True):
    """`tagbridge serve` on a free port. Gives a client whose `.process` is the server."""
    command = [sys.executable, "-m", "tagbridge", "serve", "--port", "0", *map(str, arguments)]
    with log.open("w") as stream:
        process = subprocess.Popen(command, env=environment(settings), stderr=stream)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"Serving at (http://[\d.:]+)", log.read_text())

    try:
        url = eventually(address, "the server")[1]
        with httpx2.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client:
            client.process = process
            eventually(
                lambda: client.get("/readyz" if ready else "/healthz").is_success, "readiness"
            )
            yield client
    finally:
        process.terminate()
        process.wait()
