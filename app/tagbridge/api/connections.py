"""Drops the connections of clients that stall where no middleware can see them.

That is before a request's headers are complete, and while a reply waits to be read. Uvicorn sets
no time limit on either. `limits.py` watches the request's body.
"""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

# A program may work on each line of an export as it reads, and the system's buffers hide for
# minutes that it does. An unread reply holds no thread, transaction or place in a queue.
_REPLY_PATIENCE = 10
_CHECKS_A_TIMEOUT = 10


def impatient_protocol(timeout: float) -> type[H11Protocol]:
    """For `uvicorn.Config(http=...)`."""

    class ImpatientProtocol(H11Protocol):
        _asked_at: float | None = None
        """When the next request began to arrive."""
        _unsent = 0
        _read_at = 0.0

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._asked_at = self.loop.time()
            self._check()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            if self.cycle is not None and not self.cycle.response_complete:
                self._asked_at = None
            elif self._asked_at is None:
                self._asked_at = self.loop.time()

        def resume_writing(self) -> None:
            self._read_at = self.loop.time()
            super().resume_writing()

        def _check(self) -> None:
            self._timer = self.loop.call_later(timeout / _CHECKS_A_TIMEOUT, self._check)
            moment, unsent = self.loop.time(), self.transport.get_write_buffer_size()
            if not unsent or unsent != self._unsent:
                self._unsent, self._read_at = unsent, moment
            if moment - self._read_at > _REPLY_PATIENCE * timeout:
                self.transport.abort()  # `close` would wait for the reply to be read.
            elif self._asked_at is not None and moment - self._asked_at > timeout:
                self.transport.close()

    return ImpatientProtocol
