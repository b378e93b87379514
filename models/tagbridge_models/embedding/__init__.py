"""SigLIP 2: images and texts as unit vectors in one space."""

from tagbridge_models.embedding.embedder import Embedder, Precision
from tagbridge_models.embedding.siglip2.checkpoint import DEFAULT_MODEL

__all__ = ["DEFAULT_MODEL", "Embedder", "Precision"]
