"""Each kind of input: its samples, its parser, and its way through the service."""

from collections.abc import Callable
from dataclasses import dataclass

from fuzzing import parsers, routes, samples
from tagbridge.errors import TagbridgeError


@dataclass(frozen=True)
class Target:
    samples: Callable
    parse: Callable | None
    """None for input that is read against a collection."""
    send: Callable

    def accepts(self, data):
        try:
            self.parse(data)
        except TagbridgeError as error:
            assert 400 <= error.status < 500 and str(error)
            return False
        return True


TARGETS = {
    "images": Target(samples.images, parsers.image, routes.image),
    "zips": Target(samples.zips, parsers.archive, routes.imported),
    "sidecars": Target(samples.sidecars, parsers.sidecar, routes.sidecar),
    "catalogues": Target(samples.catalogues, parsers.catalogue, routes.imported),
    "workbooks": Target(samples.workbook_parts, parsers.workbook, routes.workbook),
    "vocabularies": Target(samples.vocabularies, parsers.vocabulary_file, routes.vocabulary),
    "dates": Target(samples.dates, parsers.date, routes.date),
    "queries": Target(samples.queries, None, routes.query),
    "filters": Target(samples.filters, None, routes.condition),
    "metadata": Target(samples.metadata, None, routes.metadata),
}
