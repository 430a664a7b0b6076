"""What a user does at the page."""

from contextlib import contextmanager

from playwright.sync_api import expect


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def visit(page, place):
    page.get_by_role("navigation", name="Places").get_by_role("link", name=place).first.click()


def open_memory(page, title):
    page.locator(".row", has_text=title).click()
    expect(page.locator("#detail h2")).to_contain_text(title)


def card(page, text):
    return page.locator("article.card:not([data-kind=Reflection])", has_text=text)


def told(page, text):
    expect(page.locator("#toasts")).to_contain_text(text)


def text_field(page):
    return page.get_by_label("Text", exact=True)


def refresh(page):
    """Without waiting for the next look at the store."""
    page.evaluate("dispatchEvent(new Event('storechange'))")


@contextmanager
def delayed(page, operation):
    """Its requests are held until the block ends. With `pulse`, the page learns of no change."""
    held, is_holding = [], True
    page.route(
        f"**/api/{operation}?*",
        lambda route: held.append(route) if is_holding else route.continue_(),
    )
    if operation == "pulse":
        refresh(page)
        while not held:  # Then no earlier refresh is still under way.
            page.wait_for_timeout(10)
    yield
    is_holding = False
    for route in held:
        route.continue_()
