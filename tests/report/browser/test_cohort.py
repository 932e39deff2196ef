import pytest
from playwright.sync_api import expect

from angus_oct.quantify.columns import scan_columns
from angus_oct.report import cohort_page, write_report
from tests.quantify.phantom import Phantom

AWKWARD = "b #2 %41 <b>&amp;"
SCANS = {
    "a10": (1.0, {"acquired": "2026-03-01"}, {"patient": "P01", "visit": "month 2", "review_score": 0.4}),
    "a9": (
        1.5,
        {"acquired": "2026-01-01"},
        {"patient": "P01", "visit": "baseline", "review_score": 0.95, "corrected": True},
    ),
    AWKWARD: (
        0,
        {"laterality": "L", "warnings": ("Poor signal.",)},
        {"review_score": 0.8, "review_reasons": ["Doubt."]},
    ),
    "line": (2, {"shape": (64, 128, 1)}, {}),
}
FAILED = {"name": "broken", "status": "failed", "error": "it is cut short </script>"}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("cohort"), []
    for name, (radius, info, remarks) in SCANS.items():
        phantom = Phantom(**{"shape": (64, 128, 17), "name": name, "layered": True} | info)
        phantom.add("irf", at=(0.01, 0), radius=radius or 0.001)
        measurements = phantom.measure(**remarks)
        write_report(root / name, measurements=measurements, in_cohort=True, **phantom.volumes())
        rows.append({"status": "ok", **scan_columns(measurements), "site": "Wien" if name == "line" else "Graz"})
    (root / "index.html").write_text(cohort_page([*rows, FAILED]), "utf-8")
    return root / "index.html", rows


def lists(page, *names):
    expect(page.locator("tbody th > :first-child")).to_have_text(list(names))


def test_sorting_filtering_and_search(visit, cohort, width):
    page = visit(cohort[0], width)
    lists(page, *SCANS, "broken")
    for expected in (FAILED["error"], "Poor signal.", "Doubt.", "Corrected", "0.80"):
        expect(page.locator("#scans")).to_contain_text(expected)
    page.wait_for_function("() => [...document.images].filter((image) => image.naturalWidth).length === 4")
    for title, names in (
        ("Scan", ["a9", "a10", AWKWARD, "broken", "line"]),
        ("Review score", ["a9", AWKWARD, "a10", "line", "broken"]),
        ("Review score", ["a10", AWKWARD, "a9", "line", "broken"]),
        ("irf", ["a9", "a10", AWKWARD, "line", "broken"]),
    ):
        page.get_by_role("button", name=title).click()
        lists(page, *names)
    for control, option, names in (
        ("State", "Failed", ["broken"]),
        ("State", "Corrected", ["a9"]),
        ("State", "With warnings", [AWKWARD]),
        ("State", "To review", ["a10", AWKWARD, "line"]),
        ("Finding", "Intraretinal fluid", ["a10", "line"]),
        ("Eye", "Left eye", []),
        ("Eye", "Right eye", ["a10", "line"]),
    ):
        page.get_by_label(control, exact=True).select_option(label=option)
        lists(page, *names)
    page.get_by_label("Search").press_sequentially("WIEN l")
    lists(page, "line")
    page.get_by_role("link", name="line").click()
    expect(page.locator("h1")).to_have_text("line")
    page.go_back()
    lists(page, "line")


def test_reports_lead_from_the_most_doubtful_scan_to_the_next(visit, cohort, width):
    page = visit(cohort[0], width)
    page.get_by_role("link", name="Start reviewing").click()
    for name in (AWKWARD, "a10", "line"):
        expect(page.locator("h1")).to_have_text(name)
        page.get_by_role("link", name="Next to review").click()
    expect(page.locator("#message")).to_have_text("That was the last scan to review.")


def test_an_eyes_trend_runs_in_time_order(visit, sheets, cohort, width):
    page = visit(cohort[0], width)
    assert page.locator("td.figure svg title").first.text_content().startswith("This eye’s visits: 5")
    assert "a10" in sheets(page)[0]
    page.get_by_label("Eyes over time").check()
    expect(page.locator("#eyes h2")).to_have_text(["P01 · Right eye"])
    expect(page.locator(".trend h3")).to_have_text(["Intraretinal fluid, nL", "Central thickness, µm"])
    expect(page.locator(".trend").first.locator(".visit")).to_have_text(["baseline", "month 2"])
    page.get_by_role("link", name="baseline (corrected)").click()
    page.get_by_role("link", name="All scans").click()
    expect(page.locator("h1")).to_have_text("5 scans")


def test_of_ten_thousand_scans_one_page_is_drawn(visit, cohort, tmp_path):
    row = cohort[1][0]
    rows = (
        row | {"name": f"s{number}", "patient": None, "patient_key": f"secret{number // 5}"} for number in range(10_000)
    )
    (tmp_path / "index.html").write_text(text := cohort_page(rows), "utf-8")
    assert "secret" not in text
    page = visit(tmp_path / "index.html")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#range")).to_have_text("51 to 100 of 10000")
    expect(page.locator("tbody")).to_have_count(50)
    page.get_by_label("Search").fill("s9999")
    lists(page, "s9999")
    page.get_by_label("Eyes over time").check()
    expect(page.locator("#eyes a")).to_have_count(5)


def test_undated_visits_follow_their_lists_and_the_disc_has_a_trend_of_its_own(visit, cohort, tmp_path):
    regions = {"late": None, "disc 1": "disc", "early": "macula", "disc 2": "disc"}
    rows = [
        cohort[1][0] | {"name": name, "visit": name, "acquired": None, "scan_region": regions[name]} for name in regions
    ]
    (tmp_path / "index.html").write_text(cohort_page(rows, order=sorted(regions)), "utf-8")
    page = visit(tmp_path / "index.html")
    page.get_by_label("Eyes over time").check()
    expect(page.locator("#eyes h2")).to_have_text(["P01 · Right eye", "P01 · Right eye · Optic disc"])
    expect(page.locator("#eyes a")).to_have_text(["early", "late", "disc 1", "disc 2"])
