"""Reads the files that are new, changed or moved, on several threads, and only as far as needed."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from tagbridge.db import collections, items
from tagbridge.db.collections import Collection
from tagbridge.db.database import chunks
from tagbridge.db.provenance.source_files import SourceFile
from tagbridge.db.provenance.statements import UNKNOWN, Layer, Statement
from tagbridge.formats.listing import File
from tagbridge.formats.metadata import Embedded, combine, drop_twins, read_embedded, xmp
from tagbridge.formats.names import split_suffix
from tagbridge.jobs.run import Run
from tagbridge.services.ingest import content as contents
from tagbridge.services.ingest.updates import Said, Update
from tagbridge.services.library import checks, files
from tagbridge.services.library.reports import Line
from tagbridge.services.library.statements.gathering import Gatherer
from tagbridge.services.runtime import model_change
from tagbridge.services.runtime.context import Context
from tagbridge.services.transfer.importing.opening import FILE_FAULTS
from tagbridge.services.transfer.importing.planning.comparing import Comparer
from tagbridge.services.transfer.importing.planning.matching import Match, Plan
from tagbridge.services.transfer.importing.requests import Options
from tagbridge.services.transfer.importing.sources import Source, fingerprint
from tagbridge_models.embedding import Embedder

_QUICK_BATCH = 100
_SPOOLED_BYTES = 2**21


@dataclass
class Read:
    match: Match
    update: Update | None = None
    """None if the picture failed."""
    errors: list[tuple[str, str]] = field(default_factory=list)
    """Those of the picture or of its sidecars."""
    lines: list[Line] = field(default_factory=list)
    resources: ExitStack = field(default_factory=ExitStack)


@dataclass(frozen=True)
class Reader:
    context: Context
    run: Run
    source: Source
    plan: Plan
    options: Options
    gatherer: Gatherer
    comparer: Comparer

    def batches(self) -> Iterator[list[Read]]:
        """Moves come first, since they free ids. Store each batch before taking the next."""
        quick = [match for match in self.plan.matches if not self._needs_analysis(match)]
        slow = [match for match in self.plan.matches if self._needs_analysis(match)]
        for matches in (quick, slow):
            matches.sort(key=lambda match: not match.moves)
        copies: list[Match] = []
        with ThreadPoolExecutor(self.context.settings.threads, "import") as pool:
            yield from self._overlapping(pool, chunks(quick, _QUICK_BATCH))
        threads, size = self.context.capacity.pace(self._prepare(slow)[1])
        with ThreadPoolExecutor(threads, "import") as pool:
            yield from self._overlapping(pool, self._without_copies(slow, size, copies))
            # By now each copy finds the embedding of its first in the database.
            yield from self._overlapping(pool, chunks(copies, size))

    def _prepare(self, matches: Sequence[Match]) -> tuple[Collection, Embedder | None]:
        """The collection as it is now. Loads its tagger, if these files need it."""
        self.run.check()
        with self.context.database.read() as connection:
            collection = collections.get(connection, self.run.job.collection_pk)
        if self.options.dry_run or not any(map(self._needs_analysis, matches)):
            return collection, None
        loaded = model_change.usable_tagger(
            self.context, collection, timeout=None, progress=lambda *_: self.run.check()
        )
        return collection, loaded.embedder

    def _needs_analysis(self, match: Match) -> bool:
        """A picture from a folder that now comes in a zip does, because its original is stored."""
        if not (match.stored and match.same_bytes) or match.stored.pk in self.plan.failed:
            return True
        return match.picture.file.location is None and match.stored.file.location is not None

    def _without_copies(
        self, matches: Sequence[Match], size: int, copies: list[Match]
    ) -> Iterator[Sequence[Match]]:
        """Sets aside, in `copies`, each file whose bytes an earlier one has."""
        sizes = Counter(match.picture.file.size for match in matches)
        seen = set()
        for chunk in chunks(matches, size):
            batch: list[Match] = []
            for match in chunk:
                file = match.picture.file
                digest = self.comparer.hash(file) if sizes[file.size] > 1 else None
                (copies if digest and digest in seen else batch).append(match)
                seen.add(digest)
            yield batch

    def _overlapping(
        self, pool: ThreadPoolExecutor, batches: Iterator[Sequence[Match]]
    ) -> Iterator[list[Read]]:
        """The pool reads one batch while the caller stores the one before."""
        earlier: list[Future[Read]] = []
        for batch in batches:
            collection, _ = self._prepare(batch)
            futures = [pool.submit(self._read, collection, match) for match in batch]
            yield [future.result() for future in earlier]
            earlier = futures
        yield [future.result() for future in earlier]

    def _read(self, collection: Collection, match: Match) -> Read:
        self.run.check()
        read = Read(match)
        try:
            checks.check_id(match.id)
            read.update = self._update(collection, read)
        except FILE_FAULTS as error:
            read.errors.append((match.entry, str(error)))
        except OSError as error:
            read.errors.append((match.entry, f"The file cannot be read ({error.strerror})."))
        return read

    def _update(self, collection: Collection, read: Read) -> Update:
        match, file = read.match, read.match.picture.file
        known = match.stored.file if match.stored else None
        update = Update(match.id, file_name=posixpath.basename(file.id))
        if known and match.takes_over and known.source != self.source.name:
            update.former_source = known.source
        sha256, current = known.sha256 if known else "", fingerprint(match.picture, self.options)
        analyse = self._needs_analysis(match)
        is_described = known and match.takes_over and known.source != UNKNOWN
        # After the picture's own version, a fingerprint tells of sidecars and options.
        if analyse or not (
            known and is_described and known.fingerprint.split()[1:] == current.split()[1:]
        ):
            data = file.path or self._unpack(file, read.resources)
            if analyse:
                tag = not self.options.dry_run
                update.content = contents.analyse(
                    self.context, collection, data, tag=tag, timeout=None
                )
                sha256 = update.content.sha256
            if not self._gather(read, update, data):
                current = f"{file.version} unread-sidecar"  # The next import tries it again.
        update.file = SourceFile(
            self.source.name, file.id, sha256, file.size, current, file.location
        )
        return update

    def _unpack(self, file: File, resources: ExitStack) -> BinaryIO:
        spool = resources.enter_context(SpooledTemporaryFile(_SPOOLED_BYTES))  # noqa: SIM115
        for piece in file.pieces(self.context.settings.max_image_bytes):
            spool.write(piece)
        return cast(BinaryIO, spool)

    def _gather(self, read: Read, update: Update, data: files.Source) -> bool:
        """Add what the file and its sidecars say. Returns whether every sidecar could be read."""
        picture, packets = read.match.picture, []
        for sidecar in picture.sidecars:
            try:
                content = sidecar.read(xmp.MAX_SIDECAR_BYTES)
                packets.append(xmp.read_packet(content))
            except FILE_FAULTS as error:
                read.errors.append((sidecar.id, str(error)))
                continue
            if sidecar.location is None and update.sidecar is None:
                update.sidecar = split_suffix(sidecar.id[:-4])[1] + sidecar.id[-4:], content
        stem = split_suffix(picture.file.id)[0]
        unlisted = self.source.unreadable_sidecars & {picture.file.id, stem}
        complete = len(packets) == len(picture.sidecars) and not unlisted
        beside, own = combine(packets), read_embedded(data)
        own = replace(own, tags=drop_twins(own.tags, beside.tags))
        beside = replace(beside, tags=drop_twins(beside.tags, own.tags))
        update.said += [
            self._said(read, "sidecar", beside, complete=complete),
            self._said(read, "file", own, complete=True),
        ]
        return complete

    def _said(self, read: Read, layer: Layer, embedded: Embedded, *, complete: bool) -> Said:
        identity = None
        if embedded.exported and read.match.stored:
            with self.context.database.read() as connection:
                stored = items.by_pk(connection, [read.match.stored.pk])
            identity = stored[0].identity if stored else None
        found = self.gatherer.from_file(embedded, identity)
        read.lines += [Line(read.match.entry, "left out", why) for why in found.problems]
        statement = Statement(self.source.name, layer, found.claims)
        return Said(statement, found.unread, complete)
