"""The audit queue and `quality`, on machine tags whose truth the test knows."""

import json
import re
import uuid
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import kstest
from typer.testing import CliRunner

from databases import DATABASES, installation
from service import environment, finished, picture, running, upload
from shelves import Shelf
from tagbridge.cli import app
from tagbridge.db import collections

WORDS = ("boat", "dog", "sky")


@pytest.fixture(scope="module", params=DATABASES)
def server(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    with installation(request.param, folder) as settings, running(settings) as client:
        yield client


@pytest.fixture
def shelf(server):
    """Has 300 machine tags, with confidences that are spread evenly from 0.5 to 1."""
    shelf = Shelf(server.app.state.context, uuid.uuid4().hex)
    shelf.url = f"/v1/collections/{shelf.name}"
    server.put(shelf.url, json={})
    shelf.sure = np.linspace(0.5, 1, 300).round(4).reshape(100, 3).tolist()
    shelf.images = {
        str(n): {"machine": dict(zip(WORDS, row, strict=True))} for n, row in enumerate(shelf.sure)
    }
    shelf.put_many(shelf.images)
    return shelf


def asked(server, shelf, limit):
    items = server.get(f"{shelf.url}/review", params={"purpose": "audit", "limit": limit}).json()
    return [(q["image"]["id"], q["tag"]["tag"], q["tag"]["confidence"]) for q in items["items"]]


def answer(server, shelf, questions, right_from=0.0):
    for id, tag, confidence in questions:
        field = "add_tags" if confidence >= right_from else "reject_tags"
        assert server.patch(f"{shelf.url}/images/{id}", json={field: [tag]}).is_success


def quality(server, shelf, **params):
    return server.get(f"{shelf.url}/quality", params=params).json()


def test_the_order_is_random_and_stays_and_has_each_tag_once(server, shelf):
    every = asked(server, shelf, 1000)
    assert len(set(every)) == 300 and asked(server, shelf, 10) == every[:10]
    assert kstest([(c - 0.5) * 2 for *_, c in every[:100]], "uniform").pvalue > 0.01
    answer(server, shelf, every[:1])
    assert asked(server, shelf, 9) == every[1:10]


def test_answers_give_a_bar_that_holds_and_a_retagging_makes_them_stale(server, shelf):
    empty = quality(server, shelf)
    assert (empty["answers"], empty["min_confidence"], empty["answers_needed"]) == (0, None, 29)
    questions = asked(server, shelf, 120)
    answer(server, shelf, questions[:80], right_from=0.7)
    found = quality(server, shelf)
    assert (found["answers"], found["skipped"], found["stale"]) == (80, 0, False)
    assert found["precision"]["estimate"] > found["precision"]["low"] >= 0.9
    truth = np.ravel(shelf.sure)
    assert np.mean(truth[truth >= found["min_confidence"]] >= 0.7) >= 0.9
    left = [confidence for *_, confidence in asked(server, shelf, 1000)]
    passing = np.mean(np.array(left) >= found["min_confidence"])
    assert found["coverage"] == pytest.approx(passing, abs=1e-4) and passing > 0.3
    strict = quality(server, shelf, precision=0.99)
    assert strict["min_confidence"] is None and strict["answers_needed"] > 200

    with shelf.context.database.write() as connection:
        collections.outdate(connection, shelf.collection.pk)
    waiting = quality(server, shelf)
    assert "waiting to be retagged" in waiting["detail"]
    assert (waiting["stale"], waiting["stale_answers"], waiting["min_confidence"]) == (
        False,
        0,
        None,
    )
    shelf.retag({id: image["machine"] for id, image in shelf.images.items()}, "test@1")
    assert quality(server, shelf) == found
    shelf.retag({id: image["machine"] for id, image in shelf.images.items()}, "test@2")
    stale = quality(server, shelf)
    assert (stale["stale"], stale["stale_answers"], stale["min_confidence"]) == (True, 80, None)
    answer(server, shelf, asked(server, shelf, 2))
    assert (quality(server, shelf)["stale"], quality(server, shelf)["answers"]) == (False, 2)


@pytest.mark.parametrize(
    "change", [{"block": ["dog"]}, {"add": [{"tag": "dog", "assign": "never"}]}]
)
def test_dropping_the_words_that_were_wrong_makes_the_audit_stale(
    server, shelf, monkeypatch, change
):
    questions = asked(server, shelf, 100)
    for id, tag, _ in questions[:90]:
        field = "reject_tags" if tag == "dog" else "add_tags"
        server.patch(f"{shelf.url}/images/{id}", json={field: [tag]})
    monkeypatch.setattr("tagbridge.db.items.stale", lambda *_: [])
    finished(server, server.patch(f"{shelf.url}/vocabulary", json=change).json())
    left = {
        id: {w: image["machine"][w] for w in ("boat", "sky")} for id, image in shelf.images.items()
    }
    shelf.retag(left, "test@1")
    found = quality(server, shelf)
    assert (found["stale"], found["stale_answers"], found["min_confidence"]) == (True, 90, None)
    answer(server, shelf, asked(server, shelf, 20))
    assert [quality(server, shelf)[name] for name in ("answers", "skipped")] == [20, 0]


def test_a_question_that_is_asked_again_takes_its_new_place(server, shelf):
    asked(server, shelf, 1000)
    turned = {id: dict(reversed(image["machine"].items())) for id, image in shelf.images.items()}
    shelf.retag(turned, "test@1")
    answer(server, shelf, asked(server, shelf, 1000)[:30])
    assert [quality(server, shelf)[name] for name in ("answers", "skipped")] == [30, 0]


def test_only_a_fair_sample_counts(server, shelf):
    questions = asked(server, shelf, 200)
    # Far ahead of the reviewer, as an answer from a catalogue or the teaching queue may be.
    answer(server, shelf, questions[150:152])
    assert quality(server, shelf)["answers"] == 0
    answer(server, shelf, [q for number, q in enumerate(questions[:40]) if number % 10 != 4])
    found = quality(server, shelf)
    assert (found["answers"], found["skipped"], found["min_confidence"]) == (36, 4, None)
    answer(server, shelf, asked(server, shelf, 4))
    assert quality(server, shelf)["min_confidence"] == min(c for *_, c in questions[:40])


@pytest.mark.parametrize(
    "query", ["quality?precision=1", "quality?precision=nan", "review?purpose=x"]
)
def test_bad_parameters_are_refused(server, query):
    assert server.get(f"/v1/collections/default/{query}").status_code == 422


def test_an_audit_in_the_terminal(shelf):
    def run(*arguments, input=None):
        runner = CliRunner(env=environment(shelf.context.settings))
        result = runner.invoke(app, [*arguments, "--collection", shelf.name], input=input)
        assert result.exit_code == 0, result.exception
        return result.stdout

    keys = "what\ny\ns\nn\ny\nq\n"
    assert "Answers stored: 3" in run("review", "--purpose", "audit", "--answer", input=keys)
    found = json.loads(run("quality", "--json"))
    assert (found["answers"], found["skipped"], found["precision"]["estimate"]) == (3, 1, 0.5)
    assert "more audit questions" in run("quality")


def test_no_lower_bound_is_printed_without_a_bar(server, shelf):
    questions = asked(server, shelf, 60)
    surest = sorted(confidence for *_, confidence in questions)[-6]
    answer(server, shelf, [q for q in questions if q[2] < surest])
    answer(server, shelf, [q for q in questions if q[2] >= surest], right_from=2)
    found = quality(server, shelf, precision=0.6)
    assert found["min_confidence"] is None and found["precision"]["low"] > 0.6
    runner = CliRunner(env=environment(shelf.context.settings))
    shown = runner.invoke(app, ["quality", "--precision", "0.6", "--collection", shelf.name]).stdout
    assert "stricter test" in shown and "precision, at least" not in shown


def test_a_question_in_the_terminal_names_a_file_with_the_picture(server, monkeypatch, capsys):
    url = "/v1/collections/seen"
    server.put(url, json={})
    upload(server, picture(), "a", collection=url)
    seen = []

    def look(_):
        (path,) = re.findall("Picture: (.*)", capsys.readouterr().out)
        with Image.open(path) as image:
            seen.append((Path(path), image.format))
        return "q"

    monkeypatch.setattr("typer.prompt", look)
    for name, value in environment(server.app.state.context.settings).items():
        monkeypatch.setenv(name, value)
    app(["review", "--purpose", "audit", "--answer", "--collection", "seen"], standalone_mode=False)
    assert [(path.exists(), kind) for path, kind in seen] == [(False, "JPEG")]
