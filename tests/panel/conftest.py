import shutil

import pytest
from playwright.sync_api import expect

from tests.panel.harness import CHROMIUM, chromium, serving
from tests.panel.sample import fill

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def sample(tmp_path_factory, plain_environment):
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
        opened.on("dialog", lambda leaving: leaving.accept())
        opened.on("request", lambda request: requests.append(request.url))
        opened.goto(panel.url)
        expect(opened.locator(".row")).to_have_count(11)
        yield opened
    assert errors == []
    assert all(url.startswith(panel.url.split("?")[0]) for url in requests)
