"""Checks models: those of the package, the trained ones, and the embedding model."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from tagbridge.db import collections
from tagbridge.services.checking.findings import Findings, Problem
from tagbridge.services.runtime.context import Context
from tagbridge.settings import Settings
from tagbridge.storage import verifying
from tagbridge.storage.base import collection_prefix, is_term_vectors, model_key
from tagbridge_models.embedding import Embedder
from tagbridge_models.errors import ModelUnavailableError
from tagbridge_models.files import SHIPPED, ModelFile
from tagbridge_models.taggers.registry import TAGGERS

_DISCARDED = "It is made again when it is needed."


def of_package(settings: Settings) -> Iterator[Problem]:
    """By their own checksums, and by the hashes that the installer recorded."""
    changed = {Path(file.locate()).resolve() for file in _installed_data() if _differs(file)}
    for path in sorted(changed):
        yield Problem(None, None, "model", f"{path} is damaged. Install Tagbridge again.")
    own = settings.model_dir.glob("*.npz") if settings.model_dir else ()
    for path in (*sorted(SHIPPED.rglob("*.npz")), *sorted(own)):
        try:
            if path.resolve() not in changed:
                ModelFile.load(path)
        except ModelUnavailableError as error:
            yield Problem(None, None, "model", str(error))


def check_stored(context: Context, findings: Findings, *, repair: bool) -> None:
    with context.database.read() as connection:
        every = [(c, collections.trained(connection, c.pk)) for c in collections.every(connection)]
    for collection, trained in every:
        versions = {model_key(collection.pk, model.version): model.version for model in trained}
        stored = context.storage.keys(f"{collection_prefix(collection.pk)}models/")
        for key in sorted({*versions, *stored}):
            findings.files += 1
            state = verifying.condition(context.storage, key)
            if state in verifying.LOST and key in versions:
                if _is_listed(context, collection.pk, versions[key]):
                    detail = f"It is {state}. Copy {key} from a backup, or train again."
                    findings.problems.append(
                        Problem(collection.name, versions[key], "model", detail)
                    )
            elif state == "damaged":
                if repair:
                    context.storage.delete(key)
                use = _DISCARDED if is_term_vectors(key) else "No search or tag depends on it."
                remedy = "It was deleted." if repair else "`tagbridge check --repair` deletes it."
                detail = f"{key} is damaged. {remedy} {use}"
                findings.problems.append(Problem(collection.name, None, "cache", detail, repair))


def check_embedding(
    context: Context, findings: Findings, download: Callable[[int, int], None] | None
) -> None:
    """With `download`, which is given the progress, it repairs what it can."""
    settings = context.settings
    with context.database.read() as connection:
        taggers = {settings.tagger, *(each.tagger for each in collections.every(connection))}
    if not any(TAGGERS[name].uses_embedding for name in taggers):
        findings.notes.append("The embedding model was not checked, because nothing uses it.")
        return
    try:
        faults = Embedder.verify(settings.embedding_model, settings.cache_dir, download)
    except ModelUnavailableError as error:
        findings.problems.append(Problem(None, None, "embedding model", str(error)))
        return
    if faults is None:
        findings.notes.append("The embedding model is not downloaded yet. A start downloads it.")
    for file, detail, repaired in faults or ():
        findings.problems.append(
            Problem(None, None, "embedding model", f"{file}: {detail}", repaired)
        )
    findings.problems += _of_graphs(settings.cache_dir, repair=download is not None)


def _of_graphs(cache_dir: Path, *, repair: bool) -> Iterator[Problem]:
    from tagbridge_models.embedding.graph_file import GraphFile  # OpenVINO is slow to import.

    for path in sorted(cache_dir.glob("*.graph")):
        if GraphFile.open(path) is None and path.exists():
            if repair:
                path.unlink(missing_ok=True)
            remedy = "It was deleted." if repair else "`tagbridge check --repair` deletes it."
            yield Problem(None, None, "cache", f"{path} is damaged. {remedy} {_DISCARDED}", repair)


def _is_listed(context: Context, collection_pk: int, version: str) -> bool:
    """False if a running server has deleted the model or its collection meanwhile."""
    with context.database.read() as connection:
        trained = collections.trained(connection, collection_pk)
        is_deleted = collection_pk in collections.hidden(connection)
    return not is_deleted and any(model.version == version for model in trained)


def _installed_data() -> list[metadata.PackagePath]:
    """An editable installation lists none."""
    files = metadata.files("tagbridge") or ()
    return [file for file in files if file.parts[:2] == ("tagbridge_models", "data")]


def _differs(file: metadata.PackagePath) -> bool:
    if file.hash is None:
        return False
    try:
        digest = hashlib.new(file.hash.mode, file.read_binary()).digest()
    except OSError:
        return True
    return base64.urlsafe_b64encode(digest).rstrip(b"=").decode() != file.hash.value
