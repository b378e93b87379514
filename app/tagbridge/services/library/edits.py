"""What a person says about an item: tags, rejections, a category and metadata."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from tagbridge.db.collections import Collection
from tagbridge.db.items import Item
from tagbridge.db.provenance.statements import PERSON, Statement
from tagbridge.errors import InvalidInputError
from tagbridge.schemas.edits import ImagePatch
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.library import checks
from tagbridge.services.library.checks import tag_key as tag_key
from tagbridge.services.library.history import states
from tagbridge.services.library.history.states import State
from tagbridge.services.library.history.writing import Author, Step, Writer
from tagbridge.services.library.statements import claims, revision
from tagbridge.services.library.statements.claims import Claims, Stance
from tagbridge.services.runtime.context import Context


@dataclass(frozen=True)
class Edit:
    add_tags: tuple[str, ...] = ()
    reject_tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    category: str | None = None
    """None leaves it as it is, and the empty text clears it."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Merged key by key. A None deletes its key."""
    rename_tag: tuple[str, str] | None = None

    @classmethod
    def from_patch(cls, patch: ImagePatch) -> "Edit":
        return cls(
            tuple(patch.add_tags),
            tuple(patch.reject_tags),
            tuple(patch.remove_tags),
            (patch.category or "") if "category" in patch.model_fields_set else None,
            patch.metadata,
        )


def checked(context: Context, edit: Edit, thesaurus: Thesaurus) -> Edit:
    """The edit tidied, or an error before any work is done."""
    settings, key = context.settings, thesaurus.key
    checks.check_metadata(edit.metadata, settings)
    edit = replace(
        edit,
        add_tags=tuple(map(thesaurus.admit_human, checks.check_tags(edit.add_tags, settings))),
        reject_tags=checks.check_tags(edit.reject_tags, settings),
        remove_tags=checks.check_tags(edit.remove_tags, settings),
        category=edit.category and checks.check_tag(edit.category, settings, "category"),
    )
    rejected = {key(tag) for tag in edit.reject_tags}
    if both := [tag for tag in edit.add_tags if key(tag) in rejected]:
        raise InvalidInputError(f"The tag {both[0]!r} is both added and rejected. Choose one.")
    if edit.rename_tag is None:
        return edit
    old, new = (checks.check_tag(tag, settings) for tag in edit.rename_tag)
    if not (old and new):
        raise InvalidInputError("rename_tag needs a tag in `from` and another in `to`.")
    return replace(edit, rename_tag=(old, thesaurus.admit_human(new)))


def apply(
    context: Context,
    connection: Connection,
    locked: Collection,
    item: Item,
    edit: Edit,
    actor: str = "api",
) -> tuple[Item, int | None]:
    """Write a checked edit. If it would pass a limit, this raises before writing anything.

    Returns the item, and the history event unless nothing changed.
    """
    before = states.load(context, connection, [item])[item.pk]
    step = Step(item, before, edited(context, before, edit))
    writer = Writer(context, connection, locked, Author(actor))
    return writer.save(step) or item, writer.last_event


def edited(context: Context, state: State, edit: Edit, job_id: str | None = None) -> State:
    """A bulk edit marks its tags with `job_id`, so that its undo spares one confirmed since."""
    said = to_claims(context, state, edit)
    if job_id:
        said |= {s: one | {"job": job_id} for s, one in said.items() if s.startswith(claims.TAG)}
    statement = Statement(PERSON, "person", said)
    return replace(state, statements=revision.amend(state.statements, statement))


def to_claims(context: Context, state: State, edit: Edit) -> Claims:
    """Only a tag that the item has can be removed, and one that it has keeps its spelling."""
    decided = {decision.key: decision for decision in state.description.decisions}
    found: Claims = {}
    own = next((one.claims for one in state.statements if one.layer == "person"), {})

    def claim(tag: str, stance: Stance, paths: Sequence[Sequence[str]] = ()) -> None:
        key = tag_key(context, tag)
        earlier = {**own, **found}.get(claims.TAG + key, {}).get("paths", ())
        kept = dict.fromkeys(map(tuple, [*earlier, *paths])) if stance == "given" else ()
        found.update(claims.about_tag(key, tag, stance, list(kept)))

    for tag in edit.remove_tags:
        if earlier := decided.pop(tag_key(context, tag), None):
            claim(earlier.tag, "removed")
    if edit.rename_tag:
        old, new = edit.rename_tag
        if (earlier := decided.get(tag_key(context, old))) and not earlier.rejected:
            paths = [p for p in state.description.paths if tag_key(context, p[-1]) == earlier.key]
            claim(earlier.tag, "removed")
            claim(new, "given", [(*path[:-1], new) for path in paths])
    for words, rejected in ((edit.add_tags, False), (edit.reject_tags, True)):
        spellings = {key: one.tag for key, one in decided.items() if one.rejected == rejected}
        for tag in words:
            spelling = spellings.setdefault(tag_key(context, tag), tag)
            claim(spelling, "rejected" if rejected else "given")
    if edit.category is not None:
        found[claims.CATEGORY] = edit.category
    return found | claims.about_fields(edit.metadata)
