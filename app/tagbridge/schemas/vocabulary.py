"""A collection's own words, and what a word means."""

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.schemas.base import Reply
from tagbridge_models.terms import Assign


class VocabularyTerm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tag: str = Field(examples=["crane"])
    synonyms: list[str] = Field(default=[], examples=[["common crane"]])
    parent: str | None = Field(
        default=None, description="A broader term: the first of `parents`.", examples=["bird"]
    )
    parents: list[str] = Field(
        default=[], description="All its broader terms.", examples=[["bird", "wetland wildlife"]]
    )
    labels: dict[str, list[str]] = Field(
        default={},
        description="Its names by language, with the preferred name first.",
        examples=[{"de": ["Kranich"], "fr": ["grue"]}],
    )
    assign: Assign | None = Field(
        default=None,
        description="`auto`: may become a machine tag. `review`: is only offered in the review "
        "queue. `never`: only people give it.",
    )
    synset: str | None = Field(
        default=None, description="A WordNet sense.", examples=["crane.n.05"]
    )
    description: str | None = Field(
        default=None, description="Tells the model what is meant.", examples=["a wading bird"]
    )
    uri: str | None = Field(default=None, examples=["https://www.wikidata.org/wiki/Q25365"])


class Vocabulary(BaseModel):
    model_config = ConfigDict(extra="forbid")

    terms: list[VocabularyTerm] = Field(
        default=[], description="None means the tagger's own words."
    )
    blocked: list[str] = Field(default=[], description="Never given as machine tags.")
    strict: bool = Field(
        default=False,
        description="People, too, may only give these terms. A typed synonym becomes its term.",
    )


class Neighbour(Reply):
    tag: str = Field(examples=["lion"])
    synset: str | None = Field(examples=["lion.n.01"])
    distance: int = Field(description="Edges in WordNet.", examples=[2])


class Concept(Reply):
    word: str = Field(examples=["tiger"])
    synset: str | None = Field(description="Its sense as a tag.", examples=["tiger.n.02"])
    synonyms: list[str] = Field(examples=[["panthera tigris"]])
    ancestors: list[str] = Field(
        description="Broader words, nearest first.", examples=[["big cat", "feline"]]
    )
    nearest: list[Neighbour] = Field(description="The vocabulary's closest words.")
