"""A search's request and reply."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from tagbridge.schemas.base import Reply, when_given
from tagbridge.schemas.items import Document, DocumentWithoutText, Image
from tagbridge.schemas.vocabulary import LABEL_HELP, LANGUAGE, LANGUAGE_HELP
from tagbridge.search.index.bags import Bag
from tagbridge.search.rankers import RANKERS
from tagbridge.search.scoring.filtering import Scope

REPEATABLE = ("like", "tag", "filter", "any", "has", "lacks", "folder", "facets")
"""The parameters that take a list, or one text in its place."""

_MOST_REPEATS = 100
_MOST_FACETS = 60


def _known_ranker(name: str) -> str:
    if name not in RANKERS:
        raise ValueError(f"choose one of {', '.join(RANKERS)}")
    return name


RankerName = Annotated[
    str, AfterValidator(_known_ranker), Field(json_schema_extra={"enum": [*RANKERS]})
]


class SearchRequest(BaseModel):
    """With neither `q` nor an example, it browses what the filters match."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"q": "tiger, river -snow"}]})

    q: str = Field(
        default="",
        description="Words, a sentence, a name, a number or a file name. Commas separate phrases, "
        "quoted words must stand in that order, and `-word` or `without word` excludes.",
    )
    spelling: Literal["auto", "off"] = Field(
        default="auto",
        description="`auto` replaces a misspelt word that finds nothing with a close one from the "
        "collection, and reports that in `corrected`.",
    )
    full_text: bool = Field(
        default=True, description="If false, documents come without their `text`."
    )
    like: list[str] = Field(
        default=[], max_length=_MOST_REPEATS, description="Ids of stored examples."
    )
    region: str | None = Field(
        default=None,
        description="`left,top,right,bottom`, each from 0 to 1: use only that part of the example, "
        "which is `file` or one `like`.",
        examples=["0.5,0,1,0.5"],
    )
    scope: Scope = "images"
    ranker: RankerName | None = Field(
        default=None, description="By default `hybrid` where there are embeddings, else `words`."
    )
    bag: Bag = Field(default="both", description="Which stored tags count.")
    tag: list[str] = Field(
        default=[],
        max_length=_MOST_REPEATS,
        description="Results must carry each, or a synonym or a descendant of it.",
    )
    filter: list[str] = Field(
        default=[],
        max_length=_MOST_REPEATS,
        description="On metadata: `key=value`, or with `!=`, `>`, `>=`, `<` or `<=`. "
        "`key=1850..1859` is a range. Equalities on one key are alternatives; all else must hold.",
    )
    any: list[str] = Field(
        default=[], max_length=_MOST_REPEATS, description="Filters of which one must hold."
    )
    has: list[str] = Field(
        default=[], max_length=_MOST_REPEATS, description="Metadata keys that must have a value."
    )
    lacks: list[str] = Field(
        default=[], max_length=_MOST_REPEATS, description="Metadata keys that must have none."
    )
    folder: list[str] = Field(
        default=[],
        max_length=_MOST_REPEATS,
        description="The id must lie in one of these folders, or in a subfolder.",
    )
    facets: list[str] = Field(
        default=[], max_length=_MOST_FACETS, description="Metadata keys whose values are counted."
    )
    facet_limit: int = Field(
        default=30, ge=1, le=1000, description="The most values listed for each key in `facets`."
    )
    alternatives: bool = Field(
        default=False,
        description="Also count what could be chosen in place of the filters on each key in "
        "`facets`. The reply has that in `facets.alternatives`.",
    )
    group_by: str | None = Field(
        default=None,
        description="A metadata key, or `duplicates`. Each group gives only its first result, "
        "and `total` and the facets count groups.",
    )
    min_confidence: float = Field(
        default=0,
        ge=0,
        le=1,
        description="Machine tags below it are not matched, counted or shown.",
    )
    cutoff: Literal["auto", "off"] = Field(
        default="auto", description="`auto` keeps only real matches; `off` ranks everything."
    )
    sort: str = Field(
        default="relevance",
        description="`relevance`, `created_at` or a metadata key. A leading `-` reverses.",
    )
    limit: int = Field(default=20, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=2**31)
    lang: str | None = Field(default=None, pattern=LANGUAGE, description=LANGUAGE_HELP)

    @field_validator("region", mode="before")
    @classmethod
    def _region_as_text(cls, value: object) -> object:
        """A JSON body may give a reply's `box` as it came."""
        if value is None or value == "":
            return None
        return ",".join(map(str, value)) if isinstance(value, list) and value else str(value)


class Match(Reply):
    query: str = Field(examples=["feline"])
    tag: str = Field(
        description="The tag that matched. For a text match, the words as they stand in `excerpt`.",
        examples=["tiger"],
    )
    distance: int = Field(description="Steps between the two words; 0 in a text.", examples=[2])
    field: str | None = when_given(
        "For a text match: a metadata key, `id`, `file_name`, `folder`, `tags`, or a document's "
        "`title` or `text`."
    )
    excerpt: str | None = when_given(
        "For a text match: plain text from around the words, with `…` where it was cut."
    )


class Group(Reply):
    value: str | None = Field(
        description="What the group's items share, or for `duplicates` the oldest picture's id. "
        "Null for an item without the key, which stands alone.",
        examples=["29.100.129"],
    )
    count: int = Field(description="How many matches the result stands for.", examples=[3])


class _Found(Reply):
    score: float = Field(description="Higher is better. Comparable within one search only.")
    distance: float | None = Field(description="Under `words`: the distance between the bags.")
    matches: list[Match] = Field(description="Which query word matched which tag or text.")
    matched_by: list[Literal["tags", "text", "look"]] = Field(
        description="`text` is catalogue or document text, and `look` the picture itself."
    )
    group: Group | None = when_given("Only with `group_by`.")


class ImageResult(_Found, Image):
    box: tuple[float, float, float, float] | None = Field(
        default=None,
        description="For a match by look, where it is: left, top, right and bottom, from 0 to 1. "
        "Null if it is the whole picture, or cannot be told.",
        examples=[[0.429, 0.143, 0.857, 0.714]],
    )


class DocumentResult(_Found, Document):
    pass


class DocumentResultWithoutText(_Found, DocumentWithoutText):
    """A document as `full_text=false` gives it."""


Result = (
    Annotated[ImageResult | DocumentResult, Field(discriminator="kind")] | DocumentResultWithoutText
)


class TagCount(Reply):
    tag: str = Field(examples=["tiger"])
    label: str | None = when_given(LABEL_HELP)
    count: int = Field(examples=[12])


class ValueCount(Reply):
    value: str = Field(
        description="`filter=KEY=VALUE` gives `count` results.", examples=["1850..1859"]
    )
    label: str | None = when_given("For a range of dates, a name to show, such as `1850s`.")
    count: int = Field(examples=[12])


class Facets(Reply):
    tags: list[TagCount] = Field(
        description="The commonest tags of all matches. `tag=TAG` gives `count` results."
    )
    metadata: dict[str, list[ValueCount]] = Field(
        default={},
        description="For each key in `facets`: its commonest values, or ranges of dates in order.",
    )
    alternatives: dict[str, list[ValueCount]] = Field(
        default={},
        description="With `alternatives`, for each key in `facets` that `filter` names: its values "
        "as if it did not. A value in place of that key's filters gives `count` results.",
    )


class SearchReply(Reply):
    scenario: Literal[1, 2, 3] = Field(
        description="1: words or a tagged example. 2: an untagged example against tagged images "
        "or documents. 3: an untagged example otherwise."
    )
    ranker: RankerName
    query_tags: list[str] = Field(
        description="The query's terms, then the examples' tags.", examples=[["feline"]]
    )
    corrected: str | None = Field(
        default=None,
        description="The query that was used in place of a misspelt `q`, or null.",
        examples=[None],
    )
    total: int
    complete: bool = Field(
        default=True,
        description="False if only the closest items were compared by look. `total` and the "
        "facets' counts may then be too low.",
    )
    results: list[Result]
    facets: Facets
    warnings: list[str] = Field(examples=[[]])


class TagUse(TagCount):
    human: int = Field(description="How many of `count` are human tags.", examples=[3])


class TagList(Reply):
    items: list[TagUse]
