"""Catalogue rows: which pictures they name, what they say, and how they wait for a picture."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from tagbridge.courtesy import courteously
from tagbridge.db.provenance.statements import Layer, Statement
from tagbridge.db.provenance.waiting import WaitingRow
from tagbridge.db.tags import MachineTag
from tagbridge.errors import InvalidInputError
from tagbridge.formats.names import Name, NameIndex, split_suffix
from tagbridge.formats.records import Record, TagRecord
from tagbridge.services.ingest.updates import Said, Update
from tagbridge.services.library import checks
from tagbridge.services.library.statements.gathering import Gathered, Gatherer
from tagbridge_models.embedding.boxes import is_box

# With its stem, a reference must fit a PostgreSQL index entry.
_REFERENCE_BYTES = 2_100
_STEM_CHARS = 120
_RECORD = TypeAdapter(Record)


@dataclass(frozen=True, slots=True)
class Row:
    """A catalogue's row, or a sidecar that came without its picture."""

    source: str
    record: Record
    sidecar: bytes | None = None
    is_export: bool = False

    @property
    def layer(self) -> Layer:
        return layer_of(self.sidecar)

    @classmethod
    def from_waiting(cls, row: WaitingRow) -> "Row":
        record = _RECORD.validate_python(row.record)
        return cls(row.source, record, row.sidecar, row.record.get("is_export", False))

    def under(self, folder: str) -> "Row":
        return replace(self, record=replace(self.record, id=f"{folder}/{self.record.id}"))

    def to_waiting(self) -> WaitingRow:
        reference = self.record.id
        if len(checks.check_text(reference, "The id").encode()) > _REFERENCE_BYTES:
            raise InvalidInputError("This is too long to be an image's id. Check the id column.")
        record = _RECORD.dump_python(self.record, mode="json") | {"is_export": self.is_export}
        return WaitingRow(self.source, stem(reference), reference, record, self.sidecar)


def layer_of(sidecar: bytes | None) -> Layer:
    return "lone sidecar" if sidecar else "catalogue"


def stem(name: str) -> str:
    return Name.parse(name).stem[:_STEM_CHARS]


def pair(references: Iterable[str], names: NameIndex) -> dict[str, list[str]]:
    """Each reference's names. Where several references want one name, it goes to the closest."""
    claims = defaultdict(list)
    for reference in courteously(set(references)):
        wanted = Name.parse(reference)
        for name in names.closest(reference):
            depth = min(len(wanted.folders), len(name.folders))
            claim = depth, wanted.suffix in ("", name.suffix), wanted.folders == name.folders
            claims[name.text].append((claim, reference))
    pairs: dict[str, list[str]] = defaultdict(list)
    for text, rivals in courteously(claims.items()):
        best = max(claim for claim, _ in rivals)
        for claim, reference in rivals:
            if claim == best:
                # One sort of all names would stop every other thread for a tenth of a second.
                insort(pairs[reference], text)
    return pairs


def ambiguity(reference: str, names: Sequence[str]) -> str | None:
    """`a.tif` and `a.jpg` are one picture wherever they lie, but two files `a.jpg` may be two."""
    if len({split_suffix(name)[1].lower() for name in names}) == len(names):
        return None
    return (
        f"The catalogue's {reference!r} could mean {names[0]!r} or {names[1]!r}. "
        "Give the folder as well as the name."
    )


def add_to(update: Update, rows: Sequence[Row], gatherer: Gatherer) -> list[tuple[Row, str]]:
    """Make one statement of each source's rows. Returns what was left out of which row."""
    merged: dict[tuple[str, Layer, bool], Gathered] = {}
    problems = []
    for row in rows:
        found, exported = read(row, gatherer)
        problems += [(row, problem) for problem in found.problems]
        # An export only repeats, so it comes after the rows and files that it may be repeating.
        repeats = row.is_export or row.sidecar is not None
        total = merged.setdefault((row.source, row.layer, repeats), Gathered())
        total.claims |= found.claims
        total.unread |= found.unread
        update.exported_tags += exported
        if row.sidecar:
            update.sidecar = split_suffix(row.record.id)[1] + ".xmp", row.sidecar
    first: list[Said] = []
    for (source, layer, repeats), total in merged.items():
        statement = Statement(source, layer, total.claims)
        earlier = [one.statement.key for one in (*first, *update.said)]
        complete = statement.key not in earlier
        said = Said(statement, total.unread, complete, total.claims.keys() if repeats else ())
        (update.said if repeats else first).append(said)
    update.said[:0] = first
    return problems


def read(row: Row, gatherer: Gatherer) -> tuple[Gathered, list[MachineTag]]:
    """A row's claims, and those of its machine tags that still have their confidence and model."""
    found = gatherer.from_row(row.record)
    exported: list[MachineTag] = []
    for tag in row.record.tags:
        if tag.source == "machine" and tag.model and tag.confidence is not None and tag.tag.strip():
            with found.reading("", "A machine tag"):
                checks.check_tag_count(len(exported) + 1, gatherer.settings)
                exported.append(_machine_tag(tag, tag.model, tag.confidence, gatherer))
    return found, exported


def _machine_tag(tag: TagRecord, model: str, confidence: float, gatherer: Gatherer) -> MachineTag:
    if not 0 <= confidence <= 1:
        raise InvalidInputError(f"The confidence of {tag.tag!r} must lie between 0 and 1.")
    if tag.box and not is_box(tag.box):
        raise InvalidInputError(
            f"The box of {tag.tag!r} must be [left, top, right, bottom], from 0 to 1."
        )
    checks.check_text(model + (tag.synset or ""), "A model or synset")
    text = checks.check_tag(tag.tag, gatherer.settings)
    return MachineTag(gatherer.thesaurus.key(text), text, confidence, tag.synset, model, tag.box)
