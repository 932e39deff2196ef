from itertools import pairwise

import pytest
from playwright.sync_api import expect

from angus_oct.quantify import Comparison
from angus_oct.report import comparison_viewer, write_comparison, write_report
from tests.quantify.phantom import Phantom

VISITS = {
    "2026-01-05": {"fovea": (0.6, 0.4), "lateral_direction": "R", "bscan_direction": "I"},
    "2026-01-06": {"fovea": (0, 0), "lateral_direction": "S", "bscan_direction": "L"},
    "2027-06-01": {"fovea": (0, 0)},
}


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    """A cyst lies 1 mm nasal and 1 mm superior of the fovea, however the eye was scanned."""
    root = tmp_path_factory.mktemp("visits")
    for date, info in VISITS.items():
        phantom = Phantom(shape=(160, 128, 33), acquired=date, name=date, layered=True, **info)
        phantom.add("irf", at=(info["fovea"][0] + 1, info["fovea"][1] + 1), radius=0.3 if date > "2027" else 0.5)
        write_report(
            phantom.save_result(root / date, patient="P01"), measurements=phantom.measure(), **phantom.volumes()
        )
    comparison = Comparison([root / date for date in VISITS])
    write_comparison(root, comparison)
    return root / "comparison.html", comparison


def cysts(page):
    """Where the cyst's middle is in each pane."""
    boxes = [
        [pane.locator(part).bounding_box() for part in (".fill", ".stage")] for pane in page.locator(".pane").all()
    ]
    return [(cyst["x"] + cyst["width"] / 2 - stage["x"]) / stage["width"] for cyst, stage in boxes]


def test_matching_bscans_stand_side_by_side(visit, comparison, width):
    page = visit(comparison[0], width)
    expect(page.locator(".position")).to_have_text(["B-scan 15 of 33", "B-scan 17 of 33"])
    page.locator(".stage").first.click()
    for _ in range(5):
        page.keyboard.press("ArrowUp")
    expect(page.locator(".position")).to_have_text(["B-scan 10 of 33", "B-scan 22 of 33"])
    expect(page.locator(".frame img[src]")).to_have_count(2)
    before, after = cysts(page)
    assert before == pytest.approx(after, abs=0.01) and after > 0.55
    page.get_by_label("Zoom in").click()
    assert cysts(page) == pytest.approx([0.5 + 1.5 * (after - 0.5)] * 2, abs=0.015)

    page.get_by_label("Left visit").select_option(index=1)
    expect(page.locator(".position").first).to_contain_text("This visit has no B-scan here")
    page.get_by_role("img", name="Intraretinal fluid: Change").click()
    expect(page.locator(".stage").last).to_be_in_viewport(ratio=0.99)


def test_charts_have_titles_and_units_and_label_every_visit(visit, comparison, width):
    charts = visit(comparison[0], width).locator(".trend")
    titles = ["Intraretinal fluid, nL", "Intraretinal fluid in the central 1 mm, nL", "Central thickness, µm"]
    expect(charts.locator("h3")).to_have_text(titles)
    expect(charts.first.locator(".visit")).to_have_text(list(VISITS))
    values = [text.bounding_box() for text in charts.first.locator("text:not(.visit)").all()]
    assert len(values) == 3 and all(one["x"] + one["width"] < other["x"] for one, other in pairwise(values))


def test_every_printed_sheet_names_the_patient_the_eye_and_the_dates(visit, sheets, comparison):
    printed = sheets(visit(comparison[0]))
    assert len(printed) > 1 and "Visit 3 · 2027-06-01" in printed[0]
    assert all(sheet.startswith("P01 · Right eye (OD) · 2026-01-05 to 2027-06-01") for sheet in printed)


def test_many_large_visits_keep_an_even_selection_around_the_centre(visit, comparison, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison_viewer, "_CHARACTERS", 200_000)
    write_comparison(tmp_path, comparison[1])
    page = visit(tmp_path / "comparison.html")
    expect(page.locator(".position").last).to_have_text("B-scan 17 of 33")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".position")).to_have_text(["B-scan 13 of 33", "B-scan 19 of 33"])
