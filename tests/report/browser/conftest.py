"""The pages in headless Chromium, worked with a real mouse, keys and fingers."""

import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture(scope="package")
def tab(browser):
    return browser.new_page(has_touch=True)


@pytest.fixture(params=[800, 1920])
def width(request):
    return request.param


@pytest.fixture
def visit(tab):
    """Opens a page. It may raise no error, ask for nothing but files, and never be wider than the window."""
    faults = []
    watchers = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
    }
    for event, watcher in watchers.items():
        tab.on(event, watcher)

    def open_page(path, width=800):
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto("about:blank")
        tab.goto(path.as_uri())
        tab.wait_for_function(
            "() => !document.querySelector('.frame') || document.querySelector('.frame svg[viewBox]')"
        )
        too_wide = "(boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length"
        assert not tab.locator("html, .scroll").evaluate_all(too_wide)
        return tab

    yield open_page
    for event, watcher in watchers.items():
        tab.remove_listener(event, watcher)
    assert not faults


@pytest.fixture
def sheets():
    """Prints a page, and gives the words on each sheet."""
    if not shutil.which("pdftotext"):
        pytest.skip("poppler-utils is not installed")

    def print_page(page):
        pdf = page.pdf(prefer_css_page_size=True)
        text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True).stdout
        return [" ".join(sheet.split()) for sheet in text.decode().rstrip("\f").split("\f")]

    return print_page
