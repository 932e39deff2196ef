import json
import shutil
from pathlib import Path

import pydicom
import pytest

from angus_oct.pipeline import Predictor, find_bundle
from tests.deploy.conftest import STUDY, assert_same_results

app = pytest.importorskip("angus_oct.deploy.app")


@pytest.fixture(autouse=True)
def keep_pytests_logging(monkeypatch):
    monkeypatch.setattr(app, "set_up_logging", lambda level: None)


def run_app(*arguments):
    return app.main(["app", *map(str, arguments)])


def measurements(folder):
    return json.loads((folder / "measurements.json").read_bytes())


def test_each_eye_gets_the_command_lines_results(study, command_line_results, tmp_path):
    assert run_app("-i", study, "-o", tmp_path) == 0
    assert_same_results(tmp_path, command_line_results)
    for name, eye in {"right": "R", "left": "L"}.items():
        assert measurements(tmp_path / name)["laterality"] == eye
        results = [pydicom.dcmread(tmp_path / name / file) for file in ("seg.dcm", "sr.dcm", "report.dcm")]
        assert [result.Modality for result in results] == ["SEG", "SR", "DOC"]
        assert {result.StudyInstanceUID for result in results} == {STUDY}


@pytest.mark.parametrize("given_by", ["option", "environment"])
def test_the_packaged_model_is_used(given_by, study, tmp_path, monkeypatch):
    config = shutil.copytree(find_bundle("angus"), tmp_path / "models" / "angus") / "configs" / "inference.json"
    config.write_text(config.read_text().replace('"irf"', '"cysts"'))
    monkeypatch.setenv("HOLOSCAN_INPUT_PATH", str(study / "left"))
    monkeypatch.setenv("HOLOSCAN_OUTPUT_PATH", str(tmp_path / "out"))
    monkeypatch.setenv("HOLOSCAN_MODEL_PATH", str(tmp_path / ("models" if given_by == "environment" else "other")))
    assert run_app(*(["-m", tmp_path / "models"] if given_by == "option" else [])) == 0
    result = measurements(tmp_path / "out" / "left")
    assert "cysts" in result["classes"]
    assert result["model"] == Predictor(tmp_path / "models").model_hash


def test_a_missing_model_is_not_replaced_by_the_shipped_one(study, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HOLOSCAN_MODEL_PATH", str(tmp_path / "models"))
    assert run_app("-i", study, "-o", tmp_path) == 1
    assert "holds no finished 'angus' bundle" in caplog.text


def test_a_damaged_acquisition_does_not_stop_the_other(study, tmp_path, caplog):
    damaged = shutil.copytree(study, tmp_path / "study") / "right.dcm"
    damaged.write_bytes(damaged.read_bytes()[:-1000])
    assert run_app("-i", damaged.parent, "-o", tmp_path / "out") == 1
    assert [path.parent.name for path in (tmp_path / "out").glob("*/seg.dcm")] == ["left"]
    assert "right.dcm" in caplog.text


@pytest.mark.parametrize("file", ["localizer.dcm", "preview.jpg"])
def test_a_study_without_oct_is_an_error(file, study, tmp_path, caplog):
    shutil.copy(study / file, tmp_path)
    assert run_app("-i", tmp_path, "-o", tmp_path / "out") == 1
    assert "DICOM" in caplog.text


def test_a_folder_of_other_results_is_refused(study, tmp_path, caplog):
    (tmp_path / "older").mkdir()
    record = {"format_version": 1, "origin": "0", "input": "0", "recipe": {"kind": "anomaly"}, "files": {}}
    (tmp_path / "older" / "result.json").write_text(json.dumps(record))
    assert run_app("-i", study, "-o", tmp_path) == 1
    assert "choose another output folder" in caplog.text


def test_the_config_file_holds_the_settings(study, tmp_path, caplog):
    template, config = (Path(app.__file__).parent / "app.yaml").read_text(), tmp_path / "app.yaml"
    config.write_text(template.replace("grid_centre: fovea", "grid_centre: scan\n  spacing: [0.0234, 0.0039, 0.1]"))
    assert run_app("-i", study / "left", "-o", tmp_path / "out", "--config", config) == 0
    recipe = json.loads((tmp_path / "out" / "left" / "result.json").read_bytes())["recipe"]
    assert (recipe["grid_centre"], recipe["spacing"]) == ("scan", [0.0234, 0.0039, 0.1])

    config.write_text(template.replace("grid_centre", "grid_center"))
    assert run_app("-i", study / "left", "-o", tmp_path / "out", "--config", config) == 1
    assert "not 'grid_center'" in caplog.text
