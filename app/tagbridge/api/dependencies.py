"""FastAPI dependencies and path parameters that several routes share."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import Depends, Path, Query, Request

from tagbridge.api.signed_urls import signed_query
from tagbridge.db.collections import Collection
from tagbridge.db.views import View
from tagbridge.services.library import collections
from tagbridge.services.library.presenter import Links, Presenter
from tagbridge.services.runtime.context import Context

COLLECTION = "/v1/collections/{name}"


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    if context.settings.has_key and getattr(request.state, "role", None) != "admin":
        view = View(restricted=True, hides_private=True)
        return replace(context, database=context.database.through(view))
    return context


AppContext = Annotated[Context, Depends(_context)]
Name = Annotated[str, Path(description="The collection.", examples=["default"])]
Id = Annotated[str, Path(description="It may hold slashes.", examples=["zoo/tiger.jpg"])]


def _collection(context: AppContext, name: Name) -> Collection:
    return collections.get(context, name)


def _optional_collection(
    context: AppContext,
    collection: Annotated[str | None, Query(description="A collection's name.")] = None,
) -> Collection | None:
    return collections.get(context, collection) if collection else None


PathCollection = Annotated[Collection, Depends(_collection)]
QueryCollection = Annotated[Collection | None, Depends(_optional_collection)]


async def _actor(request: Request) -> str:
    return str(getattr(request.state, "role", "api"))


Actor = Annotated[str, Depends(_actor)]
"""Who asks, as history names them: `admin` with the full key, and else `api`."""


def _presenter(request: Request, context: AppContext, collection: PathCollection) -> Presenter:
    sign = partial(signed_query, context.settings) if context.settings.has_key else None
    links = Links(request.scope.get("root_path", ""), sign)
    return collections.presenter(context, collection, links)


PathPresenter = Annotated[Presenter, Depends(_presenter)]
