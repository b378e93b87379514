"""Which jobs one process runs side by side."""

import threading
from collections import defaultdict
from collections.abc import Iterable

from tagbridge.db.jobs import Job


def first_of_each(waiting: Iterable[Job]) -> list[Job]:
    """The job that is next in each lane."""
    firsts: dict[tuple[str, int], Job] = {}
    for job in waiting:
        firsts.setdefault((job.kind, job.collection_pk), job)
    return list(firsts.values())


class Lanes:
    """A collection's jobs of one kind run in order. Other collections and kinds do not wait."""

    def __init__(self, most_of_a_kind: int) -> None:
        self._most = most_of_a_kind
        self._lock = threading.Lock()
        self._busy: dict[str, set[int]] = defaultdict(set)

    def enter(self, job: Job, *, alone: bool = False) -> bool:
        """Whether the job may run now. With `alone`, only if no other of its kind does."""
        with self._lock:
            busy = self._busy[job.kind]
            if job.collection_pk in busy or len(busy) >= (1 if alone else self._most):
                return False
            busy.add(job.collection_pk)
            return True

    def leave(self, job: Job) -> None:
        with self._lock:
            self._busy[job.kind].remove(job.collection_pk)
