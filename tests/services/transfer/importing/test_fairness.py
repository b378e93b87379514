"""A catalogue's import holds neither the write lock nor the interpreter for long."""

import gc
import threading
from itertools import count
from types import SimpleNamespace

from service import eventually, picture, upload
from tagbridge import courtesy
from tagbridge.db import collections, turns
from tagbridge.services.transfer.importing import applying, memory

ROWS = 4


def test_a_waiting_writer_ends_the_transaction_and_the_plan_is_not_collected(living, monkeypatch):
    for number in range(ROWS):
        upload(living.client, picture(), f"{number}.jpg")
    monkeypatch.setattr(turns, "_LONGEST_TURN", 600)
    monkeypatch.setattr(applying, "_CHANGES_IN_A_STEP", 1)
    monkeypatch.setattr(memory, "_LARGE_PLAN", ROWS)
    database, store, thresholds = (
        living.context.database,
        applying.Applier._store,
        gc.get_threshold(),
    )
    is_awaited = database.turns((), 1)._is_awaited
    order, others, collected = [], [], []

    def write():
        with database.write() as connection:
            collections.lock(connection, 1)
            order.append("other")

    def store_while_another_waits(applier, writer, *rest):
        if not order:
            collected.extend(one for one in gc.get_objects() if one is applier)
            others.append(threading.Thread(target=write))
            others[0].start()
            eventually(lambda: is_awaited(writer.connection), "the other writer")
        order.append(writer)
        return store(applier, writer, *rest)

    monkeypatch.setattr(applying.Applier, "_store", store_while_another_waits)
    job = living.send("file,tags\n" + "".join(f"{number}.jpg,boat\n" for number in range(ROWS)))
    others[0].join()
    first, second = [one for one in order if one != "other"][:2]
    assert job["result"]["described"] == ROWS and first is not second
    assert (collected, gc.get_freeze_count(), gc.get_threshold()) == ([], 0, thresholds)
    gc.freeze()  # As the test run had it before.


def test_reading_and_planning_pause_for_other_requests_only(living, monkeypatch):
    upload(living.client, picture(), "0.jpg")
    traffic, pausing = living.context.capacity.traffic, []
    monkeypatch.setattr(
        courtesy._Computation, "pause", lambda _: pausing.append(threading.current_thread().name)
    )
    living.send("file,tags\n0.jpg,boat\n")
    assert set(pausing) <= {"job-import"}  # The test asks for the job's state meanwhile.
    pausing.clear()
    with traffic.counting(1):
        living.send("file,tags\n0.jpg,ship\n")
    assert set(pausing) == {"AnyIO worker thread", "job-import"}
    assert traffic.requests == 0


def test_a_request_that_never_ends_leaves_a_computation_a_quarter_of_the_time(monkeypatch):
    traffic, clock = courtesy.Traffic(), SimpleNamespace(now=0.0)
    monkeypatch.setattr(courtesy, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(
        traffic, "wait_for_lull", lambda most: setattr(clock, "now", clock.now + most)
    )
    with traffic.counting(1), courtesy.giving_way(traffic):
        for step in courtesy.courteously(count(1)):
            clock.now += 0.001
            if step == 1_000:
                break
    assert 3.9 < clock.now <= 4
