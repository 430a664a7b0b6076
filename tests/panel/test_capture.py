"""What was captured from conversations, and what agents were offered."""

import json

from playwright.sync_api import expect

from tests.panel.sample import captured
from tests.panel.steps import card, press, told, visit


def test_statements_the_journal_and_offers(page, store, memory, root):
    turn = "Asked: Fix the export {}\nDone: It ran a query a row.\nFiles: src/csv.py, src/db.py"
    rules = ["Always use tabs.", "Never use floats.", "Deploy on Mondays."]
    store.save_many(
        [
            *(captured(rule, 1, conversation="c2") for rule in rules),
            *(captured(turn.format(n), 30 * n, in_journal=True) for n in (1, 2)),
        ]
    )
    visit(page, "Captured")
    press(card(page, "floats"), "Drop")
    press(page.get_by_role("dialog"), "Cancel")
    press(card(page, "tabs"), "Keep")
    told(page, "Kept “Always use tabs”.")
    page.get_by_label("Select all", exact=True).click()
    press(page, "Drop (2)")
    press(page, "Drop for good")
    told(page, "Dropped 2 captured memories.")
    (kept,) = store.list(tag="captured", include_archived=True).memories
    assert (kept.content, kept.private) == (rules[0], False)

    visit(page, "Journal")
    expect(page.locator(".day strong")).to_have_text(["Fix the export 1", "Fix the export 2"])
    expect(page.locator(".day")).to_have_count(2)
    press(page.locator(".day").first, "Drop the conversation")
    press(page, "Drop for good")
    expect(page.get_by_text("The journal is empty")).to_be_visible()

    visit(page, "Offered")
    expect(page.get_by_text("Nothing has been offered yet")).to_be_visible()
    event = {"session_id": "s1", "cwd": str(root), "prompt": "How do I ship a release?"}
    memory("hook", "prompt", stdin=json.dumps(event))
    expect(page.locator(".offer", has_text="How to ship")).to_contain_text("bears on the prompt")
