"""Decisions, while others are made by command."""

import json

from playwright.sync_api import expect

from tests.panel.sample import NEW_RULE, RULES
from tests.panel.steps import card, delayed, press, refresh, text_field, told, visit
from uasek_vec import MemoryStore


def propose(root, *texts, **options):
    with MemoryStore(root, role="sub") as sub:
        return [sub.save(text, **options).memory.id for text in texts]


def test_a_decision_by_command_is_not_overruled(page, store, memory):
    older, newer = (each.id for each in store.conflicts.list().conflicts[0].memories)
    visit(page, "Inbox")
    expect(pair := card(page, "yarn")).to_be_visible()
    with delayed(page, "pulse"):
        memory("resolve", "--both", older, newer)
        press(pair, "Keep the newer")
        told(page, "have both been kept meanwhile. Nothing was changed.")
    expect(pair).to_contain_text("No longer waiting")
    store.conflicts.undo(older, newer)
    refresh(page)
    press(pair, "Keep the newer")
    expect(pair).to_contain_text("and archived “Project uses pnpm”")
    store.conflicts.undo(older, newer)
    memory("resolve", "--keep", older, "--over", newer)
    press(page.locator("#toasts"), "Undo")
    told(page, "“Project uses pnpm” has been kept over “We switched to yarn” meanwhile.")
    assert not store.get(newer).is_active
    visit(page, "Activity")
    press(page.locator("li", has_text="” over “"), "Undo")
    told(page, "Undid the decision")
    assert store.get(newer).is_active


def test_cards_stay_put_and_a_rejection_is_undone_later(page, store, root, memory):
    old = store.list(tag="keys").memories[0]
    owls, _ = propose(root, "Owls hunt mice.", "The kayak leaks.", replaces=old.id)
    page.set_viewport_size({"width": 1280, "height": 1400})
    visit(page, "Inbox")
    cards = page.locator("article.card")
    expect(cards).to_have_count(5)
    places = [each.bounding_box() for each in cards.all()]
    card(page, "Owls").get_by_role("button", name="Reject").hover()
    memory("accept", owls)
    store.save("The kiln logs every 30 seconds.")
    store.save("The kiln logs every 5 seconds.")
    refresh(page)
    expect(cards.last).to_contain_text("kiln")
    page.mouse.down()
    page.mouse.up()
    press(card(page, "kayak"), "Reject")
    told(page, "Rejected “The kayak leaks”.")
    assert [each.bounding_box() for each in cards.all()][:5] == places
    assert store.stats().candidates == 1
    visit(page, "Activity")
    page.reload()
    press(page.locator("#page"), "Undo")
    told(page, "Undone")
    waiting = store.candidates.list()
    assert waiting.replacing == {waiting.candidates[1].id: [old.id]}


def test_a_card_that_has_changed_is_looked_at_again(page, store):
    visit(page, "Inbox")
    expect(pair := card(page, "yarn")).to_be_visible()
    store.edit(store.conflicts.list().conflicts[0].memories[0].id, store="vault")
    refresh(page)
    press(pair, "Show it as it is now")
    expect(pair).to_contain_text("Vault")


def test_the_tokens_that_were_typed_are_granted(page, root):
    visit(page, "Inbox")
    page.get_by_label("Reason").fill("Shorter, please.")
    page.get_by_label("Tokens").fill("9000")
    press(page, "Approve")  # That is more than was asked for.
    page.get_by_label("Tokens").fill("2000")
    press(page, "Accept")
    told(page, "Accepted")
    page.reload()
    press(page, "Approve")
    told(page, "2,000 of 8,500 tokens")
    (reward,) = (json.loads(file.read_bytes()) for file in root.rglob("rewards/*.json"))
    assert (reward["approvedTokens"], reward["reason"]) == (2000, "Shorter, please.")


def test_one_sentence_of_five_is_changed_alone(page, store):
    rules = store.save(RULES, title="Rules from the audit", store="vault").memory
    store.save(NEW_RULE)
    visit(page, "Inbox")
    expect(pair := card(page, "audit")).to_contain_text(RULES)
    press(pair, "Keep the newer")
    expect(question := page.get_by_role("dialog")).to_contain_text("vault memory has 4 others")
    press(question, "Change just this sentence")
    wanted = RULES.replace("Access tokens expire after 15 minutes.", NEW_RULE)
    expect(text_field(page)).to_have_value(wanted)
    press(page, "Save")
    told(page, "Saved")
    assert (store.get(rules.id).content, store.stats().archived) == (wanted, 0)


def test_many_at_once_and_duplicates_count(page, store, root):
    propose(root, "Owls hunt mice.", personal=True)
    for seconds in (30, 5):
        store.save(f"The kiln logs every {seconds} seconds.")
    store.reflections.commit(store.reflections.pending().pending.reflection_id, "rejected", 0, "No")
    visit(page, "Inbox")
    expect(card(page, "Owls")).to_contain_text("personal")
    press(page, "Dismiss all 2")
    expect(page.locator(".card.open")).to_have_count(2)
    page.keyboard.press("u")
    expect(page.locator(".card.open")).to_have_count(4)
    page.get_by_label("Select all", exact=True).click()
    press(page, "Reject (2)")
    told(page, "Rejected 2 proposals.")
    page.keyboard.press("u")
    told(page, "Undone: 2 changes")
    assert store.personal().stats().candidates == store.stats().candidates == 1
    expect(page.locator(".card.open")).to_have_count(4)
    page.get_by_label("Select all", exact=True).click()
    for choice in ("Keep the newer (2)", "Accept (2)"):
        press(page, choice)
    expect(page.locator("#page .title")).to_contain_text("Nothing waits for you")
    for number in ("three", "3"):
        store.save(f"The mail queue retries a failed message {number} times.")
    refresh(page)
    expect(page.locator("#page .title")).to_contain_text("1 thing waits for you")
    expect(card(page, "mail queue").locator("del, ins")).to_have_text(["three", "3"])
