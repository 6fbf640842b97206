"""A page in real Chromium."""

import os
import shutil

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def chromium():
    """Not for the session, as Playwright's event loop would stand in the way of other tests."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("browser tests need chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A fresh page. The test fails if a script throws or the page asks for the network."""
    faults = []

    def refuse(route):
        faults.append(f"request for {route.request.url}")
        route.abort()

    with chromium.new_context(viewport={"width": 1100, "height": 900}) as context:
        opened = context.new_page()
        opened.on("pageerror", lambda problem: faults.append(str(problem)))
        opened.route(lambda url: url.startswith(("http:", "https:")), refuse)
        yield opened
    assert not faults
