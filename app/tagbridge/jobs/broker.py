"""Offers jobs to Celery workers through Redis.

A message says only that work of some kind waits. The jobs stay in SQL and are offered until a
worker has claimed them, so a message may be lost, dropped or repeated.
"""

import logging
import random
import threading
from collections.abc import Mapping
from urllib.parse import parse_qs

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from tagbridge.db.database import Database
from tagbridge.errors import InvalidInputError
from tagbridge.jobs import dispatch
from tagbridge.jobs.lanes import first_of_each
from tagbridge.jobs.run import PASSING_TROUBLE, Task
from tagbridge.jobs.runner import ThreadRunner

log = logging.getLogger(__name__)

QUEUE = "tagbridge"
MESSAGE = "tagbridge.work"

_OFFER_SECONDS = 1.0
_PAUSE_SECONDS = 0.05
_CERTIFICATE_CHECKS = (
    "required",
    "optional",
    "none",
    "CERT_REQUIRED",
    "CERT_OPTIONAL",
    "CERT_NONE",
)
_MOST_OFFERS = 32


def celery_app(broker_url: str) -> Celery:
    if broker_url.startswith("rediss://"):
        broker_url = _with_certificate_check(broker_url)
    app = Celery("tagbridge", set_as_current=False)
    app.conf.update(
        broker_read_url=broker_url,
        broker_write_url=broker_url,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5},
        task_default_queue=QUEUE,
        task_ignore_result=True,
        # Has no effect on our tasks. If it is unset, Celery warns whenever Redis is lost.
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=0,
    )
    try:
        usable = broker_url.startswith(("redis://", "rediss://")) and app.connection_for_write()
    except ValueError:
        usable = False
    if not usable:
        raise InvalidInputError("TAGBRIDGE_BROKER_URL must be redis://HOST:PORT/0 or rediss://...")
    return app


def _with_certificate_check(url: str) -> str:
    """kombu accepts any certificate unless the URL says otherwise."""
    query = url.partition("?")[2]
    choices = parse_qs(query).get("ssl_cert_reqs")
    if choices is None:
        return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    if choices[-1] not in _CERTIFICATE_CHECKS:
        raise InvalidInputError("ssl_cert_reqs in TAGBRIDGE_BROKER_URL must be required or none.")
    return url


class CeleryRunner:
    """Talks to Redis from a background thread only, so that no request ever waits for Redis."""

    def __init__(self, database: Database, broker_url: str, most_of_a_kind: int) -> None:
        self._database = database
        self._app = celery_app(broker_url)
        self._local = ThreadRunner(database, most_of_a_kind, accepts=dispatch.reads_from_here)
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_offering, name="offers", daemon=True)

    def start(self, tasks: Mapping[str, Task]) -> None:
        self._local.start({"import": tasks["import"]})
        self._thread.start()

    def submit(self, job_id: str) -> None:
        self._wake.set()

    def stop(self, patience: float | None = None) -> None:
        self._stopping.set()
        self._wake.set()
        self._local.stop(patience)
        if self._thread.is_alive():
            self._thread.join()

    def _keep_offering(self) -> None:
        failing = False
        while not self._stopping.wait(_PAUSE_SECONDS):
            self._wake.clear()
            try:
                self._offer()
                failing = False
            except (KombuError, RedisError, *PASSING_TROUBLE) as error:
                if not failing:
                    log.warning("Jobs wait, because they cannot be offered to workers: %s", error)
                failing = True
            except Exception:
                log.exception("Offering jobs failed, and goes on")
            if not self._stopping.is_set():
                self._wake.wait(_OFFER_SECONDS)

    def _offer(self) -> None:
        with self._database.read() as connection:
            waiting = dispatch.for_workers(connection) + dispatch.backlogs(connection)
        # One message for each collection that waits, so that their jobs spread over the workers.
        if not (kinds := [job.kind for job in first_of_each(waiting)]):
            return
        # Workers get messages in turn, so in a fixed order one kind could always reach a busy one.
        random.shuffle(kinds)
        with self._app.connection_for_write(transport_options={"max_retries": 0}) as broker:
            # Workers take messages at once. If any are still queued, no worker is listening.
            if broker.default_channel.queue_declare(QUEUE).message_count:
                return
            for kind in kinds[:_MOST_OFFERS]:
                self._app.send_task(MESSAGE, [kind], connection=broker, retry=False)
