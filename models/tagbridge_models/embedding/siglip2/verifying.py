"""Finds damage in a checkpoint, and downloads again what came from the hub."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tagbridge_models.embedding import digests, hub
from tagbridge_models.embedding.embedder import Fault
from tagbridge_models.embedding.record import ModelRecord
from tagbridge_models.embedding.siglip2.checkpoint import (
    FILES,
    TOKENIZER,
    Checkpoint,
    damaged,
    locate,
)
from tagbridge_models.embedding.siglip2.inputs import TextReader
from tagbridge_models.errors import ModelUnavailableError

logger = logging.getLogger(__name__)


def sound_folder(
    source: str, revision: str | None, cache_dir: Path, progress: Callable[[int, int], None]
) -> Path:
    """As `locate`, but a file that differs from the hub's is downloaded again."""
    folder = locate(source, progress, revision)
    if broken := digests.broken_downloads(folder, FILES, cache_dir):
        logger.warning("The embedding model's %s is damaged.", " and ".join(broken))
        return _download_again(source, folder, broken, cache_dir, progress)
    return folder


def verify_model(
    model: ModelRecord | str, cache_dir: Path, download: Callable[[int, int], None] | None
) -> list[Fault] | None:
    source, revision = (model, None) if isinstance(model, str) else (model.source, model.revision)
    if Path(source).expanduser().is_absolute() or Path(source).is_dir() or source.count("/") != 1:
        return _loading_faults(model, locate(source, lambda *_: None), cache_dir)
    if not (present := hub.cached(source, FILES, revision)):
        return None
    folder = next(iter(present.values())).parent
    broken = digests.broken_downloads(folder, FILES, None)
    states = {name: "missing" for name in FILES if name not in present}
    states |= dict.fromkeys(broken, "damaged")
    if not states:
        return _loading_faults(model, folder, cache_dir)
    remedy, repaired = "`tagbridge check --repair` downloads it again.", False
    if download:
        try:
            _download_again(source, folder, broken, cache_dir, download)
            remedy, repaired = "It was downloaded again. Restart running servers.", True
        except ModelUnavailableError as error:
            remedy = str(error)
    return [
        Fault(name, f"It {'was' if repaired else 'is'} {state}. {remedy}", repaired)
        for name, state in states.items()
    ]


def _download_again(
    source: str,
    folder: Path,
    broken: Sequence[str],
    cache_dir: Path,
    progress: Callable[[int, int], None],
) -> Path:
    try:
        # The hub's client names a snapshot's folder after its commit.
        folder = locate(source, progress, folder.name, broken)
    except ModelUnavailableError as error:
        said = f"The embedding model's {' and '.join(broken)} is damaged. " if broken else ""
        raise ModelUnavailableError(f"{said}{error}") from error
    if still := digests.broken_downloads(folder, broken or FILES, None):
        raise damaged(folder, f"the hash of {' and '.join(still)} is not the hub's")
    if set(broken) - {TOKENIZER}:
        # They may have been built from the damaged weights or configuration.
        for graph in cache_dir.glob(f"{Checkpoint.read(folder).identity()}-*.graph"):
            with suppress(OSError):
                graph.unlink()
    return folder


def _loading_faults(model: ModelRecord | str, folder: Path, cache_dir: Path) -> list[Fault]:
    checkpoint = Checkpoint.read(folder)
    TextReader(checkpoint)
    identity = checkpoint.identity()
    if isinstance(model, ModelRecord) and model.identity != identity:
        raise damaged(folder, f"the record in {model.folder} is for other weights")
    detail = (
        f"It differs from when the model in {folder} was first used. Copy it there again. If you "
        f"changed it on purpose, delete {digests.record_path(folder, cache_dir, identity)}."
    )
    return [Fault(name, detail) for name in digests.changed(folder, cache_dir, identity)]
