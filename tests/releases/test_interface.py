"""A program written against a release keeps working: routes, commands, settings, `create_app`."""

import copy
import json
from pathlib import Path
from typing import Annotated, Literal

import pytest
import typer
from pydantic import BaseModel
from pydantic_settings import BaseSettings, SettingsConfigDict

from releases import interface
from releases.compatibility import breaks

SNAPSHOTS = sorted(Path(__file__).parent.glob("*/interface.json"))
RELEASED = json.loads((Path(__file__).parent / "b32c018" / "interface.json").read_text())

# Changes that look like breaks but that no earlier program can notice, such as a reply field that
# is left out only when a new parameter asks for that. The end of the reported line, and the reason.
HARMLESS: dict[str, str] = {}

IMAGES = "paths|/v1/collections/{name}/images"
LIMIT = f"{IMAGES}|get|parameters|1"
GONE = object()
TEXT, NULL = {"type": "string"}, {"type": "null"}


@pytest.mark.parametrize("snapshot", SNAPSHOTS, ids=lambda path: path.parent.name)
def test_nothing_released_is_gone_retyped_or_newly_required(snapshot):
    found = breaks(json.loads(snapshot.read_text()), interface.describe())
    assert [line for line in found if not line.endswith(tuple(HARMLESS))] == []


def edited(place, value):
    """The released interface with one value replaced. `|` separates the keys that lead to it."""
    whole = node = copy.deepcopy(RELEASED)
    *way, last = [int(key) if len(key) == 1 else key for key in place.split("|")]
    for key in way:
        node = node[key]
    if value is GONE:
        del node[last]
    else:
        node[last] = value
    return whole


@pytest.mark.parametrize(
    ("place", "value", "report"),
    [
        (f"{IMAGES}|get", GONE, "GET /v1/collections/{}/images: is gone"),
        (f"{IMAGES}|post|responses|202", GONE, "202: is gone"),
        (LIMIT, GONE, "query limit: is gone"),
        (f"{LIMIT}|required", True, "query limit: is now required"),
        (f"{LIMIT}|schema|type", "string", "query limit: no longer accepts integer"),
        (f"{LIMIT}|schema|maximum", 100, "query limit: has a tighter maximum"),
        (f"{LIMIT}|schema|minimum", 2, "query limit: has a tighter minimum"),
        (f"{LIMIT}|schema|default", 50, "query limit: its default has changed"),
        ("paths|/v1/annotate|post|requestBody|content|application/octet-stream", GONE, "is gone"),
        ("paths|/v1/collections/{name}|put|requestBody|required", True, "body: is now required"),
        ("schemas|ImagePatch|properties|add_tags", GONE, "add_tags: is gone"),
        ("schemas|ImagePatch|properties|add_tags|items|maxLength", 9, "tighter maxLength"),
        ("schemas|ImagePatch|properties|category", TEXT, "category: no longer accepts null"),
        ("schemas|ImagePatch|required", ["category"], "category: is now required"),
        ("schemas|NewDocument|properties|title|enum", ["a"], "no longer accepts any string"),
        ("schemas|NewDocument|properties|title|pattern", "a+", "title: has a new pattern"),
        ("schemas|TrainingRequest|properties|tagger|enum", ["learned"], "no longer accepts bhmmm"),
        ("schemas|TrainingRequest|properties|params|additionalProperties", TEXT, "accepts number"),
        ("schemas|Body_upload_image|additionalProperties", False, "accepts other fields"),
        ("schemas|Tag|properties|synset", GONE, "tags[] synset: is gone"),
        ("schemas|Tag|properties|confidence", TEXT, "confidence: is no longer number"),
        ("schemas|Tag|properties|tag", {"anyOf": [TEXT, NULL]}, "tag: may now be null"),
        ("schemas|Tag|properties|source|enum", ["human"], "is never machine any more"),
        ("schemas|Tag|required", ["tag"], "source: may now be left out"),
        ("schemas|Job|properties|created_at", TEXT, "created_at: has a new format"),
        ("schemas|DocumentResult|properties|title", GONE, "results[] title: is gone"),
        ("schemas|Problem|properties|detail", GONE, "detail: is gone"),
        ("commands|tagbridge move", GONE, "tagbridge move: is gone"),
        ("commands|tagbridge train|properties|--no-activate", GONE, "--no-activate: is gone"),
        ("commands|tagbridge serve|required", ["argument 1"], "argument 1: is now required"),
        ("settings|threads (TAGBRIDGE_THREADS)", GONE, "(TAGBRIDGE_THREADS): is gone"),
        ("settings|threads (TAGBRIDGE_THREADS)|needed", True, "is now required"),
        ("settings|allow_open (TAGBRIDGE_ALLOW_OPEN)|type", "string", "no longer accepts boolean"),
        ("functions|create_app|required", ["settings"], "create_app settings: is now required"),
    ],
)
def test_a_break_is_reported(place, value, report):
    assert any(line.endswith(report) for line in breaks(RELEASED, edited(place, value)))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("paths|/v1/new", {"get": {"responses": {}}}),
        (f"{LIMIT}|schema", {"type": "number", "maximum": 5000}),
        ("schemas|ImagePatch|properties|note", TEXT),
        ("schemas|VocabularyTerm|properties|parents", TEXT),
        ("schemas|TrainingRequest|properties|activate", {"anyOf": [{"type": "boolean"}, TEXT]}),
        ("schemas|TrainingRequest|properties|tagger", TEXT),
        ("schemas|Tag|properties|box", TEXT),
        ("schemas|Tag|properties|source|enum", ["human", "machine", "other"]),
        ("schemas|Tag|properties|synset", TEXT),
        ("commands|tagbridge export|required", []),
        ("commands|tagbridge export|properties|--new", TEXT),
        ("settings|new (TAGBRIDGE_NEW)", {**TEXT, "needed": False}),
    ],
)
def test_an_addition_or_widening_is_no_break(place, value):
    assert breaks(RELEASED, edited(place, value)) == []


def test_schemas_and_path_parameters_may_be_renamed():
    text = json.dumps(RELEASED).replace('Image"', 'Picture"').replace("{name}", "{collection}")
    assert "Picture" in json.loads(text)["schemas"]
    assert breaks(RELEASED, json.loads(text)) == []


def test_breaks_in_real_commands_settings_and_functions_are_seen():
    def described(command, model):
        app = typer.Typer(add_completion=False)
        app.command()(command)
        return {
            **RELEASED,
            "commands": dict(interface.commands(typer.main.get_command(app), "run")),
            "settings": interface.settings(model),
        }

    def before(size: int = 1, mode: Literal["a", "b"] | None = None, name: str = "") -> None: ...

    def after(
        name: Annotated[str, typer.Option()],
        size: Annotated[int, typer.Option(max=9)] = 1,
        mode: Literal["a", "c"] | None = None,
    ) -> None: ...

    class Before(BaseSettings):
        model_config = SettingsConfigDict(env_prefix="X_")
        port: int = 1

    class After(Before):
        port: bool

    assert set(breaks(described(before, Before), described(after, After))) == {
        "run --name: is now required",
        "run --size: has a tighter maximum",
        "run --mode: no longer accepts b",
        "setting port (X_PORT): is now required",
        "setting port (X_PORT): no longer accepts integer",
    }

    def create_app(*, settings: BaseModel | None = None) -> None: ...

    moved = {**RELEASED, "functions": {"create_app": interface.function(create_app)}}
    assert breaks(RELEASED, moved) == [
        "create_app settings: no longer accepts Settings",
        "create_app argument 1: is gone",
    ]
