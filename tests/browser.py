"""A page in real Chromium. Use it with `from browser import page  # noqa: F401`."""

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


@pytest.fixture
def page():
    """A fresh page. The test fails if a script throws or the page asks for the network."""
    names = ("chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("browser tests need chromium on PATH")
    from playwright.sync_api import sync_playwright

    faults = []

    def refuse(route):
        faults.append(f"request for {route.request.url}")
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        opened = browser.new_context(viewport={"width": 1100, "height": 900}).new_page()
        opened.on("pageerror", lambda problem: faults.append(str(problem)))
        opened.route(lambda url: url.startswith(("http:", "https:")), refuse)
        yield opened
        browser.close()
    assert not faults
