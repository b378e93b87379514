"""The searchable copies of metadata and document text."""

from collections.abc import Container, Sequence

from sqlalchemy import Connection, bindparam, delete, insert, select

from tagbridge.db import field_values
from tagbridge.db import tables as t
from tagbridge.db.bulk.keys import Keys, joined, split
from tagbridge.db.items import Item
from tagbridge.db.tokens import stored_tokens
from tagbridge_models.lexicon import Lexicon

_TITLE, _OTHER_FIELD = 1.0, 0.5
_PLAIN_LENGTH = 8

# A common word has a row for most items, so the keys are fetched joined into one string.
_HOLDERS = (
    select(t.item_words.c.weight, joined(t.item_words.c.item_pk))
    .where(t.item_words.c.collection_pk == bindparam("collection"))
    .where(t.item_words.c.word == bindparam("token"))
    .group_by(t.item_words.c.weight)
)


def reindex(
    connection: Connection,
    item: Item,
    lexicon: Lexicon,
    broader: Sequence[str] = (),
    private: Container[str] = (),
) -> None:
    """Call after changing an item's metadata, title or text.

    `broader` are the levels above its tags in their hierarchies, such as "France" above "Paris".
    The values of `private` keys can be filtered by, with the full key, but are not searched.
    """
    field_values.store(connection, item, private)
    values = list(field_values.flatten("", item.metadata))
    owner = {"collection_pk": item.collection_pk, "item_pk": item.pk}
    texts = [("title", item.title or ""), ("text", item.text or "")]
    texts += [(key, text) for key, text in values if key not in private]
    weights = _weights([*texts, *(("", level) for level in broader)], lexicon)
    word_rows = [{**owner, "word": word, "weight": weight} for word, weight in weights.items()]
    connection.execute(delete(t.item_words).where(t.item_words.c.item_pk == item.pk))
    if word_rows:
        connection.execute(insert(t.item_words), word_rows)


def holders(connection: Connection, collection_pk: int, token: str) -> list[tuple[float, Keys]]:
    """The items whose text has a token, grouped by the token's weight in them."""
    rows = connection.execute(_HOLDERS, {"collection": collection_pk, "token": token})
    return [(weight, split(pks)) for weight, pks in rows]


def _weights(fields: list[tuple[str, str]], lexicon: Lexicon) -> dict[str, float]:
    """Each token's weight in its best field. Titles weigh most, then short fields."""
    weights: dict[str, float] = {}
    for key, text in fields:
        tokens = stored_tokens(text, lexicon)
        most, total = _TITLE if field_values.is_title(key) else _OTHER_FIELD, tokens.total()
        for token, count in tokens.items():
            density = count / (count + (total - count) / _PLAIN_LENGTH)
            weight = round(most * (0.6 + 0.4 * density), 2)
            weights[token] = max(weight, weights.get(token, 0))
    return weights
