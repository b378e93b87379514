"""A collection's own words, and what a word means."""

from pydantic import BaseModel, ConfigDict, Field

from tagbridge.schemas.base import Reply
from tagbridge.schemas.jobs import Job
from tagbridge_models.terms import LANGUAGE_PATTERN, Assign

LANGUAGE = f"^({LANGUAGE_PATTERN})?$"
LANGUAGE_HELP = "A language, such as `de`. Tags then also carry their `label` in it."
LABEL_HELP = "With `lang`: the vocabulary's name for the tag in that language, or else the tag."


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
    default_assign: Assign | None = Field(
        default=None,
        description="In a reply, it repeats `assign` if that is only the default. A term that is "
        "sent with the two equal is stored without an `assign` of its own.",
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
        default=[], description="Without any, the tagger uses its default words."
    )
    blocked: list[str] = Field(default=[], description="Never given as machine tags.")
    strict: bool = Field(
        default=False,
        description="People, too, may only give these terms. A typed synonym becomes its term.",
    )
    uris: dict[str, str] | None = Field(
        default=None,
        description="URIs by tag, as imported catalogues gave them. If left out, they are kept.",
        examples=[{"Cranes": "https://www.wikidata.org/wiki/Q25365"}],
    )
    loading: bool = Field(
        default=False,
        description="True while the tagger keeps its earlier words, because many new terms are "
        "still to be embedded. It is ignored in a request.",
        json_schema_extra={"readOnly": True},
    )


class VocabularyPage(Reply):
    """A part of a vocabulary. Change it with `PATCH`."""

    terms: list[VocabularyTerm]
    found: int = Field(description="How many terms match, on all pages.", examples=[1])
    total: int = Field(description="How many terms the vocabulary has.", examples=[130])
    blocked: list[str] = Field(description="The first 1,000 blocked words that match.")
    blocked_total: int = Field(description="How many words are blocked.", examples=[0])
    strict: bool
    loading: bool = Field(description="True while the tagger keeps its earlier words.")


class VocabularyChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    add: list[VocabularyTerm] = Field(
        default_factory=list,
        description="New terms. For a term that exists, only the given fields change.",
    )
    remove: list[str] = Field(default_factory=list, description="The tags of terms to remove.")
    block: list[str] = Field(default_factory=list)
    unblock: list[str] = Field(default_factory=list)
    strict: bool | None = None


class VocabularyJob(Job):
    """The job after which the machine tags follow the saved vocabulary."""

    terms: int = Field(description="How many terms the vocabulary now has.", examples=[130])
    warnings: list[str] = Field(
        description="What was left out or changed, and why.",
        examples=[["Rows without a tag were left out: row 7."]],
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
