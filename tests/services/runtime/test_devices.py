"""The service on a GPU, for which ONNX Runtime's CPU provider stands in."""

import io
import sys
import threading
import zipfile

import pytest
from sqlalchemy import delete

from checkpoints import tiny_checkpoint
from service import C, changed, eventually, finished, picture, running, upload
from tagbridge.db import tables

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "darwin", reason="no extra `gpu` on macOS"),
]
PICTURES = 34


@pytest.fixture
def tiny(sqlite_settings, tmp_path):
    return changed(
        sqlite_settings,
        tagger="siglip",
        embedding_model=str(tiny_checkpoint(tmp_path / "model")),
        embedding_precision="float32",
        cache_dir=tmp_path / "cache",
        threads=1,
    )


def devices(client):
    return {item["name"]: item["device"] for item in client.get("/v1/models").json()["items"]}


def with_a_busy_gpu(client, start):
    """Finish a job during which the GPU is busy until a full batch waits for it."""
    batcher = client.app.state.context.models.embedder.get(None)._image_tower()._batcher
    go_on = threading.Event()
    batcher._thread.submit(go_on.wait)
    try:
        job = start().json()
        eventually(lambda: len(batcher._waiting) >= 32, "a full batch")
    finally:
        go_on.set()
    return finished(client, job)


def test_jobs_fill_batches_from_one_core_and_both_devices_share_an_index(tiny, gpu):
    with running(tiny, device="cpu") as client:
        upload(client, picture(3, format="PNG"), "from-cpu")
        assert set(devices(client).values()) == {"cpu"}

    with zipfile.ZipFile(archive := io.BytesIO(), "w") as pictures:
        for seed in range(PICTURES):
            pictures.writestr(f"{seed}.bmp", picture(seed, format="BMP"))
    with running(tiny, device="cuda", embedding_precision="auto") as client:
        eventually(lambda: client.get("/readyz").is_success)
        assert (devices(client)["siglip"], devices(client)["sc-ct"]) == ("cuda", "cpu")
        gpu.clear()
        files = {"file": ("pictures.zip", archive.getvalue())}
        job = with_a_busy_gpu(client, lambda: client.post(f"{C}/imports", files=files))
        assert job["result"]["images"]["added"] == sum(gpu) == PICTURES and gpu[0] == 32

        for example, twin in (("from-cpu", "3.bmp"), ("3.bmp", "from-cpu")):
            query = {"like": example, "ranker": "visual", "cutoff": "off"}
            reply = client.get(f"{C}/search", params=query).json()
            assert (reply["results"][0]["id"], reply["warnings"]) == (twin, [])

        with client.app.state.context.database.write() as connection:
            connection.execute(delete(tables.cells))
        gpu.clear()
        job = with_a_busy_gpu(client, lambda: client.post(f"{C}/retag"))
        assert job["done"] == PICTURES + 1 and gpu[0] == 32


def test_cuda_without_a_gpu_is_named_as_the_cause(tiny):
    with running(tiny, device="cuda") as client:
        reply = client.post("/v1/annotate", content=picture())
        assert reply.status_code == 503
        assert reply.json()["detail"].startswith("TAGBRIDGE_DEVICE is cuda, but no GPU can be used")
        assert "TAGBRIDGE_EMBEDDING_MODEL" not in reply.text
        assert client.get("/readyz").status_code == 503
        assert devices(client)["siglip"] is None
