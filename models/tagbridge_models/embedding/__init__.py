"""Embedding models, which turn pictures and texts into unit vectors of one space."""

from tagbridge_models.embedding.boxes import Box
from tagbridge_models.embedding.cells import Cells, CellStack
from tagbridge_models.embedding.devices import Device, DeviceChoice
from tagbridge_models.embedding.embedder import Embedder, Precision
from tagbridge_models.embedding.record import DEFAULT_MODEL, ModelRecord

__all__ = [
    "DEFAULT_MODEL",
    "Box",
    "CellStack",
    "Cells",
    "Device",
    "DeviceChoice",
    "Embedder",
    "ModelRecord",
    "Precision",
]
