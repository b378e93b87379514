"""The cache file of an OpenVINO graph: weights, XML and a checksum, written atomically.

A compiled graph has OpenVINO's own export in place of the weights, and no XML.
"""

import mmap
import struct
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagbridge_models.array_file import replacing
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

    @property
    def precision(self) -> str:
        return "float32" if self._xml else "int8"

    @property
    def _xml(self) -> bytes:
        return self._data[self._weights_size : -_TRAILER.size]

    def load(self, core: ov.Core, streams: int) -> ov.CompiledModel:
        """The graph, ready to run that many inputs at a time. This object must outlive it.

        Raises RuntimeError for a graph that was compiled for other instructions than this CPU's.
        """
        content = np.frombuffer(self._data, np.uint8, self._weights_size)
        weights = ov.Tensor(content, shared_memory=True)
        options = {"NUM_STREAMS": streams}
        if xml := self._xml:
            return core.compile_model(core.read_model(xml, weights), "CPU", options)
        return core.import_model(weights, "CPU", options)

    def release(self) -> None:
        """Give back the memory of weights that the runtime has copied into a layout of its own."""
        if sys.platform != "win32":
            self._data.madvise(mmap.MADV_DONTNEED)


def precision_of(graph: ov.Model) -> str:
    rounds = any(node.get_type_name() == "FakeQuantize" for node in graph.get_ops())
    return "int8" if rounds else "float32"


def save_graph(core: ov.Core, graph: ov.Model, path: Path) -> None:
    """A graph in 8 bits is kept compiled, which loads in less than half the time.

    One in float32 is not: exporting would hold several copies of its weights in memory.
    """
    with replacing(path) as weights_path:
        xml = b""
        if precision_of(graph) == "int8":
            # For all cores, since processes with any number of threads share the file.
            compiled = core.compile_model(graph, "CPU", {"INFERENCE_NUM_THREADS": 0})
            weights_path.write_bytes(compiled.export_model().getbuffer())
        else:
            xml_path = weights_path.with_suffix(".xml")
            try:
                ov.save_model(graph, xml_path, compress_to_fp16=False)
            except RuntimeError as error:
                raise OSError(f"cannot write to {path.parent}") from error
            xml = xml_path.read_bytes()
        with _map(weights_path) as weights:
            trailer = _TRAILER.pack(len(weights), zlib.crc32(xml, zlib.crc32(weights)))
        with weights_path.open("ab") as stream:
            stream.write(xml + trailer)


def _map(path: Path) -> mmap.mmap:
    """OpenVINO takes only writable arrays, hence a private map. It writes nothing."""
    with path.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
