"""Named keys, and who the caller is."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from tagbridge.api.dependencies import AppCaller, AppContext
from tagbridge.api.problems import problems
from tagbridge.schemas.access import CreatedKey, Identity, KeyList, NewKey
from tagbridge.services.library.access import callers, keys

router = APIRouter(tags=["Keys"])


@router.get("/v1/me")
def get_identity(context: AppContext, caller: AppCaller, request: Request) -> Identity:
    """The caller's name, role and collections. A visitor is told the open collections."""
    names = None if caller.collections is None else list(caller.collections)
    return Identity(
        name=caller.name,
        role=caller.role,
        collections=callers.open_collections(context) if caller.role == "visitor" else names,
        expires_at=caller.key.expires_at if caller.key else None,
        needs_key=request.app.state.gate.needs_key,
    )


@router.post("/v1/keys", status_code=201, responses=problems(409))
def create_key(context: AppContext, new: NewKey, response: Response) -> CreatedKey:
    """Make a key. From a server's first key on, every request needs one."""
    response.headers["Cache-Control"] = "no-store"
    return keys.create(context, new)


@router.get("/v1/keys")
def list_keys(context: AppContext) -> KeyList:
    """The named keys, without their secrets."""
    return keys.every(context)


@router.delete("/v1/keys/{name}", status_code=204, responses=problems(409))
def revoke_key(
    context: AppContext, name: Annotated[str, Path(description="The key.", examples=["website"])]
) -> None:
    """Revoke a key, and the picture URLs that were signed for it, at once on every replica."""
    keys.revoke(context, name)
