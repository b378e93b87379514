"""The vocabulary's editor."""

from playwright.sync_api import expect

from web.browsing import button, choose_files, expect_accessible, link, notice, visit


def test_the_vocabulary_is_edited_and_loaded(page, server, own):
    name, path = own
    visit(page, collection=name, view="vocabulary")
    button(page, "Add a term").click()
    for text in ("crane", "Kranich; grue, cendrée", "bird"):
        page.keyboard.insert_text(text)
        page.keyboard.press("Tab")
    page.get_by_label("Blocked words").fill("sky\n\n wall ")
    link(page, "Search").click()
    page.go_back()
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    expect_accessible(page)
    button(page, "Save and retag").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    saved = server.get(f"{path}/vocabulary").json()
    (term,) = saved["terms"]
    assert (term["tag"], term["parent"], saved["blocked"]) == ("crane", "bird", ["sky", "wall"])
    assert term["synonyms"] == ["Kranich", "grue, cendrée"]

    choose_files(page, "Load a file…", {"words.txt": b"heron\nstork\n"})
    button(page, "Replace").click()
    expect(page.get_by_text("2 terms", exact=True)).to_be_visible()
    button(notice(page), "Undo").click()
    expect(page.get_by_text("1 term", exact=True)).to_be_visible()
    expect(page.get_by_label("Term", exact=True)).to_have_value("crane")
    assert server.get(f"{path}/vocabulary").json() == saved


def test_the_vocabulary_editor_keeps_every_field_and_others_edits(page, server, own):
    name, path = own
    url = f"{path}/vocabulary"
    crane = {"tag": "crane", "parents": ["bird", "omen"], "labels": {"de": ["Kranich", "Grus"]}}
    server.put(url, json={"terms": [{**crane, "assign": "never"}], "strict": True})
    before = server.get(url).json()
    visit(page, collection=name, view="vocabulary")
    page.get_by_label("What it looks like").fill("tall")
    button(page, "Save and retag").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    before["terms"][0]["description"] = "tall"
    assert server.get(url).json() == before

    page.get_by_label("Broader terms").fill("omen")
    page.get_by_label("Other languages").fill("de: Kranich; fr: grue")
    page.get_by_label("Machine tag", exact=True).select_option("review")
    button(page, "Save and retag").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    (term,) = server.get(url).json()["terms"]
    assert (term["parents"], term["assign"]) == (["omen"], "review")
    assert term["labels"] == {"de": ["Kranich"], "fr": ["grue"]}

    page.get_by_label("What it looks like").fill("grey")
    server.patch(url, json={"add": [{"tag": "heron"}]})
    page.refusals.add(412)
    page.get_by_label("Strict").uncheck()
    button(page, "Save and retag").click()
    expect(page.get_by_text("has changed since you read it")).to_be_visible()
    assert len(server.get(url).json()["terms"]) == 2
    expect(page.get_by_label("What it looks like").first).to_have_value("grey")
    button(page, "Save and retag").click()
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    merged = server.get(url).json()
    assert [term["description"] for term in merged["terms"]] == ["grey", None]
    assert not merged["strict"]


def test_a_large_vocabulary_is_edited_a_page_at_a_time(page, server, own):
    name, path = own
    url, asked = f"{path}/vocabulary", []
    server.put(
        url, json={"terms": [{"tag": f"term{n:03}", "synonyms": [f"alias{n}"]} for n in range(300)]}
    )
    page.on("request", lambda sent: asked.append((sent.method, sent.url.partition("?")[0])))
    visit(page, collection=name, view="vocabulary")
    terms = page.get_by_label("Term", exact=True)
    expect(terms).to_have_count(50)
    link(page, "Next").click()
    button(page, "Remove term050").click()
    page.get_by_label("Find a term").fill("alias299")
    expect(terms).to_have_count(1)
    terms.fill("last")
    button(page, "Save and retag").click()
    expect(page.get_by_text("1 term found among 299")).to_be_visible()
    assert server.get(url).json()["terms"][-1]["synonyms"] == ["alias299"]
    assert [method for method, to in asked if to.endswith("/vocabulary")] == ["PATCH"]

    button(notice(page), "Undo").click()
    expect(page.get_by_text("1 term found among 300")).to_be_visible()
    expect(terms).to_have_value("term299")


def test_what_is_typed_during_a_save_is_kept(page, server, own):
    name, path = own
    server.put(f"{path}/vocabulary", json={"terms": [{"tag": "crane"}]})
    visit(page, collection=name, view="vocabulary")
    held = []
    page.route("**/vocabulary", lambda route: held.append(route), times=1)
    page.get_by_label("What it looks like").fill("tall")
    with page.expect_request("**/vocabulary"):
        button(page, "Save and retag").click()
    page.get_by_label("Blocked words").fill("sky")
    held[0].continue_()
    expect(notice(page)).to_contain_text("Saved.")
    expect(page.get_by_label("Blocked words")).to_have_value("sky")
    button(page, "Save and retag").press("Enter")
    expect(page.get_by_text("Unsaved changes")).to_be_hidden()
    saved = server.get(f"{path}/vocabulary").json()
    assert (saved["terms"][0]["description"], saved["blocked"]) == ("tall", ["sky"])
