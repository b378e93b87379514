"""The cache file of an OpenVINO graph: weights, XML and a checksum, written atomically."""

import mmap
import struct
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagbridge_models.embedding._openvino import ov

_TRAILER = struct.Struct("<QI")
"""The weights' size, and the checksum of the weights and the XML."""


@dataclass(frozen=True)
class GraphFile:
    _data: mmap.mmap
    _weights_size: int

    @classmethod
    def open(cls, path: Path) -> "GraphFile | None":
        """None if the file is missing or damaged."""
        try:
            data = _map(path)
            size, checksum = _TRAILER.unpack(data[-_TRAILER.size :])
        except (OSError, ValueError, struct.error):
            return None
        intact = size > 0 and zlib.crc32(memoryview(data)[: -_TRAILER.size]) == checksum
        return cls(data, size) if intact else None

    def read(self, core: ov.Core) -> ov.Model:
        """The graph's weights stay in the file, so this object must outlive it."""
        weights = np.frombuffer(self._data, np.uint8, self._weights_size)
        xml = self._data[self._weights_size : -_TRAILER.size]
        return core.read_model(xml, ov.Tensor(weights, shared_memory=True))

    def release(self) -> None:
        """Give back the memory of weights that the runtime has copied into a layout of its own."""
        if sys.platform != "win32":
            self._data.madvise(mmap.MADV_DONTNEED)


def save_graph(graph: ov.Model, path: Path) -> None:
    """Processes may race here: each writes a file of its own, and renames it when whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix="partial-") as folder:
        xml_path, weights_path = Path(folder, "graph.xml"), Path(folder, "graph.bin")
        try:
            ov.save_model(graph, xml_path, compress_to_fp16=False)
        except RuntimeError as error:
            raise OSError(f"cannot write to {path.parent}") from error
        xml = xml_path.read_bytes()
        with _map(weights_path) as weights:
            trailer = _TRAILER.pack(len(weights), zlib.crc32(xml, zlib.crc32(weights)))
        with weights_path.open("ab") as stream:
            stream.write(xml + trailer)
        weights_path.replace(path)


def _map(path: Path) -> mmap.mmap:
    """OpenVINO takes only writable arrays, hence a private map. It writes nothing."""
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
