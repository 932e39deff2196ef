import csv
import re
import shutil

import pytest
import torch

from angus_oct import Predictor, find_bundle
from angus_oct.cli import main
from angus_oct.datasets.masks import read_mask
from angus_oct.io import read_scan

ODD_NAME = "=1+1 &amp; co"


def categories(*arguments):
    return main(["categories", *map(str, arguments), "--device", "cpu", "--samples", "300"])


def category_map(output, path):
    labels = output / path.name.removesuffix(".nii.gz") / "categories.nii.gz"
    return read_mask(labels, like=read_scan(path), values={n: n for n in range(256)}).as_tensor()


@pytest.fixture(scope="module")
def cohort(diseased, tmp_path_factory):
    folder = shutil.copytree(diseased.parent / "images", tmp_path_factory.mktemp("cohort") / "scans")
    (folder / f"{ODD_NAME}.png").write_bytes(b"not an image")
    return folder


@pytest.fixture(scope="module")
def fitted(cohort, tmp_path_factory):
    output = tmp_path_factory.mktemp("categories")
    assert categories(cohort, "-o", output, "--count", "3") == 1  # for the broken file
    return output


def test_the_categories_divide_the_anomaly_map(cohort, fitted):
    path = cohort / "patient001.nii.gz"
    labels = category_map(fitted, path)
    assert torch.equal(labels > 0, Predictor("dcae", device="cpu")(path).as_tensor()[:1] > 0)
    assert set(labels.unique().tolist()) <= {0, 1, 2, 3}
    rows = {row["name"]: row for row in csv.DictReader((fitted / "summary.csv").read_text().splitlines())}
    assert int(rows["patient001"]["category1_pixels"]) == (labels == 1).sum() > 0
    assert rows[f"'{ODD_NAME}"]["status"] == "failed"


def test_the_report_shows_patches_plots_maps_and_failures(fitted):
    page = (fitted / "categories.html").read_text()
    assert "3 categories of anomalies" in page
    assert page.count('alt="A patch of') == 30
    assert page.count('aria-label="The categories in') == 4
    assert page.count("<circle") > 200
    assert re.search(r"from 4 scans were sorted .* into 3 categories.*Davies-Bouldin index \d", " ".join(page.split()))
    assert set(re.findall(r'href="#(\w+)"', page)) == set(re.findall(r'<tr id="(\w+)"', page)) != set()
    assert "=1+1 &amp;amp; co" in page


def test_fitted_categories_apply_to_other_scans_unchanged(cohort, fitted, tmp_path):
    path = cohort / "patient002.nii.gz"
    assert categories(path, "-o", tmp_path, "--model", fitted, "--keep") == 0
    assert torch.equal(category_map(tmp_path, path), category_map(fitted, path))
    assert not (tmp_path / "dcae").exists()


def test_a_trained_model_in_the_output_folder_is_never_overwritten(cohort, tmp_path, capsys):
    weights = shutil.copytree(find_bundle("dcae"), tmp_path / "dcae") / "models" / "model.pt"
    before = weights.read_bytes()
    assert categories(cohort, "-o", tmp_path) == 1
    assert "choose another output folder" in capsys.readouterr().err
    assert weights.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [(f"{ODD_NAME}.png", [], "none of the scans can be used"), ("patient001.nii.gz", ["--count", "1"], "from 2 to")],
)
def test_what_cannot_be_categorised_is_refused_with_its_cause(cohort, tmp_path, capsys, name, options, message):
    assert categories(cohort / name, "-o", tmp_path, *options) == 1
    assert message in capsys.readouterr().err
