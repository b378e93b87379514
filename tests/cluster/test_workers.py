"""Replicas and workers together, while parts of the cluster die."""

import io
import signal
import time
import zipfile
from collections import Counter
from contextlib import ExitStack

from redis import Redis

from databases import connected
from servers import worker
from service import C, cli, eventually, finished, picture, running, serving, upload
from tagbridge.jobs import dispatch
from tagbridge.jobs.broker import QUEUE
from tagbridge.services.library import collections
from tagbridge.services.transfer import importing

IMAGES = 80
BLOCKED = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
    AND wait_event_type = 'Lock' AND application_name IN ('a', 'b', 'c')"""


def zip_of(count):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for seed in range(count):
            archive.writestr(f"{seed}.jpg", picture(seed))
    return packed.getvalue()


def start_import(client, count):
    reply = client.post(f"{C}/imports", files={"file": ("all.zip", zip_of(count))})
    assert reply.status_code == 202, reply.text
    return reply.json()


def state(client, job):
    return client.get(f"/v1/jobs/{job['id']}").json()


def watch_tagging(database):
    """Have the database itself record each time that an image's machine tags are written."""
    database.exec_driver_sql(
        """
        CREATE TABLE taggings (item_pk bigint, writer text);
        CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO taggings VALUES (NEW.item_pk, current_setting('application_name'));
            RETURN NEW;
        END $$;
        CREATE TRIGGER record AFTER INSERT ON machine_tags
            FOR EACH ROW WHEN (NEW.position = 0) EXECUTE FUNCTION record();
        """
    )


def taggings(database):
    """How often each image was tagged and how many each worker tagged, since the last call."""
    rows = database.exec_driver_sql("DELETE FROM taggings RETURNING item_pk, writer").all()
    return Counter(pk for pk, _ in rows), Counter(writer for _, writer in rows)


def named_worker(cluster, tmp_path, name):
    url = f"{cluster.database_url}{'&' if '?' in cluster.database_url else '?'}application_name="
    return worker(cluster.model_copy(update={"database_url": url + name}), tmp_path / f"{name}.log")


def test_two_replicas_and_two_workers(cluster, redis, tmp_path):
    """One story, because starting the processes takes most of its time."""
    with ExitStack() as stack:
        workers = {
            name: stack.enter_context(named_worker(cluster, tmp_path, name)) for name in "ab"
        }
        first = stack.enter_context(serving(cluster, tmp_path / "replica.log"))
        second = stack.enter_context(running(cluster))
        database = stack.enter_context(connected(cluster.database_url))
        watch_tagging(database)
        for process in workers.values():
            process.says("Waiting for jobs")

        # The importing worker is killed, and Redis loses everything.
        job = start_import(first, IMAGES)
        eventually(lambda: database.exec_driver_sql("SELECT count(*) FROM taggings").scalar())
        name = database.exec_driver_sql("SELECT min(writer) FROM taggings").scalar()
        workers.pop(name).kill()
        redis.kill()
        assert state(second, job)["status"] == "running"
        upload(second, picture(IMAGES), "late.jpg", params={"wait": "false"}, expect=202)
        redis.start()
        ended = finished(second, job)
        assert (ended["done"], ended["failed"], ended["total"]) == (IMAGES, 0, IMAGES)
        eventually(lambda: first.get(C).json()["counts"]["pending"] == 0)
        images, writers = taggings(database)
        assert list(images.values()) == [1] * (IMAGES + 1)
        assert set(writers) == {"a", "b"}
        assert first.get(f"{C}/originals/7.jpg").content == picture(7)

        # A new worker shares a retagging job with the survivor.
        (survivor,) = workers.values()
        newcomer = stack.enter_context(named_worker(cluster, tmp_path, "c"))
        newcomer.says("Waiting for jobs")
        job = second.put(C, json={"tagger": "bhmmm"}).json()["job"]
        with connected(cluster.database_url) as holder:
            # Keeps one worker from finishing before the other has results too.
            holder.exec_driver_sql("BEGIN; SELECT FROM collections FOR NO KEY UPDATE")
            eventually(lambda: database.exec_driver_sql(BLOCKED).scalar() >= 2, "both workers")
        ended = finished(first, job)
        assert (ended["done"], ended["result"]) == (IMAGES + 1, {"updated": IMAGES + 1})
        images, writers = taggings(database)
        assert list(images.values()) == [1] * (IMAGES + 1)
        assert len(writers) == 2

        # Each replica sees the other's edits, and the model that a worker trains.
        assert second.get(f"{C}/search", params={"q": "zebra", "bag": "human"}).json()["total"] == 0
        first.patch(f"{C}/images/7.jpg", json={"add_tags": ["zebra"]})
        found = second.get(f"{C}/search", params={"q": "zebra", "bag": "human"}).json()
        assert [result["id"] for result in found["results"]] == ["7.jpg"]
        paints = "/v1/collections/paints"
        first.put(paints, json={})
        for seed in range(12):
            word, colour = (("red", (220, 30, 30)), ("blue", (30, 30, 220)))[seed % 2]
            upload(first, picture(seed, colour=colour), collection=paints, tags=word, category=word)
        trained = finished(second, first.post(f"{paints}/train", json={"tagger": "sc-ct"}).json())
        for replica in (first, second):
            files = {"file": picture(99, colour=(220, 30, 30))}
            reply = replica.post("/v1/annotate", params={"collection": "paints"}, files=files)
            assert reply.is_success, reply.text
            best = reply.json()["tags"][0]
            assert (best["tag"], best["model"]) == ("red", f"sc-ct@{trained['result']['version']}")

        # SIGTERM puts a running job back.
        newcomer.terminate()
        assert newcomer.wait(60) == 0
        job = start_import(first, 10 * IMAGES)
        eventually(lambda: state(first, job)["status"] == "running")
        survivor.terminate()
        assert survivor.wait(60) == 0
        assert state(first, job)["status"] == "queued"


def test_a_hanging_redis_holds_up_no_upload_and_messages_do_not_pile_up(cluster, redis):
    with running(cluster) as client:
        redis.process.send_signal(signal.SIGSTOP)
        upload(client, picture(), params={"wait": "false"}, expect=202)
        redis.process.send_signal(signal.SIGCONT)
        with Redis.from_url(redis.url) as broker:
            eventually(lambda: broker.llen(QUEUE), "an offer")
            time.sleep(2.5)
            assert broker.llen(QUEUE) == 1
        assert client.get(C).json()["counts"]["pending"] == 1


def test_a_folder_is_imported_by_a_process_that_has_it(cluster, tmp_path):
    folder = tmp_path / "pictures"
    folder.mkdir()
    (folder / "a.jpg").write_bytes(picture())
    with running(cluster) as client:
        context = client.app.state.context
        default = collections.get(context, "default")
        elsewhere = importing.enqueue_path(context, default, tmp_path / "on-another-machine")
        here = importing.enqueue_path(context, default, folder)
        assert finished(client, {"id": here})["done"] == 1
        assert state(client, {"id": elsewhere})["status"] == "queued"
        with context.database.read() as connection:
            assert dispatch.for_workers(connection) == []


def test_a_worker_needs_a_broker(sqlite_settings):
    assert "TAGBRIDGE_BROKER_URL" in cli(sqlite_settings, "worker", expect=1).stderr
