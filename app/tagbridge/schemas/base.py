"""What all replies have in common."""

from pydantic import BaseModel, ConfigDict


class Reply(BaseModel):
    """The base of every reply."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)
