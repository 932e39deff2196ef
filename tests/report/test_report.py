import base64
import csv
import html
import io
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageColor

from angus_oct.cli import main
from angus_oct.quantify.frames import frames_of
from angus_oct.report import write_report
from angus_oct.report.bscans import grey_picture
from angus_oct.report.fundus import SIZE
from angus_oct.report.style import nanolitres, signed
from angus_oct.report.view import ResultView
from tests.quantify.phantom import Phantom

SMALL = (64, 128, 9)


def report(folder, phantom, **options):
    volumes = phantom.volumes() | {key: value for key, value in options.items() if key == "retina"}
    write_report(folder, measurements=phantom.measure(**options), **volumes)
    return (folder / "report.html").read_text(encoding="utf-8")


def words(page):
    return " ".join(html.unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", " ", page, flags=re.S)).split())


def test_the_figures_come_first_and_the_page_needs_no_other_file(tmp_path):
    phantom = Phantom(laterality="L", acquired="2026-03-02T10:11:12")
    phantom.add("srf", at=(0, 2), radius=0.7)
    page = report(tmp_path, phantom)
    opening = words(page).partition("Volume, nL")[0]
    for expected in ("Left eye (OS)", "Research use only", "2026-03-02 10:11", "Subretinal fluid 122 nL 1 lesion"):
        assert expected in opening
    assert "centred on the detected fovea" in words(page)
    assert {address[:11] for address in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}


def test_overlays_are_the_labels_pixel_for_pixel(tmp_path):
    phantom = Phantom(shape=SMALL)
    phantom.add("irf", at=(1, 0), radius=1)
    phantom.add("ped", at=(-1.5, 1), radius=1, level=0.07)
    drawn = np.zeros_like(frames_of(phantom.volumes()["labels"]))
    for frame, markup in zip(drawn, report(tmp_path, phantom).split('class="frame"')[1:], strict=True):
        for label, x, y, png in re.findall(r'<image data-layer="(\d)" x="(\d+)" y="(\d+)".*?base64,(.*?)"', markup):
            rows, columns = np.nonzero(Image.open(io.BytesIO(base64.b64decode(png))).convert("RGBA").getchannel("A"))
            frame[rows + int(y), columns + int(x)] = int(label)
    np.testing.assert_array_equal(drawn.T, phantom.labels)


@pytest.mark.parametrize("directions", ["LS", "RI", "SR", "IL"])
@pytest.mark.parametrize(("laterality", "on_the_right"), [("R", "N"), ("L", "T")])
def test_maps_show_the_eye_as_the_examiner_sees_it(directions, laterality, on_the_right):
    phantom = Phantom(laterality=laterality, lateral_direction=directions[0], bscan_direction=directions[1])
    phantom.add("irf", at=(2.2, 0.8))
    view = ResultView(measurements=phantom.measure(grid_centre="scan"), **phantom.volumes())
    _, irf = view.maps()
    rows, columns = np.nonzero(np.array(irf.picture.convert("RGB"))[..., 0] < 200)
    x, y = np.array([columns.mean(), rows.mean()]) * SIZE / irf.picture.width
    assert x > SIZE / 2 > y
    assert (x, y) == pytest.approx(irf.canvas.place(2.2, 0.8), abs=1.5)
    assert [(x, y) for x, y, text in irf.figures if text != "0"] == [irf.canvas.place(2.25, 0)]
    assert max(irf.canvas.compass)[2] == on_the_right
    x1, y1, x2, y2 = view.en_face.bscan_lines[view.key_bscan]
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
    picture = Image.open(tmp_path / "overlay.png")
    red, _, blue = picture.getpixel((picture.width * 20 // 64, round(picture.width / 3 * 80 / 128)))
    amber = ImageColor.getrgb("#f59f00")
    assert red - blue == pytest.approx((amber[0] - amber[2]) * 95 / 255, abs=3)


def test_float_and_deep_bscans_become_small_grey_pictures():
    picture = grey_picture(np.linspace(1000, 60000, 1024, dtype=np.float32)[:, None].repeat(512, axis=1))
    assert (picture.size, picture.getextrema()) == ((512, 512), (0, 255))


def test_a_trace_is_never_written_as_nothing():
    assert [nanolitres(nl) for nl in (None, 0, 0.004, 0.06, 99.97, 1234.5)] == [
        "–",
        "0",
        "<0.1",
        "0.1",
        "100",
        "1\u202f234",
    ]
    assert [signed(nl, nanolitres) for nl in (None, 0, -2.0, 3.0)] == ["–", "0", "−2.0", "+3.0"]


def test_the_compare_command_writes_a_page_a_table_and_the_figures(tmp_path):
    folders = []
    for month, radius in {3: 0.5, 1: 1.0, 2: 0.8}.items():
        phantom = Phantom(name=f"<i>{month}", acquired=f"2026-0{month}-01", patient_key="patient")
        phantom.add("srf", at=(0, 0), radius=radius)
        folders.append(str(phantom.save_result(tmp_path / str(month))))
    assert main(["compare", *folders, "-o", str(tmp_path / "out")]) == 0

    change = json.loads((tmp_path / "out/comparison.json").read_text())["change"]["classes"]["srf"]["volume_nl"]
    volumes = [float(row["srf_volume_nl"]) for row in csv.DictReader((tmp_path / "out/comparison.csv").open())]
    assert volumes == pytest.approx([251, 161, 63], rel=0.02)
    assert change == pytest.approx(volumes[-1] - volumes[0])
    page = (tmp_path / "out/comparison.html").read_text(encoding="utf-8")
    assert f"Subretinal fluid −{-change:.0f} nL" in words(page)
    assert "<i>" not in page
