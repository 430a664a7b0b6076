"""Finding and reading memories."""

import pytest
from playwright.sync_api import expect

from tests.panel.sample import RUNBOOK
from tests.panel.steps import card, delayed, open_memory, press, refresh, text_field, told, visit
from uasek_vec import MemoryStore


def test_browsing_and_searching_show_what_is_outdated(page):
    visit(page, "Procedural")
    titles = page.locator(".row strong")
    expect(titles).to_have_text(["Adding a dependency", "How to ship a release"])
    visit(page, "备份")
    expect(titles).to_have_text(["数据库每晚备份"])
    visit(page, "Outdated")
    expect(titles).to_have_text(["Project uses pnpm"])
    page.get_by_role("searchbox").press_sequentially("which package manager?")
    outdated = page.locator(".row").nth(1)
    expect(outdated.locator(".passage mark")).to_have_text(["package", "manager"])
    expect(outdated.locator(".badge.alarm")).to_have_text("outdated")
    expect(page.locator("#rows .banner")).to_contain_text("We switched to yarn.")
    outdated.click()
    expect(page.locator("#detail")).to_contain_text("Why it ranks #2")
    expect(page.locator("#detail ins")).to_have_text("We switched to yarn")
    expect(page.get_by_role("img", name="Decay over time")).to_be_visible()


def test_what_was_replaced_and_what_has_gone(page, store, root):
    (file := root / "tax.py").touch()
    older = store.save("VAT is 19% in tax.py.").memory
    store.save("VAT is 21% in tax.py.", replaces=older.id)
    file.unlink()
    visit(page, "Missing files")
    expect(page.locator(".row .badge")).to_have_text(["file missing"])
    open_memory(page, "VAT is 21%")
    expect(page.locator("#detail .banner")).to_have_text("tax.py has gone")
    expect(page.locator("#detail :is(del, ins)")).to_have_text(["19", "21"])


def test_markdown_is_rendered_and_stays_put(page, store):
    store.save(RUNBOOK * 6)
    refresh(page)
    open_memory(page, "Restoring the orders")
    code, pane = page.locator("#detail pre").nth(3), page.locator("#detail")
    assert "monospace" in code.evaluate("pre => getComputedStyle(pre).fontFamily")
    code.scroll_into_view_if_needed()
    code.select_text()
    place = pane.evaluate("pane => pane.scrollTop")
    assert store.search("restoring the orders database").hits  # It counts as a use.
    refresh(page)
    expect(pane).to_contain_text("1 use")
    assert pane.evaluate("pane => pane.scrollTop") == place > 0
    assert "pg_restore" in page.evaluate("String(getSelection())")
    press(page, "Source")
    assert page.locator("#detail .source").text_content() == RUNBOOK * 6


def test_html_stays_text_and_nothing_is_fetched(page, store, root):
    html = "<img src=x onerror=alert(1)><b>bold</b>"
    links = "![a](http://127.0.0.1:1/a.png) [b](javascript:alert(1)) [c](/api/stats)"
    store.save(f"{html}\n\n{links}", title=html, tags=[html], source=html)
    page.locator(".row", has_text=html).click()  # It appears by itself.
    expect(page.locator("#detail .markdown p").first).to_have_text(html)
    expect(page.locator(".markdown a")).to_have_text(["a"])
    expect(page.locator("main img, nav img, b")).to_have_count(0)
    with MemoryStore(root, role="sub") as sub:
        sub.save(html)
    store.reflections.draft(extra_tokens=1, extra_reason=html)
    visit(page, "Inbox")
    expect(card(page, html)).to_have_count(1)
    expect(page.locator("[data-kind=Reflection]")).to_contain_text(html)
    expect(page.locator("main img, nav img, b")).to_have_count(0)


def test_the_query_and_the_page_are_in_the_address(page, store):
    store.save_many({"content": f"Note {number}"} for number in range(70))
    refresh(page)
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".row")).to_have_count(31)
    page.get_by_role("searchbox").fill("note")
    for shown in ("1–20", "21–40", "41–60"):
        expect(page.locator(".pager")).to_contain_text(shown)
        page.get_by_role("link", name="Further").click()
    expect(page.locator(".pager")).to_contain_text("61–80")
    titles = page.locator(".row strong").all_text_contents()
    visit(page, "Inbox")
    for way_back in (page.go_back, page.reload):
        way_back()
        expect(page.locator(".row strong")).to_have_text(titles)
        expect(page.get_by_role("searchbox")).to_have_value("note")
    page.evaluate("location.hash = 'page=99'")
    expect(page.locator(".pager")).to_contain_text("51–81")


def test_many_memories_at_once(page, store, memory):
    boxes = page.locator(".item .pick")
    boxes.nth(1).click()
    boxes.nth(3).click(modifiers=["Shift"])
    press(page, "Tag")
    page.keyboard.type("#ops #backup\n")
    told(page, "Tagged 3 memories.")
    changed, *_ = store.list(tag="ops,backup").memories
    expect(page.locator(".row", has_text="#ops")).to_have_count(3)
    page.get_by_label("Select all on this page").click()
    memory("edit", changed.id, "--importance", "1")
    press(page.locator("#caption"), "Archive")
    told(page, f"1 of 11 were not done.“{changed.title}” has had its importance edited")
    assert [each.id for each in store.list().memories] == [changed.id]
    press(page, "Undo")
    expect(page.locator(".row")).to_have_count(11)
    press(page.locator(".toast.failed"), "Close")
    expect(page.locator(".toast.failed")).to_have_count(0)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_keyboard_is_enough(page, store, width):
    page.set_viewport_size({"width": width, "height": 720})
    page.keyboard.press("/")
    with delayed(page, "search"):
        page.keyboard.type("signing keys\n")  # Enter, before the hits arrive.
        page.wait_for_timeout(150)
        expect(page.get_by_role("searchbox")).to_be_focused()
    expect(page.locator(".row", has_text="hardware token")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_have_text("Never commit signing keys")
    expect(page.locator("#detail")).to_be_focused()
    for key in ("e", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("Keys stay in the token")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#detail h2")).to_have_text("Keys stay in the token")
    page.keyboard.press("Escape")
    expect(page.locator(".row", has_text="Keys stay in the token")).to_be_focused()
    page.keyboard.press("i")
    expect(page.locator("article.card")).to_have_count(3)
    page.keyboard.type("j2")
    told(page, "Kept “We switched to yarn”, and archived “Project uses pnpm”.")
    expect(card(page, "payment sandbox")).to_be_focused()
    page.keyboard.press("u")
    told(page, "Undone")
    assert store.stats().archived == 0
    for pane in ("html", "#page"):
        assert page.locator(pane).evaluate("pane => pane.scrollWidth <= pane.clientWidth")
    strip, above = (page.locator(each).bounding_box() for each in ("#toasts", "#page"))
    assert strip["y"] >= above["y"] + above["height"]


def test_dark_mode_being_cut_off_and_an_old_address(page):
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(22, 23, 28)")
    for is_offline, text in ((True, "The panel has stopped. Start it again"), (False, None)):
        page.context.set_offline(is_offline)
        refresh(page)
        trouble = expect(page.locator("#trouble"))
        trouble.to_contain_text(text) if text else trouble.to_be_hidden()
    page.goto(page.url.replace("token=", "token=old"))
    expect(page.get_by_role("heading")).to_have_text("This address has expired")


def test_the_personal_store_and_a_scope(page, store):
    store.save("I prefer tabs.", personal=True)
    trips = [{"content": f"Note on {t}.", "metadata": {"trip": t}} for t in ("<b>", "oslo")]
    store.scoped("ann").save_many(trips)
    refresh(page)
    page.get_by_label("Whose memories").select_option("Personal")
    expect(page.locator(".row strong")).to_have_text(["I prefer tabs"])
    page.get_by_label("Whose memories").select_option("Scope: ann")
    open_memory(page, "Note on <b>")
    page.get_by_role("link", name="trip = <b>").click()
    expect(page.locator(".row")).to_have_count(1)
    press(page, "New memory")
    text_field(page).fill("Prefers aisle seats.")
    page.get_by_label("Metadata").fill('{"trip": "rome"}')
    press(page, "Save")
    expect(page.get_by_role("link", name="trip = rome")).to_be_visible()
    assert (store.scoped("ann").list().total, store.list().total) == (3, 11)
