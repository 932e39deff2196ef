"""docs/study.md, step by step, with the shipped model."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from angus_oct import Predictor, ScanInfo, shipped_bundle, simulate_volume, write_scan
from angus_oct.cli import main
from angus_oct.io.formats.fields import patient_key
from angus_oct.runtime.bundle_files import read_training_record
from tests.bundles.test_configs import config, run_stock
from tests.study.cohorts import edit, measured, summary, table

GRID = {"shape": (192, 352, 3), "spacing": (0.0117, 0.0039, 0.12)}
QUICK = {"batch_size": 1, "crop": [64, 64]}
STUDY = """image;patient;eye;visit;date;lateral_mm;axial_mm;bscan_mm;arm
Smith/IM0001.dcm;P01;OD;baseline;2026-01-05;;;;treated
Smith/export/cube.nii.gz;P01;right;week4;2 Feb 2026;;;;treated
Jones/january;P02;OS;baseline;12.01.2026;0,0117;0,0039;0,12;sham
Jones/february;P02;L;week4;09.02.2026;0,0117;0,0039;0,12;sham
Brown/lost.vol;P03;L;baseline;;;;;sham
"""
NAMES = ["P01_baseline_OD", "P01_week4_OD", "P02_baseline_OS", "P02_week4_OS"]


def angus(command):
    return main(command.split())


@pytest.mark.usefixtures("in_tmp_path")
def test_a_study_from_its_list_to_its_tables():
    Path("study.csv").write_text(STUDY)
    for seed, eye, files in (
        (1, "R", "Smith/IM0001.dcm Smith/export/cube.nii.gz"),
        (2, "L", "Jones/january Jones/february"),
    ):
        scan = simulate_volume(seed=seed, laterality=eye, **GRID).scan
        for shift, file in enumerate(files.split()):
            write_scan(file, replace(ScanInfo.of(scan), patient_key=patient_key(seed)).attach(scan.roll(shift, 2)))
    results = Path("results")

    assert angus("segment study.csv -o results") == 1
    rows = summary(results)
    assert list(rows) == [*NAMES, "P03_baseline_OS"]
    assert [rows[NAMES[3]][key] for key in ("patient", "laterality", "date", "arm")] == [
        "P02",
        "L",
        "2026-02-09",
        "sham",
    ]
    assert [rows["P03_baseline_OS"][key] for key in ("status", "patient", "arm")] == ["failed", "P03", "sham"]
    fluid, label = (measured(results / NAMES[0])["classes"]["irf"][key] for key in ("volume_nl", "label"))
    assert fluid > 0 and all(rows[name]["irf_volume_nl"] for name in NAMES)

    assert angus(f"review results/{NAMES[1]}") == angus(f"review results/{NAMES[2]} --accept") == 0
    edit(results / NAMES[1] / "review/labels.nii.gz", lambda labels: np.where(labels == label, 0, labels))
    Path("study.csv").write_text(STUDY[: STUDY.index("Brown")])
    run_stock(f"{shipped_bundle('angus')}/configs/inference.json", dataset_dir="study.csv", output_dir="results")
    marks = [(row["corrected"], row["reviewed"]) for row in summary(results).values()]
    assert marks == [("False", "False"), ("True", "True"), ("False", "True"), ("False", "False"), ("", "")]

    first = {name: measured(results / name) for name in NAMES}
    assert angus("train results -o mine --steps 1") == 0
    record = read_training_record("mine/angus")
    assert sorted(scan["name"] for scan in record["train"] + record["validate"]) == NAMES[1:3]
    assert list(Predictor("./mine").classes) == list(first[NAMES[0]]["classes"]) and not Path("mine/maps").exists()
    assert angus("segment study.csv -o results --model mine") == 0
    assert [measured(results / name)["model"] == first[name]["model"] for name in NAMES] == [False, True, True, False]
    run_stock(config("angus", "train"), dataset_dir="results", start_from="mine", output_dir="more", steps=1, **QUICK)
    assert read_training_record("more")["inherited"] == record["train"] + record["validate"]

    assert angus("compare results -o change") == 0
    *change, failed = table(Path("change/comparison.csv"))
    assert (failed["name"], failed["status"]) == ("P03_baseline_OS", "failed")
    assert [(row["name"], row["days"]) for row in change] == list(zip(NAMES, ["0", "28"] * 2, strict=True))
    assert float(change[1]["irf_volume_nl"]) == 0
    assert float(change[1]["irf_volume_nl_change"]) == pytest.approx(-fluid, rel=0.2)
    assert change[3]["irf_volume_nl_beyond_noise"] == "False"
    assert measured(results / NAMES[0])["model"] in (results / "methods.txt").read_text()

    for file in filter(Path.is_file, [*results.rglob("*"), *Path("change").rglob("*")]):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        private = ("Smith/", "Jones/", "Brown/", "IM0001", "lost.vol", "february", patient_key(1), Path.cwd().name)
        assert not [text for text in private if text.encode() in content], file
