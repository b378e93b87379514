"""A wrong setting, a missing extra or a lost server gives a clear error and loses nothing."""

import os
import socket
import subprocess
import sys
import uuid
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from sqlalchemy import make_url

from databases import connected
from servers import Cable
from service import C, changed, environment, eventually, finished, picture, running, upload
from tagbridge.db import jobs
from tagbridge.db.postgresql import MIGRATION_LOCK
from tagbridge.db.types import now
from tagbridge.errors import DatabaseUnavailableError, InvalidInputError, StorageUnavailableError
from tagbridge.services.library import collections
from tagbridge.services.runtime.context import open_context


@pytest.fixture
def listener(monkeypatch):
    """Stands for every address that the S3 client could turn to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        for name in ("AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.getsockname()[1]}")
        server.setblocking(False)
        yield server


def start(settings, **changes):
    with open_context(changed(settings, **changes)):
        pass


@pytest.mark.parametrize("missing", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_without_a_key_nothing_is_contacted(sqlite_settings, listener, monkeypatch, missing):
    monkeypatch.delenv(missing, raising=False)
    with pytest.raises(InvalidInputError, match="Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"):
        start(sqlite_settings, storage_url="s3://pictures")
    with pytest.raises(BlockingIOError):
        listener.accept()


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("storage_url", "pictures"),
        ("storage_url", "s3://"),
        ("storage_url", "s3://two words"),
        ("storage_url", "s3://pictures/a//b"),
        ("storage_url", "s3://me:secret@pictures"),
        ("broker_url", "secret"),
        ("broker_url", "redis://:secret@127.0.0.1:port"),
        ("database_url", "mysql://me:secret@127.0.0.1/pictures"),
    ],
)
def test_a_wrong_url_is_named_but_not_shown(sqlite_settings, listener, name, url):
    with pytest.raises(InvalidInputError, match=f"TAGBRIDGE_{name.upper()} must be") as refusal:
        start(sqlite_settings, **{name: url})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "url", "package"),
    [
        ("database_url", "postgresql://{}/pictures", "psycopg"),
        ("broker_url", "redis://{}", "celery"),
        ("storage_url", "s3://pictures", "obstore"),
    ],
)
def test_a_missing_extra_is_named(sqlite_settings, listener, monkeypatch, name, url, package):
    monkeypatch.setitem(sys.modules, package, None)
    for module in ("tagbridge.jobs.broker", "tagbridge.storage.s3"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(InvalidInputError, match=r"tagbridge\[cluster\]"):
        start(sqlite_settings, **{name: url.format(f"127.0.0.1:{listener.getsockname()[1]}")})


def test_a_wrong_store_is_reported_at_the_start(sqlite_settings, bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(StorageUnavailableError, match="SignatureDoesNotMatch"):
        start(sqlite_settings, storage_url=bucket)
    monkeypatch.setenv("AWS_ENDPOINT_URL", os.environ["AWS_ENDPOINT_URL"].partition("://")[2])
    with pytest.raises(InvalidInputError, match="AWS_ENDPOINT_URL must be"):
        start(sqlite_settings, storage_url=bucket)


def test_an_owner_who_is_no_superuser_is_told_about_pgvector(on_postgresql):
    role = f"tagbridge_test_{uuid.uuid4().hex}"
    url = make_url(on_postgresql.database_url).set(username=role, password="test")
    with connected(on_postgresql.database_url) as admin:
        admin.exec_driver_sql(f"CREATE ROLE {role} LOGIN PASSWORD 'test'")
        try:
            admin.exec_driver_sql(f"ALTER DATABASE {url.database} OWNER TO {role}")
            own = changed(on_postgresql, database_url=url.render_as_string(hide_password=False))
            with pytest.raises(DatabaseUnavailableError, match="CREATE EXTENSION vector"):
                start(own)
            admin.exec_driver_sql("CREATE EXTENSION vector")
            start(own)
        finally:
            admin.exec_driver_sql(f"REASSIGN OWNED BY {role} TO CURRENT_USER; DROP ROLE {role}")


def test_concurrent_starts_migrate_once(on_postgresql):
    command = [sys.executable, "-m", "tagbridge", "migrate"]
    with connected(on_postgresql.database_url) as admin:
        # The starts queue behind this lock, and so all set off at the same moment.
        admin.exec_driver_sql(f"SELECT pg_advisory_lock({MIGRATION_LOCK})")
        starts = [subprocess.Popen(command, env=environment(on_postgresql)) for _ in range(3)]
        waiting = (
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE wait_event = 'advisory' AND datname = current_database()"
        )
        eventually(lambda: admin.exec_driver_sql(waiting).scalar() == 3)
        admin.exec_driver_sql("SELECT pg_advisory_unlock_all()")
        assert [process.wait() for process in starts] == [0, 0, 0]
        assert admin.exec_driver_sql("SELECT count(*) FROM alembic_version").scalar() == 1


def test_a_host_whose_clock_is_ahead_takes_no_running_job(on_postgresql, monkeypatch):
    with open_context(on_postgresql) as context:
        default = collections.get(context, "default")
        with context.database.write() as connection:
            job_id = jobs.enqueue(connection, default.pk, "tag")
            assert jobs.claim(connection, job_id)
            monkeypatch.setattr(jobs, "now", lambda: now() + timedelta(hours=1))
            assert jobs.available(connection) == []
            assert jobs.claim(connection, job_id) is None


def refused(reply, slug):
    assert reply.status_code == 503, reply.text
    assert reply.json()["type"].endswith(slug)
    assert "Retry-After" in reply.headers


def test_a_lost_database(on_postgresql):
    url = make_url(on_postgresql.database_url)
    with Cable(url.host, url.port or 5432) as cable:
        behind = url.set(host="127.0.0.1", port=cable.port).render_as_string(hide_password=False)
        with running(on_postgresql, database_url=behind) as client:
            upload(client, picture(1), "before")
            with cable.unplugged():
                refused(client.post(f"{C}/images", files={"file": picture(2)}), "unavailable")
                refused(client.get(f"{C}/search?q=sky"), "database-unavailable")
                refused(client.get("/readyz"), "database-unavailable")
                assert client.get("/healthz").is_success
            upload(client, picture(3), "after")
            assert client.get(f"{C}/search").json()["total"] == 2
            finished(client, client.put(C, json={"tagger": "bhmmm"}).json()["job"])


def test_a_lost_store(shared, monkeypatch):
    url = urlsplit(os.environ["AWS_ENDPOINT_URL"])
    with Cable(url.hostname, url.port) as cable:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{cable.port}")
        with running(shared) as client:
            upload(client, picture(1), "before")
            with cable.unplugged():
                reply = client.post(f"{C}/images", files={"file": picture(2)})
                refused(reply, "storage-unavailable")
                refused(client.get(f"{C}/previews/before"), "storage-unavailable")
                assert client.get(f"{C}/search").json()["total"] == 1
                job = client.put(C, json={"tagger": "bhmmm"}).json()["job"]
                cause = eventually(lambda: client.get(f"/v1/jobs/{job['id']}").json()["error"])
                assert "cannot be used" in cause
            assert finished(client, job)["done"] == 1
            assert client.get(f"{C}/originals/before").content == picture(1)
