"""The editor and the history, while agents go on writing."""

import json
import random

from playwright.sync_api import expect

from tests.panel.steps import delayed, open_memory, press, refresh, text_field, told, visit


def editing(page, store, content, **labels):
    saved = store.save(content, **labels).memory
    refresh(page)
    open_memory(page, saved.title)
    press(page, "Edit")
    return saved.id


def test_a_memory_from_adding_to_going_back(page, store):
    press(page, "New memory")
    text_field(page).fill("  ")
    press(page, "Save")
    expect(page.locator("#editor .error")).to_contain_text("The text is empty")
    text_field(page).fill("Lunch is at one.")
    press(page, "Save")
    press(page, "Edit")
    saved = store.list(1).memories[0]
    store.edit(saved.id, tags=["office"], importance=0.9)  # It clashes with nothing typed here.
    text_field(page).fill("Lunch is at two.")
    press(page, "Save")
    expect(page.locator("#detail h2")).to_have_text("Lunch is at two")
    press(page, "Move to vault")
    expect(page.locator("figcaption")).to_have_text("The vault never fades.")
    press(page, "Archive")
    visit(page, "Archive")
    expect(page.locator(".row strong")).to_have_text(["Lunch is at two"])
    page.locator(".row").click()
    press(page, "Restore")
    steps = ["Restored", "Archived", "Moved from semantic to vault", "Changed text, title"]
    history = page.locator(".history summary span")
    expect(history).to_have_text([*steps, "Changed tags, importance", "Saved"])
    history.nth(4).click()
    expect(page.locator(".step :is(del, ins)")).to_have_text(["#office", "0.6", "0.9"])
    press(page, "Go back to this version")
    expect(page.locator("#detail h2")).to_have_text("Lunch is at one")
    now = store.get(saved.id)
    assert (now.store, now.tags, now.source) == ("semantic", ["office"], "panel")


def test_an_agents_edit_is_never_overwritten_unseen(page, store, memory):
    id = editing(page, store, "Lunch is at one.")
    text_field(page).fill("Lunch is at two.")
    memory("edit", id, "--content", "Lunch is at noon.")
    press(page, "Save")
    texts = page.locator(".clash blockquote")
    expect(texts).to_have_text(["Lunch is at noon.", "Lunch is at two."])
    store.edit(id, content="Lunch is at three.")
    press(page, "Save mine")
    expect(texts).to_have_text(["Lunch is at three.", "Lunch is at two."])
    press(page, "Combine them")
    expect(text_field(page)).to_have_value("Lunch is at three.\n\nLunch is at two.")
    page.get_by_label("Importance").fill("0.9")
    store.edit(id, content="Lunch is off.")
    press(page, "Save")
    press(page, "Keep theirs")
    told(page, "Saved “Lunch is off”.")
    assert (store.get(id).content, store.get(id).importance) == ("Lunch is off.", 0.9)
    store.edit(id, content="Lunch is on.")
    press(page, "Undo")
    told(page, "“Lunch is on” has had its text and title edited meanwhile. Nothing was changed.")
    assert "if_version" not in page.locator("#toasts").text_content()


def test_nothing_typed_is_lost(page, store):
    press(page, "New memory")
    text_field(page).fill("Lunch is at one.")
    page.reload()
    expect(text_field(page)).to_have_value("Lunch is at one.")
    page.keyboard.press("Escape")
    told(page, "Your draft is kept")
    press(page, "New memory")
    press(page, "Discard")
    press(page, "Bring it back")
    with delayed(page, "save"):
        press(page, "Save")
        press(page, "Saving…")
        text_field(page).fill("Lunch is at one. Bring cash.")
    expect(page.locator("#editor-note")).to_contain_text("not saved yet")
    saved = store.list(1).memories[0]
    with delayed(page, "edit"):
        press(page, "Save")
        press(page, "Cancel")
        told(page, "Still saving")
        store.edit(saved.id, content="Lunch is off.")
    press(page, "Open the draft")
    press(page, "Save mine")
    told(page, "Saved")
    assert (store.get(saved.id).content, store.list().total) == ("Lunch is at one. Bring cash.", 12)


def test_a_click_during_a_slow_change_is_carried_out(page, store):
    with delayed(page, "forget"):
        for title in ("Adding a dependency", "How to ship a release"):
            open_memory(page, title)
            press(page, "Archive")
        told(page, "Working…")
    expect(page.locator(".row")).to_have_count(9)


def test_what_was_not_touched_is_unchanged(page, store):
    tags = ["Acme, Inc.", "[wip]", "old"]
    id = editing(page, store, "Steps\r\none\r\ntwo\nthree\r\n", tags=tags)
    text_field(page).fill("Steps\none\nmore\ntwo\nthree\n")
    press(page, "Remove old")
    page.get_by_label("Tags").press_sequentially("#ops #backup\nBeta, Ltd., [x]\n")
    page.get_by_label("Tags").fill('"a, b", c#')
    press(page, "Save")
    told(page, "Saved")
    now = store.get(id)
    assert now.content == "Steps\r\none\r\nmore\r\ntwo\nthree\r\n"
    assert now.tags == [*tags[:2], "ops", "backup", "Beta, Ltd.", "[x]", "a, b", "c#"]


def test_any_two_texts_are_compared_whole_and_any_tags_are_read(page):
    chance, pieces = random.Random(0), [*'ab c,#"\n', "\r\n", "备", "é", "🎉", " the", "Inc."]
    pairs = [
        ["".join(chance.choices(pieces, k=chance.randrange(30))) for _ in "ab"] for _ in range(500)
    ]
    script = """async pairs => {
        const { sideBySide } = await import("/static/js/shared/diff.js");
        const { tagsIn } = await import("/static/js/memories/tags.js");
        const text = (parts) => parts.map((part) => part.textContent ?? part).join("");
        const shared = (parts) => text(parts.filter((part) => !part.tagName));
        return JSON.stringify(JSON.parse(pairs).map((pair) => {
            const sides = sideBySide(...pair);
            return [sides.map(text), sides.map(shared), tagsIn(pair[0])];
        }));
    }"""
    found = json.loads(page.evaluate(script, json.dumps(pairs)))
    for pair, (texts, unmarked, tags) in zip(pairs, found, strict=True):
        assert texts == pair and unmarked[0] == unmarked[1]
        assert all(tag and tag == tag.strip() and tag in pair[0] for tag in tags)
        assert "".join(tags).count("备") == pair[0].count("备")
