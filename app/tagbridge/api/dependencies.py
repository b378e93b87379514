"""FastAPI dependencies and path parameters that several routes share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import Depends, Path, Query, Request

from tagbridge.api.access.gate import Access
from tagbridge.api.access.signed_urls import picture_query
from tagbridge.api.access.visitors import MOST_PIXELS
from tagbridge.db.collections import Collection
from tagbridge.services.library import collections
from tagbridge.services.library.access.callers import VISITOR, Caller
from tagbridge.services.library.presenter import Links, Presenter
from tagbridge.services.runtime.context import Context

COLLECTION = "/v1/collections/{name}"


async def _context(request: Request) -> Context:
    """Everything that a route reads, it reads through the caller's view."""
    context: Context = request.app.state.context
    access: Access = request.state.access
    if access.caller is VISITOR:
        pixels = {"max_image_pixels": min(context.settings.max_image_pixels, MOST_PIXELS)}
        context = replace(context, settings=context.settings.model_copy(update=pixels))
    return context.through(access.view)


async def _caller(request: Request) -> Caller:
    access: Access = request.state.access
    return access.caller


AppCaller = Annotated[Caller, Depends(_caller)]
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


async def _actor(caller: AppCaller) -> str:
    return caller.name


Actor = Annotated[str, Depends(_actor)]
"""Who asks, as history names them: their key's name, or `api` on a server without keys."""


async def _presenter_maker(
    request: Request, context: AppContext, caller: AppCaller, name: Name
) -> Callable[[], Presenter]:
    def make() -> Presenter:
        access: Access = request.state.access
        collection = access.collection or collections.get(context, name)
        query = partial(picture_query, caller, collection)
        links = Links(request.scope.get("root_path", ""), query)
        return collections.presenter(context, collection, links)

    return make


PresenterMaker = Annotated[Callable[[], Presenter], Depends(_presenter_maker)]
"""Call it in a thread. It spares a route the handover that `PathPresenter` takes."""


def _presenter(make: PresenterMaker) -> Presenter:
    return make()


PathPresenter = Annotated[Presenter, Depends(_presenter)]
