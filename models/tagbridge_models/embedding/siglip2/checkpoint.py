"""A SigLIP 2 checkpoint's files: finding or downloading them, and reading their tensors."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tagbridge_models.arrays import Floats
from tagbridge_models.embedding.hub import download
from tagbridge_models.embedding.record import DEFAULT_MODEL, named_record, shipped_records
from tagbridge_models.errors import ModelUnavailableError

_CONFIG, TOKENIZER, _WEIGHTS = FILES = ("config.json", "tokenizer.json", "model.safetensors")
_IDENTITY_SAMPLE = 1024


@dataclass(frozen=True)
class Checkpoint:
    """The weights stay on disk: each tensor is mapped for as long as its array lives."""

    folder: Path
    config: Mapping[str, Any]
    layout: Mapping[str, tuple[int, tuple[int, ...]]]
    """Each tensor's offset in the file, and its shape."""

    @classmethod
    def read(cls, folder: Path) -> "Checkpoint":
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise ModelUnavailableError(
                f"The embedding model's folder {folder} lacks {', '.join(missing)}. "
                f"Copy {', '.join(FILES)} of a model such as {DEFAULT_MODEL} there."
            )
        try:
            config = json.loads((folder / _CONFIG).read_bytes())
            if config["model_type"] != "siglip":
                raise ModelUnavailableError(
                    f"{folder} holds a model of type {config['model_type']}. "
                    f"Choose a SigLIP 2 model of fixed resolution, such as {DEFAULT_MODEL}."
                )
            return cls(folder, config, _read_layout(folder / _WEIGHTS))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(folder, error) from error

    def __getitem__(self, name: str) -> Floats:
        shape = self.shape(name)
        try:
            mapped = np.memmap(self.folder / _WEIGHTS, "<f4", "r", self.layout[name][0], shape)
        except (OSError, ValueError) as error:
            raise damaged(self.folder, error) from error
        return np.asarray(mapped)

    def shape(self, name: str) -> tuple[int, ...]:
        if name not in self.layout:
            raise damaged(self.folder, f"no tensor {name}")
        return self.layout[name][1]

    @property
    def tokenizer_path(self) -> Path:
        return self.folder / TOKENIZER

    # config.json leaves out the values that equal the defaults of transformers.
    @property
    def image_side(self) -> int:
        return int(self.config.get("vision_config", {}).get("image_size", 224))

    def heads(self, tower: str) -> int:
        return int(self.config.get(f"{tower}_config", {}).get("num_attention_heads", 12))

    def depth(self, tower: str) -> int:
        prefix = f"{tower}_model.encoder.layers."
        return len({name.split(".")[3] for name in self.layout if name.startswith(prefix)})

    def identity(self) -> str:
        """A hash of the start of every tensor, because hashing all of them takes seconds."""
        digest = hashlib.sha256()
        try:
            with (self.folder / _WEIGHTS).open("rb", buffering=0) as stream:
                for name, (offset, shape) in sorted(self.layout.items()):
                    stream.seek(offset)
                    size = 4 * min(math.prod(shape), _IDENTITY_SAMPLE)
                    digest.update(name.encode() + stream.read(size))
        except OSError as error:
            raise damaged(self.folder, error) from error
        return f"siglip2-{digest.hexdigest()[:16]}"


def damaged(folder: Path, cause: object) -> ModelUnavailableError:
    return ModelUnavailableError(
        f"The embedding model in {folder} is damaged or is not SigLIP 2 ({cause}). "
        "Run `tagbridge check --repair`, or copy its files there again."
    )


def _read_layout(path: Path) -> dict[str, tuple[int, tuple[int, ...]]]:
    """Read a safetensors header. The library of that name copies tensors, and cannot map them."""
    size = path.stat().st_size
    with path.open("rb") as stream:
        start = 8 + int.from_bytes(stream.read(8), "little")
        if start > size:
            raise ValueError(f"{path.name} is not a safetensors file")
        header = json.loads(stream.read(start - 8))
    header.pop("__metadata__", None)
    for entry in header.values():
        if entry["dtype"] != "F32":
            raise ModelUnavailableError(
                f"{path} holds {entry['dtype']} weights. Save the model in float32."
            )
        if start + entry["data_offsets"][1] > size:
            raise ValueError(f"{path.name} is cut short")
    return {
        name: (start + entry["data_offsets"][0], tuple(entry["shape"]))
        for name, entry in header.items()
    }


def locate(
    source: str,
    progress: Callable[[int, int], None],
    revision: str | None = None,
    again: Sequence[str] = (),
) -> Path:
    """The folder of `source`, a local folder or a hub name.

    Only missing files use the network, and those that are to be downloaded `again`.
    """
    folder = Path(source).expanduser()
    if folder.is_dir():
        return folder
    if folder.is_absolute() or source.startswith(".") or source.count("/") != 1:
        raise ModelUnavailableError(
            f"The embedding model {source!r} is neither a folder nor a hub name such as "
            f"{DEFAULT_MODEL}. The built-in models are {' and '.join(shipped_records())}."
        )
    if revision is None and (record := named_record(source)):
        revision = record.revision
    return download(source, FILES, revision, progress, again)
