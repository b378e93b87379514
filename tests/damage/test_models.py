"""Damaged downloads and vocabulary vectors are made again, and /readyz says what search does."""

import errno
import json
import os
import string
import subprocess
import sys
import threading

import pytest

from checkpoints import tiny_checkpoint
from harm import HARMS, cut, flip
from hub import MODEL, WEIGHTS, Hub
from service import C, changed, eventually, finished, picture, running, upload
from tagbridge.services import checking
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.embedder import EmbedderSource
from tagbridge_models.embedding import Embedder, hub
from tagbridge_models.errors import ModelUnavailableError

# The hub's client reads its settings at import, hence another process. It runs each line it gets.
_SESSION = f"""
import json, pathlib, sys
from tagbridge_models.embedding import Embedder, digests

cache, hashed, has_digest = pathlib.Path("cache"), [], digests._has_digest
digests._has_digest = lambda path, digest: hashed.append(path.name) or has_digest(path, digest)
actions = {{
    "start": lambda: Embedder.open({MODEL!r}, cache).identity,
    "check": lambda: Embedder.verify({MODEL!r}, cache),
    "repair": lambda: Embedder.verify({MODEL!r}, cache, lambda *_: None),
}}
for line in sys.stdin:
    hashed.clear()
    try:
        result = actions[line.strip()]()
    except Exception as error:
        result = str(error)
    print(json.dumps([result, hashed]), flush=True)
"""


@pytest.fixture
def tiny(sqlite_settings, tmp_path):
    folder = tiny_checkpoint(tmp_path / "model")
    options = {"cache_dir": tmp_path / "cache", "embedding_precision": "float32"}
    return changed(sqlite_settings, tagger="siglip", embedding_model=str(folder), **options)


_WORDS = (f"x{a}{b}" for a in string.ascii_lowercase for b in string.ascii_lowercase)


def probed(client):
    """The statuses of /readyz and of a search for a word that was not searched before."""
    return client.get("/readyz").status_code, client.get(f"{C}/search?q={next(_WORDS)}").status_code


def started(client):
    eventually(client.app.state.background.warmed.is_set)
    return client


def test_a_broken_download_is_fetched_again(tmp_path):
    folder = tiny_checkpoint(tmp_path / "model")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with (
        Hub(folder) as served,
        subprocess.Popen(
            [sys.executable, "-c", _SESSION], env=served.environment(tmp_path / "home"), **pipes
        ) as session,
    ):

        def do(action):
            served.requests.clear()
            print(action, file=session.stdin, flush=True)
            result, hashed = json.loads(session.stdout.readline())
            fetched = [r.path.rpartition("/")[2] for r in served.requests if r.method == "GET"]
            return result, fetched, hashed

        assert do("check")[:2] == (None, [])
        identity = do("start")[0]
        assert do("start") == (identity, [], [])
        (snapshot,) = (tmp_path / "home").rglob("a" * 40)
        for original in folder.iterdir():
            for harm in HARMS:
                harm((snapshot / original.name).resolve())
                assert do("start")[:2] == (identity, [original.name]), harm
                assert (snapshot / original.name).read_bytes() == original.read_bytes()

        # Damage that changes neither the size nor the time is found by a check alone.
        do("start")
        weights, graph = snapshot / WEIGHTS, tmp_path / "cache" / f"{identity}-image.graph"
        graph.touch()
        before = weights.stat()
        flip(weights)
        os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
        ((name, _, repaired),), fetched, _ = do("check")
        assert (name, repaired, fetched) == (WEIGHTS, False, [])
        # Without the hub, the file stays.
        damaged, served.folder = weights.read_bytes(), tmp_path
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("hub.MODEL", "test/gone")
            assert "Cannot download" in do("repair")[0][0][1]
        assert weights.read_bytes() == damaged
        served.folder = folder
        assert do("repair")[0][0][2] is True
        assert (do("check")[0], graph.exists()) == ([], False)


@pytest.mark.parametrize(
    ("error", "raised", "said"),
    [
        (ConnectionError("refused"), ModelUnavailableError, "Cannot download"),
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), ModelUnavailableError, "is full"),
        (AttributeError("a bug"), AttributeError, "^a bug$"),
    ],
)
def test_only_a_failed_download_is_called_one(monkeypatch, error, raised, said):
    def fail(*_):
        raise error

    monkeypatch.setattr(hub, "_fetch", fail)
    with pytest.raises(raised, match=said):
        hub.download(MODEL, [WEIGHTS], None, print)


@pytest.mark.slow
def test_readiness_follows_search_through_damage_and_repair(tiny, tmp_path):
    def problems():
        found = checking.check(tiny, repair=False, progress=print).problems
        return [(problem.part, problem.detail) for problem in found]

    with running(tiny) as client:
        upload(started(client), picture(), "a")
        job = client.put(f"{C}/vocabulary", json={"terms": [{"tag": "cat"}, {"tag": "dog"}]})
        finished(client, job.json())
        assert (probed(client), problems()) == ((200, 200), [])

    folder = tmp_path / "model"
    sound = {path: path.read_bytes() for path in folder.iterdir()}
    (vectors,) = tiny.data_dir.rglob("vocabulary-*.npz")
    sound_vectors = vectors.read_bytes()
    cut(vectors)
    cut(folder / "tokenizer.json")
    # With `sc-ct` as the default too, since the collection is still searched with the model.
    with running(tiny, tagger="sc-ct") as client:
        eventually(lambda: "damaged" in started(client).get("/readyz").text)
        assert probed(client) == (503, 503)
        (folder / "tokenizer.json").write_bytes(sound[folder / "tokenizer.json"])
        assert probed(client) == (200, 200)
        upload(client, picture(1), "b")
        assert vectors.read_bytes() == sound_vectors
        (folder / WEIGHTS).unlink()
        assert probed(client) == (503, 503)

    (folder / WEIGHTS).write_bytes(sound[folder / WEIGHTS])
    config = folder / "config.json"
    config.write_text(config.read_text().replace(": 4", ": 2"))
    flip(graph := next((tmp_path / "cache").glob("*.graph")))
    (changed_file, damaged_graph) = problems()
    assert changed_file[1].startswith("config.json: It differs")
    assert str(graph) in damaged_graph[1]


@pytest.mark.slow
def test_it_is_ready_with_the_earlier_model_while_a_new_one_downloads(tiny, tmp_path, monkeypatch):
    with running(tiny) as client:
        upload(client, picture(), "a")
        client.put("/v1/collections/empty", json={})
    open_model, go_on = Embedder.open.__func__, threading.Event()

    def download_slowly(kind, source, *arguments, progress, **options):
        if source != "accurate":
            return open_model(kind, source, *arguments, progress=progress, **options)
        progress(1, 2)
        go_on.wait()
        raise ModelUnavailableError("The hub is down.")

    monkeypatch.setattr(Embedder, "open", classmethod(download_slowly))
    with running(tiny, embedding_model="accurate") as client:
        try:
            eventually(lambda: client.get("/readyz").is_success)
            source = client.app.state.context.models.embedder
            eventually(lambda: source.state.stage == "downloading")
            assert probed(client) == (200, 200)
            assert client.get("/v1/collections/empty/search?q=cat").is_success
        finally:
            go_on.set()
        assert probed(started(client)) == (200, 200)


def test_an_unforeseen_failure_at_the_start_is_reported_and_tried_again(
    sqlite_settings, monkeypatch
):
    monkeypatch.setattr("tagbridge.services.background.startup._RETRY_SECONDS", 0.05)
    with monkeypatch.context() as patch:
        patch.setattr(indexes, "compile_kernels", lambda: 1 / 0)
        with running(sqlite_settings) as client:
            eventually(lambda: "ZeroDivisionError" in client.get("/readyz").text)
            patch.undo()
            eventually(lambda: client.get("/readyz").is_success)


def test_a_damaged_note_of_an_earlier_model_stops_nothing(tiny):
    tiny.cache_dir.mkdir()
    (tiny.cache_dir / "siglip2-0.source").write_bytes(b"/mod\xff")
    source = EmbedderSource(changed(tiny, embedding_model="fast"), print, Embedder)
    source.load_earlier(lambda: {"siglip2-0"}, None)
    assert source.earlier == {}
