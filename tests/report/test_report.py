import csv
import html
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageColor

from angus_oct.cli import main
from angus_oct.io.fundus import Fundus
from angus_oct.quantify.figures import NL, UM
from angus_oct.report import write_report
from angus_oct.report.bscans import encode_bscans, grey_picture, stored_bscans
from angus_oct.report.canvas import SIZE
from angus_oct.report.style import written, written_change
from angus_oct.report.view import ResultView
from tests.quantify.phantom import Phantom

SMALL = (64, 128, 9)


def report(folder, phantom, **options):
    volumes = phantom.volumes() | {key: value for key, value in options.items() if key == "retina"}
    write_report(folder, measurements=phantom.measure(**options), **volumes)
    return (folder / "report.html").read_text(encoding="utf-8")


def words(page):
    return " ".join(html.unescape(re.sub(r"<(style|script)\b.*?</\1>|<[^>]*>", " ", page, flags=re.S)).split())


def test_the_figures_come_first_and_the_page_needs_no_other_file(tmp_path):
    phantom = Phantom(laterality="L", acquired="2026-03-02T10:11:12")
    phantom.add("srf", at=(0, 2), radius=0.7)
    page = report(tmp_path, phantom)
    opening = words(page).partition("Previous")[0]
    for expected in ("Left eye (OS)", "Research use only", "2026-03-02 10:11", "Subretinal fluid 122 nL 1 lesion"):
        assert expected in opening
    assert "centred on the detected fovea" in words(page)
    assert {address[:11] for address in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}


def test_the_layers_and_the_review_are_on_the_page(tmp_path):
    phantom = Phantom(shape=SMALL, layered=True, pit_um=0)
    phantom.labels[::4, 70, 4] = 5
    doubt = {"review_score": 0.824, "review_reasons": ["The fluid is in doubt."]}
    text = words(report(tmp_path, phantom, patient="P07", **doubt))
    for expected in ("Patient P07", "Review score 0.82", "in doubt", "16 foci", "Ganglion cell layer, µm 32 32"):
        assert expected in text
    text = words(report(tmp_path, phantom, corrected=True, **doubt))
    assert "Corrected" in text and "in doubt" not in text


def test_a_trace_of_fluid_is_said_to_be_within_the_noise(tmp_path):
    phantom = Phantom()
    phantom.labels[80, 70, 32] = 1
    phantom.add("srf", at=(0, 2), radius=0.7)
    text = words(report(tmp_path, phantom))
    assert "Intraretinal fluid <0.1 nL 1 lesion; within scan-to-scan noise" in text
    assert "Subretinal fluid 122 nL 1 lesion Pigment" in text


@pytest.mark.parametrize("directions", ["LS", "SR"])
def test_maps_are_blank_where_bscans_are_missing(directions):
    positions = tuple(0.1 * index for index in range(65) if not 28 <= index < 37)
    sides = {"lateral_direction": directions[0], "bscan_direction": directions[1]}
    phantom = Phantom(shape=(64, 128, 56), positions_mm=positions, layered=True, **sides)
    phantom.labels[:, 70:80] = 1
    view = ResultView(measurements=phantom.measure(grid_centre="scan"), **phantom.volumes())
    for drawn in [*view.maps(), *view.layer_maps()]:
        seen = np.array(drawn.picture.convert("RGBA"))[..., 3] > 0
        middle = (seen if directions == "LS" else seen.T)[:, len(seen) // 2]
        blank_mm = np.count_nonzero(~np.trim_zeros(middle)) * drawn.canvas.side_mm / len(seen)
        assert blank_mm == pytest.approx(0.9, abs=0.04)


def test_a_noisy_cirrus_cube_keeps_within_its_room():
    frame = np.random.default_rng(0).integers(0, 256, (1024, 512), dtype=np.uint8)
    assert 8e6 < sum(map(len, encode_bscans(np.broadcast_to(frame, (128, 1024, 512))))) <= 12e6


def test_a_reports_bscans_are_found_among_its_other_pictures(tmp_path):
    phantom = Phantom(shape=SMALL)
    lines = np.array([[(10, y), (90, y)] for y in range(90, 0, -10)], dtype=float)
    fundus, volumes = Fundus(np.zeros((100, 100), np.uint8), lines), phantom.volumes()
    write_report(tmp_path, measurements=phantom.measure(), fundus=fundus, **volumes)
    assert stored_bscans(tmp_path / "report.html", count=9) == encode_bscans(phantom.image().T)
    assert stored_bscans(tmp_path / "none.html", count=9) is None


@pytest.mark.parametrize("directions", ["LS", "RI", "SR", "IL"])
@pytest.mark.parametrize(("laterality", "on_the_right"), [("R", "N"), ("L", "T")])
def test_maps_show_the_eye_as_the_examiner_sees_it(directions, laterality, on_the_right):
    phantom = Phantom(laterality=laterality, lateral_direction=directions[0], bscan_direction=directions[1])
    phantom.add("irf", at=(2.2, 0.8))
    view = ResultView(measurements=phantom.measure(grid_centre="scan"), **phantom.volumes())
    _, irf = view.maps()
    rows, columns = np.nonzero(np.array(irf.picture.convert("RGBA"))[..., 3] > 100)
    x, y = np.array([columns.mean(), rows.mean()]) * SIZE / irf.picture.width
    assert x > SIZE / 2 > y
    assert (x, y) == pytest.approx(irf.canvas.place(2.2, 0.8), abs=1.5)
    assert [figure for figure in irf.bullseye.figures if figure[2] != "0"] == [max(irf.bullseye.figures)]
    assert max(irf.canvas.compass)[2] == on_the_right
    (x1, y1), (x2, y2) = view.en_face.bscan_lines[view.key_bscan]
    assert min(x1, x2) - 2 < x < max(x1, x2) + 2 and min(y1, y2) - 2 < y < max(y1, y2) + 2


@pytest.mark.parametrize(
    ("info", "sides"),
    [
        ({}, ("Temporal", "Nasal")),
        ({"laterality": "L"}, ("Nasal", "Temporal")),
        ({"lateral_direction": "S", "bscan_direction": "L"}, ("Inferior", "Superior")),
        ({"laterality": None}, None),
        ({"pattern": "radial"}, None),
    ],
)
def test_a_bscans_ends_are_named_only_when_known(info, sides):
    phantom = Phantom(shape=SMALL, **info)
    assert ResultView(measurements=phantom.measure(), **phantom.volumes()).sides == sides


@pytest.mark.parametrize(
    ("info", "said", "unsaid"),
    [
        ({"fovea": (9, 9)}, "centred on the scan, not on the fovea", "detected fovea"),
        ({"laterality": None}, "Inner ring", "Inner nasal"),
        ({"region": "disc"}, "no macular figures", "Central thickness"),
        ({"pattern": "radial"}, "mm²", "En-face"),
        ({"spacing_mm": (0.1, 0.008, None)}, "mm² summed over 9 B-scans", "nL"),
        ({"spacing_mm": (0.1, 0.008, None)}, "the distance between its B-scans is unknown", "raster of parallel"),
        ({"pattern": "circle", "region": "disc"}, "A circle scan has no volumes", "macular figures"),
        ({"acquired": None}, "Acquired Date unknown", "None"),
        ({"shape": (64, 128, 1)}, "B-scan 1 of 1", "En-face"),
        ({"spacing_mm": (None, None, None)}, "pixels", "µm"),
    ],
)
def test_the_page_claims_no_more_than_is_known(tmp_path, info, said, unsaid):
    phantom = Phantom(**{"shape": SMALL} | info)
    phantom.add("irf", at=(0, 0), radius=1, half_height=0.01)
    text = words(report(tmp_path, phantom))
    assert said in text
    assert unsaid not in text


def test_an_anomaly_map_has_a_report_without_a_retina(tmp_path):
    phantom = Phantom(shape=SMALL)
    phantom.add("irf", at=(0, 0), radius=1)
    text = words(report(tmp_path, phantom, classes={"anomaly": 1}, retina=None, grid_centre="scan"))
    assert re.search(r"Anomaly \d+ nL 1 region", text)
    assert "thickness" not in text.lower()


def test_names_stay_text(tmp_path):
    name = '"></script><b id=x>&amp;{{ 1 }}'
    phantom = Phantom(shape=SMALL, name=name, device=name, warnings=(name,))
    phantom.add("irf", at=(0, 0), radius=1)
    page = report(tmp_path, phantom, classes={name: 1})
    assert "<b id" not in page
    assert words(page).count(name) > 4


def test_the_overlay_picture_shows_the_bscan_with_the_most_lesion(tmp_path):
    phantom = Phantom(shape=SMALL)
    phantom.labels[10:30, 70:90, 2] = 2
    phantom.labels[40:45, 70:75, 6] = 1
    phantom.labels[:, 60:95, 7] = 4
    report(tmp_path, phantom)
    picture = Image.open(tmp_path / "overlay.png").convert("RGB")
    red, _, blue = picture.getpixel((picture.width * 20 // 64, round(picture.width / 3 * 80 / 128)))
    amber = ImageColor.getrgb("#f59f00")
    assert red - blue == pytest.approx((amber[0] - amber[2]) * 95 / 255, abs=3)


def test_float_and_deep_bscans_become_small_grey_pictures():
    picture = grey_picture(np.linspace(1000, 60000, 1024, dtype=np.float32)[:, None].repeat(512, axis=1))
    assert (picture.size, picture.getextrema()) == ((512, 512), (0, 255))


def test_a_trace_is_never_written_as_nothing():
    assert [written(nl, NL) for nl in (None, 0, 0.004, 0.06, 99.97, 1234.5)] == [
        "–",
        "0",
        "<0.1",
        "0.1",
        "100",
        "1\u202f234",
    ]


@pytest.mark.parametrize(
    ("before", "after", "unit", "change"),
    [
        (500.4, 501.6, UM, "+2"),
        (499.6, 500.4, UM, "0"),
        (300.4, 300.6, UM, "+1"),
        (0.01, 0.04, NL, "0"),
        (5.04, 3.0, NL, "−2.0"),
        (0.3, 102.2, NL, "+101.7"),
        (251.3, 0, NL, "−251"),
        (None, 3, NL, "–"),
    ],
)
def test_a_change_agrees_with_its_two_figures_as_they_are_written(before, after, unit, change):
    assert written_change(before, after, unit) == change


def test_the_compare_command_writes_a_page_a_table_and_the_figures(tmp_path):
    folders = []
    for month, radius in {3: 0.5, 1: 1.0, 2: 0.8}.items():
        phantom = Phantom(name=f"<i>{month}", acquired=f"2026-0{month}-01", patient_key="patient")
        phantom.add("srf", at=(0, 0), radius=radius)
        phantom.add("ped", at=(2, 0), radius=0.5)
        phantom.add("irf", at=(-2, 0), radius=0.5 + month / 200)
        folders.append(str(phantom.save_result(tmp_path / str(month))))
    assert main(["compare", *folders, "-o", str(tmp_path / "out")]) == 0

    change = json.loads((tmp_path / "out/comparison.json").read_text())["change"]["classes"]["srf"]["volume_nl"]
    volumes = [float(row["srf_volume_nl"]) for row in csv.DictReader((tmp_path / "out/comparison.csv").open())]
    assert volumes == pytest.approx([251, 161, 63], rel=0.02)
    assert change == pytest.approx(volumes[-1] - volumes[0])
    page = (tmp_path / "out/comparison.html").read_text(encoding="utf-8")
    for tile in (
        r"Change in subretinal fluid −1\d\d(\.\d)? nL from 2\d\d to 6\d\.\d nL; beyond scan-to-scan noise",
        r"Change in subretinal fluid in the central 1 mm −\d",
        r"Change in intraretinal fluid \+\d\.\d nL from \S+ to \S+ nL; within scan-to-scan noise",
        r"Change in pigment epithelial detachment No change 6\d\.\d nL at both visits",
        "Not found at any visit: Other anomaly",
    ):
        assert re.search(tile, words(page))
    assert "<i>" not in page
