"""The report in headless Chromium. A script added to a copy of the page works it as a reader would."""

import html
import json
import re
import shutil
import subprocess

import pytest

from angus_oct.report import write_report
from tests.quantify.phantom import Phantom

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

WATCH = "<script>const errors = []; addEventListener('error', (e) => errors.push(e.message ?? 'image'), true)</script>"
READER = """<script>addEventListener("load", () => {
  const visible = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.getBoundingClientRect().width);
  const shown = () => visible(".frame").map((frame) => frame.ariaLabel).join();
  const layers = () => visible(".frame [data-layer]").map((layer) => layer.dataset.layer);
  const press = (key, times = 1) => {
    while (times--) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  };
  const seen = { errors, start: shown(), layers: layers() };
  document.querySelector("input[value='2']").click();
  seen.unticked = layers();
  press("o"); seen.bare = layers(); press("o");
  press("ArrowRight"); seen.right = shown(); seen.stillUnticked = layers();
  press("ArrowLeft", 2); seen.left = shown();
  press("ArrowUp"); seen.up = shown();
  press("ArrowRight", 99); seen.end = shown();
  const map = document.querySelector(".maps svg"), box = map.getBoundingClientRect();
  map.dispatchEvent(new MouseEvent("click", { clientX: box.left + 20, clientY: box.top + box.height / 2 }));
  seen.clicked = shown(); seen.counter = document.querySelector("output").value;
  seen.overflow = document.documentElement.scrollWidth - document.documentElement.clientWidth;
  document.title = JSON.stringify(seen);
})</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    phantom = Phantom(shape=(160, 128, 33), bscan_direction="I", name="visit")
    phantom.add("irf", at=(1, 1), radius=0.6)
    phantom.add("srf", at=(-1, 1), radius=0.8)
    phantom.add("ped", at=(0, -2))
    phantom.add("anomaly", at=(2, -2))
    write_report(folder, measurements=phantom.measure(), **phantom.volumes())
    return folder / "report.html"


def chromium(page, *options):
    offline = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={page.parent / 'profile'}"]
    run = subprocess.run([*command, *offline, *options, page.as_uri()], capture_output=True, check=True, timeout=120)
    return run.stdout.decode()


def test_keys_clicks_and_switches_work_the_viewer(page):
    copy = page.with_name("worked.html")
    copy.write_text(page.read_text("utf-8").replace("<main>", f"{WATCH}<main>") + READER, "utf-8")
    title = re.search("<title>(.*?)</title>", chromium(copy, "--dump-dom", "--window-size=500,800"))[1]
    assert json.loads(html.unescape(title)) == {
        "errors": [],
        "start": "B-scan 12",
        "layers": ["1", "2", "retina"],
        "unticked": ["1", "retina"],
        "bare": [],
        "right": "B-scan 13",
        "stillUnticked": ["1", "retina"],
        "left": "B-scan 11",
        "up": "B-scan 10",
        "end": "B-scan 33",
        "clicked": "B-scan 17",
        "counter": "17",
        "overflow": 0,
    }


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")
def test_it_prints_on_two_pages_that_both_name_the_eye(page):
    printed = page.with_suffix(".pdf")
    chromium(page, f"--print-to-pdf={printed}", "--no-pdf-header-footer")
    text = subprocess.run(["pdftotext", "-layout", printed, "-"], capture_output=True, check=True).stdout.decode()
    first, second = text.rstrip("\f").split("\f")
    assert all(expected in first for expected in ("Right eye", "Central 1 mm", "B-scan 12 of 33"))
    assert all(expected in second for expected in ("Right eye", "En-face maps", "ETDRS sectors"))
    assert "Arrow keys" not in text
