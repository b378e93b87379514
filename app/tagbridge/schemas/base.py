"""What all replies have in common."""

from functools import partial
from operator import is_
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Reply(BaseModel):
    """The base of every reply."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True, defer_build=True)


def when_given(description: str) -> Any:
    """A field that a reply leaves out while it has nothing to say."""
    return Field(default=None, description=description, exclude_if=partial(is_, None))
