"""How the machine code of kernels is kept for the next start."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numba as numba
from numba.core import caching
from numba.core.runtime import nrt

from tagbridge_models.sealing import seal, unseal

_NumbaCache: Any = caching.FunctionCache
_NumbaFiles: Any = caching.IndexDataCacheFile


class KernelCache(_NumbaCache):  # type: ignore[misc]
    """numba's `cache=True` runs damaged machine code, and has no public way to check it first."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _SealedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, target: Any) -> Any:
        # numba would first import its whole compiler, and SciPy. Stored code needs neither.
        nrt.rtsys.initialize(target)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target)
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # On a full disk, the kernel runs all the same.
            super().save_overload(signature, code)


class _SealedFiles(_NumbaFiles):  # type: ignore[misc]
    """A damaged file counts as absent, so the kernel is compiled and the file written again."""

    def save(self, key: Any, code: Any) -> None:
        super().save(key, (self._version, self._source_stamp, key, code))

    def load(self, key: Any) -> Any:
        # The index is written first. If the code then was not, it points to some earlier code.
        entry = super().load(key)
        is_wanted = entry and entry[:3] == (self._version, self._source_stamp, key)
        return entry[3] if is_wanted else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_intact(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_intact(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[BinaryIO]:
        yield (content := io.BytesIO())
        with super()._open_for_write(path) as stream:
            stream.write(seal(content.getvalue()))


def _is_intact(path: str) -> bool:
    try:
        return unseal(Path(path).read_bytes()) is not None
    except OSError:
        return False
