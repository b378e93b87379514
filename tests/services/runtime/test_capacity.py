import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from tagbridge.services.runtime.cache import Cache
from tagbridge.services.runtime.capacity import Capacity
from tagbridge.services.runtime.context import open_context
from tagbridge.settings import Settings


def test_work_never_passes_its_cores_or_its_memory():
    capacity = Capacity(Settings(threads=3, max_decode_bytes=100))
    active, seen, lock = [], [], threading.Lock()

    def work(memory):
        with capacity.work(memory):
            with lock:
                active.append(memory)
                seen.append(list(active))
            time.sleep(0.002)
            with lock:
                active.remove(memory)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(work, random.Random(0).choices([1, 10, 40, 70, 500], k=200)))
    assert len(seen) == 200 and max(map(len, seen)) in (2, 3)
    assert all(sum(together) <= 100 or len(together) == 1 for together in seen)


def test_a_value_is_built_once_and_a_failure_is_not_kept():
    cache, builds = Cache(2), []

    def build():
        builds.append(time.sleep(0.05))
        return object()

    with pytest.raises(ZeroDivisionError):
        cache.get("a", lambda: 1 / 0)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: cache.get("a", build), range(8)))) == len(builds) == 1
    for key in "bc":
        cache.get(key, object)
    assert cache.peek("a") is None and cache.peek("b") is not None


def test_matrix_products_leave_the_other_cores_to_the_models(sqlite_settings):
    with threadpool_limits(2, "blas"), open_context(sqlite_settings):
        pools = ThreadpoolController().select(user_api="blas").info()
    assert {pool["num_threads"] for pool in pools} == {1}
