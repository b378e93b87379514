"""The three ways to ask a search: for a reply, for the ids of a page, or for every match."""

from dataclasses import replace

import numpy as np

from tagbridge.db import changes
from tagbridge.db.collections import Collection
from tagbridge.schemas.search import SearchReply
from tagbridge.schemas.search import SearchRequest as SearchRequest
from tagbridge.search.query.model import Example
from tagbridge.services.library.presenter import Presenter
from tagbridge.services.runtime.context import Context
from tagbridge.services.search import reply
from tagbridge.services.search.execution import check as check
from tagbridge.services.search.execution import executed


def search(
    context: Context, presenter: Presenter, request: SearchRequest, example: Example | None = None
) -> SearchReply:
    with executed(context, presenter.collection, request, example) as outcome:
        return reply.build(replace(presenter, min_confidence=request.min_confidence), outcome)


def ranked_ids(
    context: Context, collection: Collection, request: SearchRequest, example: Example | None = None
) -> list[str]:
    """The ids of the results that `search` would show."""
    with executed(context, collection, request, example) as outcome:
        return changes.ids(outcome.connection, outcome.pks(outcome.page()))


def matching_pks(
    context: Context, collection: Collection, request: SearchRequest, *, paged: bool = False
) -> tuple[list[int], list[str]]:
    """The row keys of all matches, oldest first, and the search's warnings.

    Only with `paged` do `sort`, `limit` and `offset` choose among the matches. With `group_by`,
    they choose groups, and each brings all its matches.
    """
    with executed(context, collection, request, None) as outcome:
        if not paged:
            return np.sort(outcome.index.pks[outcome.ranking.every_row]).tolist(), outcome.warnings
        page, groups = outcome.page(), outcome.groups
        return outcome.pks(page if groups is None else groups.members(page)), outcome.warnings
