import json

import numpy as np
import pandas as pd
import pytest
from monai.networks.nets import SegResNet
from scipy.ndimage import binary_dilation
from scipy.stats import spearmanr
from skimage.morphology import disk

from angus_oct import (
    InputError,
    Predictor,
    Study,
    find_bundle,
    paper_weights,
    read_mask,
    read_scan,
    run_experiments,
    write_simulated_dataset,
)
from angus_oct.cli import main
from angus_oct.experiments import training
from angus_oct.experiments.catalogue import EXPERIMENTS
from angus_oct.experiments.diseases import read_diagnoses
from angus_oct.experiments.study import Model
from angus_oct.metrics.scores import Scores, score_scan
from angus_oct.pipeline.evaluate import evaluate_bundle

SIZE = {"shape": (128, 496, 2), "spacing": (0.0117, 0.0039, 0.2)}
QUICK = ["--steps", "1", "--seeds", "1", "--backbones", "unet6", "--set", "batch_size=2", "--set", "crop=[64,64]"]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Six patients, of whom the last two are the test set, with their diagnoses beside them."""
    path = write_simulated_dataset(tmp_path_factory.mktemp("scans"), patients=6, seed=1, **SIZE)
    table = pd.read_csv(path).assign(split=["train"] * 4 + ["test"] * 2, group=["<b>", "=A1"] * 3)
    table.to_csv(path, index=False)
    diagnoses = table[["patient"]].assign(Diagnosis=["AMD", "RVO"] * 3)
    diagnoses.to_csv(path.with_name("diagnoses.csv"), sep=";", index=False, encoding="utf-8-sig")
    return path


@pytest.fixture(scope="module")
def external(tmp_path_factory):
    return write_simulated_dataset(tmp_path_factory.mktemp("external"), patients=1, layout="retouch", seed=2, **SIZE)


@pytest.fixture
def study(dataset, tmp_path):
    options = {"classes": ["fluid=1+2"], "anomaly_maps": tmp_path / "given", "seeds": 2, "folds": 2}
    return Study(dataset=dataset, output=tmp_path, diagnoses=dataset.with_name("diagnoses.csv"), **options)


@pytest.fixture
def finished(monkeypatch):
    """Replaces training by scores that show which model they belong to, and gives the trainings that were run."""
    trainings = []

    def run(self):
        trainings.append(self)
        guided, fold, seed = not self.settings["baseline"], self.settings["fold"], self.settings["seed"]
        pixel, bscan = np.ogrid[:20, :3]
        reference, anomaly = pixel + 0 * bscan < 10, pixel < 18 - bscan
        prediction = pixel < 2 + bscan + guided * (3 + seed)
        maps = [np.uint8(mask[None]) for mask in (prediction, reference, anomaly)]
        classes = {choice.partition("=")[0]: ([1], 1) for choice in self.settings["classes"]}
        scores = score_scan(*maps[:2], anomaly=maps[2], classes=classes, scan=str(fold), patient=str(fold))
        for folder in ["test", *(["external"] if self.external else [])]:
            scores.save(self.folder / folder / "scores.json")

    monkeypatch.setattr(training.Training, "run", run)
    return trainings


def results(folder, **columns):
    table = pd.read_csv(folder / "results.csv")
    return table[(table[list(columns)] == pd.Series(columns)).all(axis=1)]


def test_experiments_run_the_real_configs_in_workers_and_resume(dataset, external, tmp_path, capsys):
    command = ["experiment", "main,G", str(dataset), "-o", str(tmp_path), "--classes", "fluid=1+2", *QUICK]
    assert main([*command, "--jobs", "2"]) == 0
    runs = sorted((tmp_path / "trainings").iterdir())
    assert [run.name for run in runs] == ["fluid_unet6_anomaly_seed0", "fluid_unet6_baseline_seed0"]
    records = [json.loads((run / "angus/configs/training_record.json").read_text()) for run in runs]
    assert [scan["name"] for scan in records[0]["train"]] == [scan["name"] for scan in records[1]["train"]]
    guided = Scores.load(runs[0] / "test/scores.json").bscans
    assert set(guided["patient"]) == {"patient005", "patient006"}
    rows = results(tmp_path / "main", metric="pooled_dice")
    assert rows["group"].fillna("").tolist() == ["", "<b>", "'=A1"]
    assert rows["model"].iloc[0] == pytest.approx(
        2 * guided["overlap"].sum() / guided[["reference", "predicted"]].sum(axis=None)
    )
    assert "&lt;b&gt;" in (tmp_path / "main/report.html").read_text()

    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("trainings/*/*/**/*.*")}
    command[1] = "F"
    assert main([*command, "--external", str(external)]) == 0
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert results(tmp_path / "external", metric="pooled_dice")["pairs"].iloc[0] == 1

    assert main([*command, "--external", str(external), "--steps", "2"]) == 1
    assert "holds a training with other steps" in capsys.readouterr().err


def test_every_experiment_writes_its_results_and_shares_trainings(study, external, finished):
    study.external, names = external, [name for name in EXPERIMENTS if name != "anomaly-baselines"]
    assert run_experiments(names, study) == {}
    for name in names:
        assert {"results.csv", "figure.png", "report.html"} <= {path.name for path in (study.output / name).iterdir()}
        page = (study.output / name / "report.html").read_text()
        assert '<p class="opening">Models were trained' in page and "<dt>Dice</dt>" in page
    models, diseases = 2 + 1 + 3 * 2 + 6, 2 * 2  # main, dilation, smaller shares, other weights
    assert len({one.folder for one in finished}) == len(finished) == study.seeds * (models * study.folds + diseases)
    assert all(one.settings["from_scratch"] for one in finished)
    assert {one.settings["anomaly_weight"] for one in finished} == {0.01, 0.1, 1, 2, 5, 10, 50}

    (row,) = results(study.output / "guidance", metric="pooled_recall").itertuples()
    assert [row.baseline, row.model, row.least_gain, row.greatest_gain] == pytest.approx([0.3, 0.65, 0.3, 0.4])
    assert results(study.output / "dilation", metric="pooled_recall")["difference"].tolist() == pytest.approx(
        [0.35, 0.35, 0]
    )
    bscans = pd.read_csv(study.output / "residual/bscans.csv")
    correlation = pd.read_csv(study.output / "residual/results.csv")["spearman"].item()
    assert correlation == pytest.approx(spearmanr(bscans["dice"], bscans["residual"]).statistic) == -1


def test_a_failed_training_fails_only_the_experiments_that_need_it(study, finished, monkeypatch):
    def run(self, succeed=training.Training.run):
        if self.settings["anomaly_weight"] == 50:
            raise InputError("the loss became nan")
        succeed(self)

    monkeypatch.setattr(training.Training, "run", run)
    assert run_experiments(["E", "D"], study) == {"anomaly-weight": "the loss became nan"}
    assert [page.parent.name for page in study.output.glob("*/report.html")] == ["lesions"]


def test_an_external_set_may_not_hold_the_training_scans(study):
    study.external = study.dataset
    with pytest.raises(InputError, match="6 of the external scans are also in"):
        run_experiments(["external"], study)


def test_any_monai_network_can_be_the_backbone(dataset, tmp_path):
    network = {"_target_": "SegResNet", "spatial_dims": 2, "out_channels": "$len(@labels) + 1"}
    settings = {"network_def": network, "batch_size": 2, "crop": [64, 64]}
    study = Study(dataset=dataset, output=tmp_path, classes=["srf=2"], steps=1, settings=settings)
    (run,) = study.trainings(Model(targets=("srf",), backbone="unet", guide="baseline"), 0)
    run.run()
    assert isinstance(Predictor(run.folder).network, SegResNet)
    assert set(Scores.load(run.folder / "test/scores.json").bscans["class"]) == {"srf"}


def test_a_single_target_keeps_its_own_mask_value(dataset, tmp_path):
    study = Study(dataset=dataset, output=tmp_path, classes=["irf", "srf", "ped"], weights="retouch")
    (run,) = study.trainings(Model(targets=("ped",), backbone="unet6", guide="baseline"), 0)
    assert (run.settings["classes"], run.settings["lesion_weight"]) == (["ped=3"], 5)


def test_the_control_dilates_the_target_alone(dataset, tmp_path):
    study = Study(dataset=dataset, output=tmp_path, classes=["irf", "srf", "ped"], radius=3)
    (run,) = study.trainings(Model(targets=("srf",), backbone="unet", guide="dilation"), 0)
    scan = read_scan(dataset.parent / "images/patient001.nii.gz")
    labels = read_mask(dataset.parent / "labels/patient001.nii.gz", like=scan).numpy()[0]
    dilated = read_mask(run.settings["anomaly_dir"] / "patient001/anomaly.nii.gz", like=scan).numpy()[0]
    assert (labels == 2).any()
    assert np.array_equal(dilated, binary_dilation(labels == 2, disk(3)[..., None]))


def test_a_disease_is_tested_on_the_test_patients_of_the_others(study):
    (run,) = study.trainings(Model(targets=("fluid",), backbone="unet", disease="amd"), 0)
    lists = json.loads(run.settings["dataset_dir"].read_text())
    patients = {name: [entry["patient"][-1] for entry in entries] for name, entries in lists.items()}
    assert patients == {"training": ["1", "3"], "validation": [], "test": ["6"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,disease\na,b", "columns patient and diagnosis"),
        ("", "columns patient and diagnosis"),
        ("Trial 7\n\nPatient;Diagnosis\npatient001;amd\npatient002;NA", "no diagnosis for patient002"),
        ("patient,diagnosis\npatient001,amd", "no diagnosis for patient002"),
        ("patient,diagnosis\npatient001,amd\npatient001,rvo", "two diagnoses"),
    ],
)
def test_bad_diagnoses_are_refused(text, message, study):
    (study.output / "diagnoses.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_diagnoses(study.output / "diagnoses.csv", study.data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["h"], "no experiment 'h'"),
        (["F"], "needs --external or --diagnoses"),
        (["main", "--seeds", "0"], "--seeds must be at least 1"),
        (["main", "--set", "minutes=3"], "cannot change minutes"),
    ],
)
def test_bad_options_are_refused_before_any_work(arguments, message, dataset, tmp_path, capsys):
    assert main(["experiment", arguments[0], str(dataset), "-o", str(tmp_path), *arguments[1:]]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_anomaly_baselines_equal_the_bundles_own_evaluation(tmp_path):

    dataset = write_simulated_dataset(tmp_path / "scans", patients=1, seed=1, **SIZE)
    assert (
        main(["experiment", "anomaly-baselines", str(dataset), "-o", str(tmp_path), "--anomaly-models", "weakand"]) == 0
    )
    evaluate_bundle(find_bundle("anomaly_maps"), tmp_path, {"dataset_dir": dataset})
    expected = pd.read_csv(tmp_path / "metrics.csv")["value"].tolist()
    *values, seconds = results(tmp_path / "anomaly-baselines", model="weakand")["value"]
    assert values == pytest.approx(expected)
    assert seconds > 0


@pytest.mark.parametrize(
    ("dataset", "targets", "backbone", "weights"),
    [
        ("clinical-trial", ["irf"], "unet", [1, 1, 1]),
        ("clinical-trial", ["irf"], "transunet", [1, 2, 1]),
        ("real-world", ["hrf"], "unet", [0.1, 10, 2]),
        ("real-world", ["shrm"], "unet", [0.1, 15, 1]),
        ("retouch", ["irf"], "deeplabv3", [1, 2, 1]),
        ("retouch", ["srf"], "transunet", [1, 5, 1]),
        ("real-world", ["irf", "srf"], "unet", [0.1, 5, 2]),
    ],
)
def test_the_papers_class_weights(dataset, targets, backbone, weights):
    assert list(paper_weights(dataset, targets, backbone).values()) == weights
