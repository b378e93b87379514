"""Chooses between the CPU and a GPU."""

import logging
from importlib import metadata
from typing import Literal, TypeAlias

from tagbridge_models.errors import DeviceUnavailableError

Device: TypeAlias = Literal["cpu", "cuda"]
DeviceChoice: TypeAlias = Literal["auto", "cpu", "cuda"]

BATCH_SIZES: dict[Device, int] = {"cpu": 1, "cuda": 32}
"""The most inputs that a tower takes at once."""

logger = logging.getLogger(__name__)


def choose_device(choice: DeviceChoice) -> Device:
    """`auto` loads no library unless the extra `gpu` is installed."""
    if choice == "cpu" or (choice == "auto" and not _has_extra()):
        return "cpu"
    if (fault := _gpu_fault()) is None:
        return "cuda"
    if choice == "cuda":
        raise DeviceUnavailableError(
            f"TAGBRIDGE_DEVICE is cuda, but no GPU can be used. {fault} "
            "To run without a GPU, set TAGBRIDGE_DEVICE=cpu."
        )
    logger.warning("No GPU can be used, so the embedding model runs on the CPU. %s", fault)
    return "cpu"


def _has_extra() -> bool:
    return any(metadata.distributions(name="onnxruntime-gpu"))


def _gpu_fault() -> str | None:
    try:
        from tagbridge_models.embedding.gpu import tower
    except ImportError as error:
        return f"It needs the extra `gpu` ({error}). Install tagbridge[gpu]."
    return tower.fault()
