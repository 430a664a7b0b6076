import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.panel.harness import CHROMIUM, chromium, serving
from tests.panel.screenshot import fill
from uasek_vec import MemoryStore

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    fill(folder := tmp_path_factory.mktemp("sample"))
    return folder


@pytest.fixture
def page(browser, sample, root):
    """The panel of a copy of the sample. It must raise no error, and ask no other server."""
    shutil.copytree(sample, root, dirs_exist_ok=True)
    errors, requests = [], []
    with serving(root) as panel, browser.new_context() as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on("request", lambda request: requests.append(request.url))
        opened.goto(panel.url)
        expect(opened.locator(".row")).to_have_count(11)
        yield opened
    assert errors == []
    assert all(url.startswith(panel.url.split("?")[0]) for url in requests)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def visit(page, place):
    page.get_by_role("navigation").get_by_role("link", name=place).click()


def test_browsing_by_store_and_tag_and_searching(page):
    visit(page, "Procedural")
    titles = page.locator(".row strong")
    expect(titles).to_have_text(["Adding a dependency", "How to ship a release"])
    visit(page, "备份")
    expect(titles).to_have_text(["数据库每晚备份"])
    visit(page, "All memories")
    page.get_by_role("searchbox").press_sequentially("which package manager?")
    outdated = page.locator(".row").nth(1)
    expect(outdated.locator(".passage mark")).to_have_text(["package", "manager"])
    expect(outdated.locator(".badge.alarm")).to_have_text("outdated")
    expect(page.locator(".banner")).to_contain_text("We switched to yarn.")
    page.locator(".row").first.click()
    expect(page.locator("#detail")).to_contain_text("Why it ranks #1")
    expect(page.get_by_role("img", name="Decay over time")).to_be_visible()


def test_a_memory_from_adding_to_restoring(page, store):
    press(page, "New memory")
    page.get_by_label("Text", exact=True).fill("  ")
    press(page, "Save")
    expect(page.locator("#editor .error")).to_contain_text("is empty")
    page.get_by_label("Text", exact=True).fill("Lunch is at one.")
    press(page, "Save")
    press(page, "Edit")
    saved = store.list(1).memories[0]
    store.edit(saved.id, tags=["office"])  # An agent's change, while the editor is open.
    page.get_by_label("Text", exact=True).fill("Lunch is at two.")
    press(page, "Save")
    expect(page.locator("#detail h2")).to_have_text("Lunch is at two")
    press(page, "Move to vault")
    expect(page.locator("figcaption")).to_have_text("The vault never fades.")
    press(page, "Archive")
    visit(page, "Archive")
    expect(page.locator(".row strong")).to_have_text(["Lunch is at two"])
    page.locator(".row").click()
    press(page, "Restore")
    steps = ["Restored", "Archived", "Moved from semantic to vault", "Changed content, title"]
    expect(page.locator(".history summary span")).to_have_text([*steps, "Changed tags", "Saved"])
    now = store.get(saved.id)
    assert (now.store, now.tags, now.source, now.is_active) == ("vault", ["office"], "panel", True)


def test_all_conflicts_are_dismissed_at_once(page, store):
    store.save("The kiln logs every 30 seconds.")
    store.save("The kiln logs every 5 seconds.")
    page.reload()
    visit(page, "Inbox")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Dismiss all 2")
    expect(page.locator("#conflicts .card")).to_have_count(0)
    assert (store.conflicts.list().conflicts, store.stats().archived) == ([], 0)


def test_the_inbox_takes_every_decision(page, store, root):
    visit(page, "Inbox")
    press(page, "Keep the newer")
    expect(page.locator("#conflicts .card")).to_have_count(0)
    assert store.stats().archived == 1
    press(page, "Undo")
    press(page, "Keep both")
    expect(page.locator("#conflicts .card")).to_have_count(0)
    page.get_by_label("Reason").fill("Shorter, please.")
    press(page, "Accept")  # The refresh that follows must leave the reason as it was typed.
    expect(page.locator("#candidates .card")).to_have_count(0)
    page.get_by_label("Tokens").fill("300")
    press(page, "Reduce")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    (reward,) = (json.loads(file.read_bytes()) for file in root.rglob("rewards/*.json"))
    assert (reward["approvedTokens"], reward["reason"]) == (300, "Shorter, please.")
    assert (store.stats().memories, store.stats().archived) == (12, 0)


def test_agents_changes_appear_and_their_html_stays_text(page, store, root):
    html = "<img src=x onerror=alert(1)><b>bold</b>"
    store.save(html, title=html, tags=[html], source=html)
    page.locator(".row", has_text=html).click()
    expect(page.locator("#detail > .text")).to_have_text(html)
    with MemoryStore(root, role="sub") as sub:
        sub.save(html)
    store.reflections.draft(extra_tokens=1, extra_reason=html)
    visit(page, "Inbox")
    expect(page.locator("#candidates")).to_contain_text(html)
    expect(page.locator("#reflection")).to_contain_text(html)
    expect(page.locator("main img, nav img, b")).to_have_count(0)


def test_a_long_list_comes_in_pages(page, store):
    store.save_many({"content": f"Note {number}"} for number in range(45))
    expect(page.locator(".row")).to_have_count(50)
    press(page, "Older")
    expect(page.locator(".row")).to_have_count(6)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_keyboard_is_enough(page, store, width):
    page.set_viewport_size({"width": width, "height": 720})
    page.keyboard.press("/")
    page.keyboard.type("signing keys")
    expect(page.locator(".row").first.locator(".passage")).to_contain_text("hardware token")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_have_text("Never commit signing keys")
    expect(page.locator("#detail")).to_be_focused()
    page.keyboard.press("e")
    page.keyboard.press("Tab")
    page.keyboard.type("Keys stay in the token")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#detail h2")).to_have_text("Keys stay in the token")
    page.keyboard.press("Escape")
    expect(page.locator(".row", has_text="Keys stay in the token")).to_be_focused()
    page.keyboard.press("i")
    expect(page.locator("#inbox")).to_be_focused()
    for pane in ("html", "#inbox"):
        assert page.locator(pane).evaluate("pane => pane.scrollWidth <= pane.clientWidth")


def test_it_follows_the_colour_scheme_and_says_when_it_is_cut_off(page):
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 23, 28)")
    page.context.set_offline(True)
    expect(page.locator("#trouble")).to_contain_text("The panel has stopped")
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_hidden()


def test_a_scope_with_its_metadata(browser, root, store):
    store.save("Not Ann's.")
    records = [
        {"content": f"Note on {trip}.", "metadata": {"trip": trip}} for trip in ("<b>", "oslo")
    ]
    store.scoped("ann").save_many(records)
    with serving(root, scope="ann") as panel, browser.new_context() as context:
        (page := context.new_page()).goto(panel.url)
        expect(page.locator("#project")).to_have_text("project · ann")
        expect(page.locator(".row")).to_have_count(2)
        page.locator(".row").last.click()
        page.get_by_role("link", name="trip = <b>").click()
        expect(page.locator(".row")).to_have_count(1)
        page.locator(".row").click()
        press(page, "Edit")
        page.get_by_label("Metadata").fill('{"trip": "rome"}')
        press(page, "Save")
        expect(page.get_by_role("link", name="trip = rome")).to_be_visible()
