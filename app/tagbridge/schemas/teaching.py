"""Training, review and the audit."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.schemas.base import Reply
from tagbridge.schemas.items import Image, Tag
from tagbridge.schemas.job_results import Compared as Compared
from tagbridge.schemas.job_results import Figures as Figures
from tagbridge.tagger_names import TrainableTaggerName
from tagbridge_models.taggers.registry import DEFAULT_TRAINED_TAGGER


class TrainingRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"tagger": DEFAULT_TRAINED_TAGGER}]}
    )

    tagger: TrainableTaggerName = DEFAULT_TRAINED_TAGGER
    params: dict[str, bool | int | float | str | None] = Field(
        default={}, description="The tagger's parameters and variants."
    )
    activate: bool | Literal["if-better"] = Field(
        default=True,
        description="Switch to the result and retag. With `if-better`, only if it is no worse "
        "than the tagger in use on the same held-out decisions.",
    )


Purpose: TypeAlias = Literal["teach", "audit"]


class Question(Reply):
    image: Image
    tag: Tag
    sensitive: bool = Field(
        default=False,
        description="Whether the word judges a person by appearance. The machine only asks about "
        "such a word, and never gives it.",
    )


class Review(Reply):
    items: list[Question]


class Precision(Reply):
    estimate: float | None = Field(default=None, description="The share of answers that were yes.")
    low: float | None = Field(default=None, description="A lower bound, with 95% assurance.")


class Quality(Reply):
    answers: int = Field(description="Audit answers about the present machine tags.")
    skipped: int = Field(description="Questions that were passed over. They count as wrong.")
    min_confidence: float | None = Field(
        description="The lowest bar at which machine tags reach the precision, with 95% "
        "assurance. Null while none can be shown to."
    )
    precision: Precision = Field(description="From `min_confidence` on, or else of all tags.")
    coverage: float = Field(description="The share of machine tags that pass the bar.")
    answers_needed: int | None = Field(description="Without a bar: about how many more to give.")
    stale: bool = Field(description="Whether new tags or a new vocabulary outdated all answers.")
    stale_answers: int = Field(description="Answers about earlier tags. They do not count.")
    detail: str = Field(description="The result, and what to do next, in words.")
