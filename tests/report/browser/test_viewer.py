import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from angus_oct.io.fundus import Fundus
from angus_oct.report import write_report
from tests.quantify.phantom import SEVEN_CLASSES, Phantom

KEY_BSCAN = 12
LONG_NAME = "P" + "0123456789" * 9 + "_OD_end"


def eye(**info):
    phantom = Phantom(**{"shape": (160, 128, 33), "bscan_direction": "I", "layered": True, "name": "visit"} | info)
    phantom.add("srf", at=(-1, 1), radius=0.9)
    for name, at in {"irf": (1, 1), "ped": (0, -2), "shrm": (-2, -2), "hrf": (2.5, 1), "drusen": (2, 2.5)}.items():
        phantom.add(name, at=at, radius=0.45)
    phantom.add("anomaly", at=(2, -2))
    return phantom


def write(folder, phantom, fundus=None):
    write_report(folder, measurements=phantom.measure(grid_centre="scan"), fundus=fundus, **phantom.volumes())
    return folder / "report.html"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Its fundus picture is dark, with a bright spot where the IRF is."""
    picture = np.full((400, 500), 40, np.uint8)
    picture[150:170, 280:300] = 255
    lines = np.array([[(122, y), (378, y)] for y in np.linspace(72, 328, 33)])
    return write(tmp_path_factory.mktemp("report"), eye(), Fundus(picture, lines))


def shows(page, number):
    expect(page.locator(".position")).to_contain_text(f"B-scan {number} of")


def point(locator, x, y):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def pixels(locator):
    return np.array(Image.open(io.BytesIO(locator.screenshot())).convert("RGB")).astype(int)


def drawn(page):
    names = "(all) => all.filter((one) => getComputedStyle(one).display !== 'none').map((one) => one.dataset.layer)"
    return sorted(set(page.locator(".frame [data-layer]").evaluate_all(names)))


def sight(page):
    """The zoom, and the corner of what is seen."""
    stage, frame = page.locator(".stage").bounding_box(), page.locator(".frame").bounding_box()
    corner = (stage["x"] - frame["x"]) / frame["width"], (stage["y"] - frame["y"]) / frame["height"]
    return pytest.approx((frame["width"] / stage["width"], *corner), abs=0.01)


def test_every_way_to_choose_a_bscan(visit, report, width):
    page = visit(report, width)
    assert page.locator(".stage").bounding_box()["width"] > 0.7 * width
    shows(page, KEY_BSCAN)
    for button, number in (("Next", 13), ("Previous", 12)):
        page.get_by_role("button", name=button).click()
        shows(page, number)
    page.mouse.click(*point(page.locator(".stage"), 0.5, 0.5))
    for key, number in {"ArrowRight": 13, "ArrowUp": 12, "End": 33, "ArrowLeft": 32, "Home": 1, "ArrowDown": 2}.items():
        page.keyboard.press(key)
        shows(page, number)
    for turn, number in ((100, 3), (-100, 2)):
        page.mouse.wheel(0, turn)
        shows(page, number)
    for place, number in ((2.1, 3), (29.9, 30), (30.1, 31)):  # off the bars' centres
        page.mouse.click(*point(page.locator("#track"), place / 33, 0.5))
        shows(page, number)
    page.mouse.down()
    page.mouse.move(*point(page.locator("#track"), 5.5 / 33, 0.5))
    page.mouse.up()
    shows(page, 6)

    page.mouse.click(*point(page.locator(".maps.small .map").last, 0.3, 0.5))
    shows(page, 17)
    expect(page.locator(".stage")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#map-choice")).to_have_value("Pigment epithelium")


def test_the_page_and_its_controls_keep_their_arrow_keys(visit, report, width):
    page = visit(report, width)
    page.keyboard.press("ArrowDown")
    page.wait_for_function("() => scrollY > 0")
    page.get_by_label("Contrast").press("ArrowRight")
    expect(page.get_by_label("Contrast")).to_have_value("0.05")
    page.locator(".scroll").last.click()
    page.keyboard.press("ArrowRight")
    assert page.locator("#track").get_attribute("aria-valuenow") == str(KEY_BSCAN)


def test_zoom_and_pan_hold_while_stepping(visit, report, width):
    page = visit(report, width)
    stage = page.locator(".stage")
    page.mouse.dblclick(*point(stage, 0.8, 0.4))
    assert sight(page) == (2, 0.4, 0.2)
    page.mouse.down()
    page.mouse.move(*point(stage, 0.6, 0.6), steps=2)
    page.mouse.up()
    page.keyboard.press("ArrowRight")
    shows(page, 13)
    assert sight(page) == (2, 0.5, 0.1)
    page.keyboard.press("Shift+ArrowLeft")
    assert sight(page) == (2, 0.45, 0.1)

    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(page.locator(".position")).to_have_text("B-scan 13 of 33 · zoom 2.7×")
    page.keyboard.press("0")
    for act in (page.get_by_label("Zoom in").click, lambda: page.keyboard.press("+")) * 2:
        act()
    page.get_by_label("Zoom out").click()
    expect(page.locator(".position")).to_contain_text("zoom 3.4×")
    expect(page.locator(".scale")).to_have_text("50 µm")
    mm_per_pixel = 6.4 / page.locator(".frame").bounding_box()["width"]
    assert page.locator(".scale").bounding_box()["width"] * mm_per_pixel == pytest.approx(0.05, rel=0.03)
    page.get_by_role("button", name="Reset").click()
    assert sight(page) == (1, 0, 0)


def test_fingers_step_zoom_and_pan(visit, report, width):
    page = visit(report, width)
    x, y = point(page.locator(".stage"), 0.5, 0.5)
    screen, stage_width = page.context.new_cdp_session(page), page.locator(".stage").bounding_box()["width"]

    def touch(*moments):
        for kind, offsets in zip(["Start", *["Move"] * (len(moments) - 1), "End"], [*moments, []], strict=True):
            fingers = [{"x": x + offset, "y": y, "id": finger} for finger, offset in enumerate(offsets)]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    touch([0], [40])
    shows(page, 13)
    touch([-50, 50], [-75, 75], [-100, 100])
    expect(page.locator(".position")).to_have_text("B-scan 13 of 33 · zoom 2×")
    touch([0], [stage_width / 10], [stage_width / 5])
    page.evaluate("() => new Promise(requestAnimationFrame)")
    assert sight(page) == (2, 0.15, 0.25)
    page.get_by_role("button", name="Next").tap()
    shows(page, 14)


def test_the_boxes_always_say_what_is_drawn(visit, report, width):
    page = visit(report, width)
    assert drawn(page) == ["0", "1", "4", "layers", "retina"]
    page.get_by_role("checkbox", name="Subretinal fluid").uncheck()
    page.keyboard.press("o")
    assert drawn(page) == [] and not page.locator("#switches :checked").count()
    page.keyboard.press("o")
    page.keyboard.press("ArrowRight")
    shows(page, 13)
    assert drawn(page) == ["0", "4", "layers", "retina"]
    page.keyboard.press("o")
    page.get_by_role("checkbox", name="Intraretinal fluid").check()
    assert drawn(page) == ["0"]


def test_greys_outlines_and_the_name_under_the_pointer(visit, report, width):
    page = visit(report, width)
    stage, cyst = page.locator(".stage"), (4.2 / 6.4, 81 / 128)

    def seen():
        picture = pixels(stage)
        red, _, blue = picture[round(cyst[1] * len(picture)), round(cyst[0] * picture.shape[1])]
        return blue - red, picture.mean(), picture.std()

    tint, mean, spread = seen()
    page.get_by_label("Outlines").check()
    page.mouse.click(*point(page.get_by_label("Brightness"), 0.9, 0.5))
    untinted, brighter, _ = seen()
    assert tint > 50 and untinted == 0 and brighter > 1.5 * mean
    page.get_by_role("button", name="Reset").click()
    page.mouse.click(*point(page.get_by_label("Contrast"), 0.1, 0.5))
    assert seen()[2] < 0.6 * spread
    page.mouse.move(*point(stage, *cyst))
    expect(page.locator(".pointed")).to_have_text("Intraretinal fluid · Outer nuclear layer")


def test_overlays_are_the_labels_and_layers_pixel_for_pixel(visit, tmp_path):
    phantom = Phantom(shape=(24, 128, 1), layered=True)
    phantom.labels[:, 70:90] = np.random.default_rng(0).choice([0, 0, 0, *SEVEN_CLASSES.values()], (24, 20, 1))
    labels, borders, surfaces = visit(write(tmp_path, phantom)).evaluate("""() => {
      const grid = (at) => Array.from({ length: 24 }, (_, x) => Array.from({ length: 128 }, (_, y) => at(x, y)));
      const fills = [...document.querySelectorAll(".fill")];
      const fillAt = (x, y) => fills.find((path) => path.isPointInFill(new DOMPoint(x + 0.5, y + 0.5)));
      const paths = (kind) => [...document.querySelectorAll(kind)];
      return [
        grid((x, y) => Number(fillAt(x, y)?.parentNode.dataset.layer ?? -1) + 1),
        paths(".outline").map((path) => Math.round(path.getTotalLength())),
        paths(".surface").map((path) => path.getPointAtLength(0).y),
      ];
    }""")
    np.testing.assert_array_equal(labels, phantom.labels[..., 0])
    masks = [np.pad(phantom.labels[..., 0] == label, 1) for label in SEVEN_CLASSES.values()]
    assert borders[::-1] == [np.diff(mask, axis=0).sum() + np.diff(mask, axis=1).sum() for mask in masks]
    assert surfaces == (np.flatnonzero(np.diff(phantom.layers[0, :, 0])) + 1).tolist()


def test_maps_lie_over_the_fundus_picture(visit, report, width):
    page = visit(report, width)
    irf_map = page.get_by_role("img", name="Intraretinal fluid")
    plain = pixels(irf_map)
    lesion = np.argwhere(plain[..., 2] - plain[..., 0] > 60).mean(axis=0) / len(plain)
    page.get_by_label("Over the fundus picture").check()
    assert np.median(plain) > 200 > 80 > np.median(pixels(irf_map))

    locator = pixels(page.locator(".locator .map"))
    inner = slice(len(locator) // 8, -len(locator) // 8)
    spot = (np.argwhere(locator[inner, inner].min(axis=2) > 240).mean(axis=0) + inner.start) / len(locator)
    assert spot == pytest.approx(lesion, abs=0.015)
    page.get_by_label("Map on the locator").select_option("Retinal thickness")
    expect(page.locator(".locator .legend")).to_contain_text("900 µm")
    assert np.median(pixels(page.locator(".locator .map"))[..., 1]) > 100
    assert page.locator(".locator .compass").first.bounding_box()["height"] >= 12


def test_a_radial_scan_shows_where_each_bscan_lies(visit, tmp_path, width):
    angles = np.radians(np.arange(0, 180, 30))
    ends = np.stack([np.cos(angles), -np.sin(angles)], axis=1)
    page = visit(
        write(tmp_path, eye(shape=(160, 128, 6), pattern="radial"), Fundus(None, np.stack([-ends, ends], 1))), width
    )
    assert page.locator(".all-lines").get_attribute("d").count("M") == 6
    page.mouse.click(*point(page.locator(".map"), 0.5 - 0.15, 0.5 - 0.26))
    shows(page, 5)
    page.mouse.click(*point(page.locator(".map"), 0.5, 0.8))
    shows(page, 4)
    assert page.locator(".cursor").last.get_attribute("d") == "M150,285 150,15"


@pytest.mark.parametrize(
    ("info", "date"),
    [
        ({"acquired": "2026-03-02T10:11:12"}, "2026-03-02 10:11"),
        ({"name": LONG_NAME}, "Date unknown"),
        ({"region": "disc"}, "Date unknown"),
    ],
)
def test_every_printed_sheet_names_the_scan_the_eye_and_the_date(visit, sheets, tmp_path, info, date):
    page = visit(write(tmp_path, eye(**info)))
    page.keyboard.press("ArrowRight")
    shows(page, 13)
    printed = sheets(page)
    assert 2 <= len(printed) <= 3 and "B-scan 13 of 33" in printed[0] and "Brightness" not in printed[0]
    for sheet in printed:
        head = sheet[:300]
        assert all(
            word in head for word in (info.get("name", "visit")[:40], "(OD)", *date.split(), "Research use only")
        )
        assert any(content in sheet for content in ("B-scan 13", "Height", "Outer nuclear layer"))
    page.emulate_media(media="print")
    widths = page.locator(".maps:not(.small) .map").evaluate_all("(maps) => maps.map((map) => map.clientWidth)")
    page.emulate_media(media="null")
    assert min(widths) > 180


def test_without_scripts_the_key_bscan_still_shows(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report.as_uri())
    assert page.locator(".still").bounding_box() == page.locator(".stage").bounding_box()
    page.close()
