"""SigLIP 2: images and texts as unit vectors in one space."""

from tagbridge_models.embedding.checkpoint import DEFAULT_MODEL
from tagbridge_models.embedding.embedder import Embedder, Precision

__all__ = ["DEFAULT_MODEL", "Embedder", "Precision"]
