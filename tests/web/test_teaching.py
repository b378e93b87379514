"""Review, training, the audit and the comparison of taggers."""

import re

from playwright.sync_api import expect

from service import finished, picture, upload
from web.browsing import (
    READ_KEY,
    button,
    click_twice,
    expect_accessible,
    expect_loaded,
    link,
    notice,
    visit,
)
from web.stock import COLOURS, fill, stock


def test_reviewing_and_training(page, server, own):
    name, path = own
    page.refusals.add(422)
    visit(page, collection=name, view="train")
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_contain_text("needs at least")

    stock(server, path)
    queue = server.get(f"{path}/review", params={"limit": 30}).json()["items"]
    link(page, "Review").click()
    for index, key in [(0, "y"), (1, "y"), (2, "u"), (1, "n"), (2, "s"), (3, "x")]:
        expect(page.locator(".question strong")).to_have_text(queue[index]["tag"]["tag"])
        title = queue[index]["image"]["metadata"]["Title"]
        expect(page.get_by_role("img", name=title)).to_be_visible()
        page.keyboard.press(key)
    expect(page.get_by_text("2 answers so far")).to_be_visible()
    now = {image["id"]: image for image in server.get(f"{path}/images").json()["items"]}
    asked = [(item["image"]["id"], item["tag"]["tag"]) for item in queue[:3]]
    sources = [{t["tag"]: t["source"] for t in now[id]["tags"]}.get(tag) for id, tag in asked]
    assert sources == ["human", None, "machine"]
    expect_accessible(page)

    # With two more words, a model that may learn only two is worse.
    for tag, more in {"tiger": "stripe", "ocean": "wave"}.items():
        edit = {"ids": [id for id in now if id.startswith(tag)], "add_tags": [more]}
        finished(server, server.post(f"{path}/edits", json=edit).json())
    link(page, "Train on them").click()
    button(page, "Train").click()
    quality = page.get_by_role("group", name="Quality by word")
    expect(quality).to_be_visible()
    (version,) = server.get(path).json()["versions"]
    words = [word["tag"] for word in version["quality"]["words"]]
    assert version["active"] and set(words) & set(COLOURS)
    expect(quality.get_by_role("link")).to_have_text(words)
    (job,) = [
        job
        for job in server.get(f"/v1/jobs?collection={name}").json()["items"]
        if job["kind"] == "train"
    ]
    f1 = [f"{job['result']['compared'][side]['f1']:.0%}" for side in ("before", "after")]
    expect(page.get_by_role("row", name="F1: both in one").get_by_role("cell")).to_contain_text(f1)
    expect(page.get_by_role("group", name="Models")).to_contain_text(" → ".join(f1))
    expect_accessible(page)

    page.get_by_label("Tagger").select_option("bhmmm")
    page.get_by_text("Options").click()
    page.get_by_label("Parameters").fill("max_words=2")
    button(page, "Train").click()
    expect(page.get_by_role("region", name="Before and after")).to_contain_text("not switched on")
    assert server.get(path).json()["model_version"] == version["version"]
    button(page, "Use sc-ct built in").click()
    expect(quality).to_be_hidden()
    assert server.get(path).json()["model_version"] is None


def test_a_double_click_answers_one_question_and_undo_outlives_the_screen(page, server, own):
    name, path = own
    for seed in range(3):
        upload(server, picture(seed), collection=path)
    visit(page, collection=name, view="review")
    answered_once = expect(page.get_by_text("1 answer so far")).to_be_visible
    click_twice(page, button(page, "Yes"), answered_once)
    answered_once()
    second = page.locator(".question strong").inner_text()
    button(page, "Yes").click()
    expect(page.get_by_text("2 answers so far")).to_be_visible()

    link(page, "Search").click()
    page.reload()
    link(page, "Teach").click()
    button(page, "Undo").click()
    expect(page.locator(".question strong")).to_have_text(second)
    tags = [tag for image in server.get(f"{path}/images").json()["items"] for tag in image["tags"]]
    assert [tag["source"] for tag in tags].count("human") == 1


def test_a_switch_that_did_not_finish_is_not_called_in_use(page, server, own):
    name, path = own
    upload(server, picture(), collection=path)
    visit(page, collection=name, view="train")
    models = page.get_by_role("group", name="Models")
    button(page, "Use siglip built in").click()
    expect(models).to_contain_text("1 picture with earlier tags")
    (job,) = server.get(f"/v1/jobs?collection={name}").json()["items"]
    server.delete(f"/v1/jobs/{job['id']}")
    expect(models).to_contain_text("Chosen, but not finished")
    expect(models).not_to_contain_text("In use")
    button(page, "Use sc-ct built in").click()
    expect(models.get_by_role("row", name="sc-ct")).to_contain_text("In use")


def test_an_audit_ends_in_a_sentence_and_a_bar_to_publish(page, server, own):
    name, path = own
    fill(server, path, {f"{seed}.jpg": picture(seed) for seed in range(12)})
    visit(page, collection=name, view="audit")
    expect(page.get_by_text("have not been audited yet")).to_be_visible()
    page.get_by_label("Next round").select_option("30")
    button(page, "Start the round").click()
    expect(page.locator(".question strong")).to_be_visible()
    expect_accessible(page)
    for left in range(30, 0, -1):
        expect(page.get_by_text(f"{left} to go.")).to_be_visible()
        expect(page.locator(".question strong")).to_be_visible()
        page.keyboard.press("y")
    sentence = page.get_by_role("heading", name="of the machine tags can be published at 90%")
    expect(sentence).to_be_visible()
    quality = server.get(f"{path}/quality").json()
    assert quality["answers"] == 30
    expect(sentence).to_contain_text(f"{quality['coverage']:.0%} of")
    expect_accessible(page)
    link(page, "Publish only these").click()
    button(page, "Save").click()
    expect(notice(page)).to_contain_text("Saved")
    assert server.get(path).json()["public"]["min_confidence"] == quality["min_confidence"]


def test_taggers_are_compared_with_the_read_key(page):
    visit(page, key=READ_KEY, view="compare")
    page.get_by_role("link", name="ocean 1").click()
    classical = page.get_by_role("region", name="sc-ct")
    classical.locator("summary").last.click()
    expect(classical.locator("details[open]")).to_contain_text("Structure How well the borders")
    expect(classical).not_to_contain_text(re.compile(r"cd\d|_"))
    expect_loaded(page.get_by_alt_text("divided into regions"))
    expect(page.get_by_role("region", name="bhmmm").locator("summary").first).to_contain_text("%")
    expect(page.get_by_role("region", name="learned")).to_contain_text("Not trained")
    expect_accessible(page)
