"""Collections, their training and retagging."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from tagbridge.api.dependencies import COLLECTION, AppCaller, AppContext, Name, PathCollection
from tagbridge.api.problems import problems
from tagbridge.errors import ForbiddenError
from tagbridge.schemas.collections import (
    CollectionChange,
    CollectionInfo,
    CollectionList,
    NewName,
    Removal,
)
from tagbridge.schemas.jobs import Job
from tagbridge.schemas.teaching import Quality, TrainingRequest
from tagbridge.services.library import collections
from tagbridge.services.runtime import jobs
from tagbridge.services.tagging import audit, training

router = APIRouter(tags=["Collections"])


@router.get("/v1/collections")
def list_collections(context: AppContext) -> CollectionList:
    """Every collection, with its counts."""
    return collections.describe_all(context)


@router.put(
    COLLECTION,
    responses={201: {"model": CollectionInfo, "description": "Created"}, **problems(409)},
)
def put_collection(
    context: AppContext,
    caller: AppCaller,
    name: Name,
    response: Response,
    change: CollectionChange | None = None,
) -> CollectionInfo:
    """Create a collection, set its public view, or switch its tagger or model, which retags it."""
    if change and "public" in change.model_fields_set and not caller.is_at_least("admin"):
        raise ForbiddenError("Only a key with the role admin may change `public`.")
    info, created = collections.put(context, name, change or CollectionChange())
    response.status_code = 201 if created else 200
    return info


@router.get(COLLECTION)
def get_collection(context: AppContext, collection: PathCollection) -> CollectionInfo:
    """A collection's tagger, counts and trained versions."""
    return collections.describe(context, collection)


@router.delete(COLLECTION, status_code=204)
def delete_collection(context: AppContext, collection: PathCollection) -> None:
    """Delete a collection with its stored files and models. `default` is left new and empty."""
    collections.delete(context, collection)


@router.post(f"{COLLECTION}/rename", responses=problems(409))
def rename_collection(
    context: AppContext, collection: PathCollection, new: NewName
) -> CollectionInfo:
    """Rename a collection. Its old URLs stop working. `default` is left new and empty."""
    return collections.rename(context, collection, new.name)


@router.post(f"{COLLECTION}/train", status_code=202)
def train(
    context: AppContext, collection: PathCollection, request: TrainingRequest | None = None
) -> Job:
    """Train a tagger on the human tags. The job's `result` compares it with the tagger in use."""
    job_id = training.enqueue(context, collection, request or TrainingRequest())
    return jobs.submit(context, job_id)


@router.get(f"{COLLECTION}/quality")
def get_quality(
    context: AppContext,
    collection: PathCollection,
    precision: Annotated[float, Query(gt=0, lt=1)] = 0.9,
) -> Quality:
    """From the audit's answers: the confidence from which machine tags reach a precision."""
    return audit.quality(context, collection, precision)


@router.post(f"{COLLECTION}/retag", status_code=202)
def retag(context: AppContext, collection: PathCollection) -> Job:
    """Tag every image again. Human tags and rejections stay."""
    return collections.start_retagging(context, collection)


@router.delete(f"{COLLECTION}/machine-tags")
def remove_machine_tags(context: AppContext, collection: PathCollection) -> Removal:
    """Remove the machine tags of all images. Retagging brings them back."""
    return Removal(removed=collections.remove_machine_tags(context, collection))
