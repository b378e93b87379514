"""`siglip`: the zero-shot tagger, which needs no training."""

from tagbridge_models.taggers.siglip.tagger import (
    NAME,
    SiglipTagger,
    ZeroShot,
    build,
    default_vocabulary,
    embed_terms,
    load,
    prompt,
)

__all__ = [
    "NAME",
    "SiglipTagger",
    "ZeroShot",
    "build",
    "default_vocabulary",
    "embed_terms",
    "load",
    "prompt",
]
