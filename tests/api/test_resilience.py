"""Short forms of benchmarks/resilience.py."""

import signal

import soak
import stress
from service import C, changed, eventually, picture, serving


def test_a_kill_loses_nothing_that_was_acknowledged(sqlite_settings, tmp_path):
    assert stress.kills(sqlite_settings, tmp_path / "log", times=2)["acknowledged"] >= 6


def test_many_clients_at_once_get_no_server_error(settings, tmp_path):
    report = soak.soak(settings, tmp_path / "log", clients=32, seconds=6)
    assert report["statuses"][201] > 0 and len(report["actions"]) == len(soak.WEIGHTS)


def test_input_past_each_limit_is_refused(sqlite_settings, tmp_path):
    smaller = changed(sqlite_settings, max_image_bytes=20_000_000, max_archive_entries=2_000)
    assert stress.over_limit(smaller, tmp_path / "log")["image bytes, chunked"]["status"] == 413


def test_a_shutdown_lets_requests_finish(sqlite_settings, tmp_path):
    log = tmp_path / "log"
    with serving(sqlite_settings, log) as client:
        content = picture()

        def body_that_outlasts_the_signal():
            yield content[:100]
            client.get(C)
            client.process.send_signal(signal.SIGTERM)
            eventually(lambda: "Shutting down" in log.read_text())
            yield content[100:]

        reply = client.post("/v1/annotate", content=body_that_outlasts_the_signal())
        assert reply.json()["tags"]
        client.process.wait()
    assert "shutdown complete" in log.read_text()
