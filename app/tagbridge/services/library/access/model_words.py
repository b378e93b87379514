"""A trained model knows words from hidden pictures too. Those must not show through its answers."""

from collections.abc import Callable
from dataclasses import replace

from tagbridge.db.collections import Collection
from tagbridge.search.index.thesaurus import Thesaurus
from tagbridge.services.runtime import indexes
from tagbridge.services.runtime.context import Context
from tagbridge.settings import TaggerName
from tagbridge_models.taggers import siglip
from tagbridge_models.taggers.registry import TAGGERS


def are_private(
    context: Context, collection: Collection | None, tagger: TaggerName | None = None
) -> bool:
    """Whether the tagger's model may have been trained on something that the caller cannot see."""
    view = context.database.view
    if collection is None or not (view.filter or view.hides("category")):
        return False
    if tagger in (None, collection.tagger):
        return collection.model_version is not None
    return tagger is not None and not TAGGERS[tagger].built_in


def shown(
    context: Context, collection: Collection | None, tagger: TaggerName | None = None
) -> Callable[[str], bool]:
    """Tells which of a model's words the caller may see. Never call it inside a transaction."""
    if collection is None or not are_private(context, collection, tagger):
        return lambda _: True
    is_known, common = known(context, collection), set()
    if TAGGERS[tagger or collection.tagger].uses_embedding:
        common = {term.tag for term in siglip.default_vocabulary()}
    return lambda word: word in common or is_known(word)


def known(context: Context, collection: Collection) -> Callable[[str], bool]:
    """Tells whether a word is a term of the vocabulary, or a tag in the caller's index."""
    _, expansion = indexes.current(context, collection)
    return lambda word: bool(len(expansion.named(word)) or expansion.thesaurus.own_term(word))


def thesaurus(context: Context, collection: Collection | None) -> Thesaurus:
    """For looking up any word: without a trained model's, where those are private."""
    if collection and are_private(context, collection):
        collection = replace(collection, model_version=None)
    return context.models.thesaurus(collection)
