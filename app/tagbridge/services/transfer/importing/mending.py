"""Repairs stored files from an import's files that are known already, and so are not analysed."""

from contextlib import suppress
from functools import partial

from tagbridge.db import items
from tagbridge.db.database import chunks
from tagbridge.db.provenance import source_files
from tagbridge.errors import NotFoundError
from tagbridge.formats.listing import File
from tagbridge.jobs.run import Run
from tagbridge.services.library import files
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.opening import FILE_FAULTS
from tagbridge.services.transfer.importing.planning.matching import Plan
from tagbridge.services.transfer.importing.sources import Source

_BATCH = 500


def mend(context: Context, run: Run, source: Source, plan: Plan) -> None:
    """Only for stored originals. One in a folder is at hand whenever a preview is lost."""
    known = _known_files(context, run, source, plan)
    for pks in chunks(list(known), _BATCH):
        with context.database.read() as connection:
            found = items.by_pk(connection, pks)
        for item in filter(files.stores_original, found):
            run.check()
            read = partial(known[item.pk].read, context.settings.max_image_bytes)
            with suppress(*FILE_FAULTS, NotFoundError):
                files.mend(context, item, read)


def _known_files(context: Context, run: Run, source: Source, plan: Plan) -> dict[int, File]:
    """By picture. A folder's unchanged files are left out, so that importing it stays quick."""
    known = {m.stored.pk: m.picture.file for m in plan.matches if m.stored and m.same_bytes}
    pictures = source.listing.pictures if source.listing else ()
    if zipped := {one.file.id: one.file for one in pictures if one.file.location is None}:
        with context.database.read() as connection:
            rows = source_files.fingerprints(connection, run.job.collection_pk, source.name)
        return {pk: zipped[entry] for pk, entry, *_ in rows if entry in zipped} | known
    return known
