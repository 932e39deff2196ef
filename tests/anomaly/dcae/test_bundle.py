import json
import shutil
from pathlib import Path

import pytest
import torch
from monai.bundle import ConfigParser
from PIL import Image
from sklearn.metrics import roc_auc_score

from angus_oct import InputError, Predictor, find_bundle, train_bundle
from angus_oct.cli import main
from angus_oct.datasets.masks import read_mask
from angus_oct.inference.weights import read_weights
from angus_oct.io import read_scan
from angus_oct.pipeline.bundles import open_workflow
from angus_oct.pipeline.shipped.dcae_stage import train_shipped_dcae
from angus_oct.pipeline.shipped.kermany import KermanyScan, kermany_scans
from angus_oct.runtime.bundle_files import released_configs
from angus_oct.simulate import simulate_volume, write_simulated_dataset
from angus_oct.training.beginning import write_configs
from angus_oct.training.bundle_writer import save_weights

QUICK = {"steps": 60, "samples": 2000, "fit_features#steps": 300}
SMALL_PAPER = QUICK | {"features#filters": 4, "features#widths": [32, 32], "batch_size": 16, "fit_features#steps": 20}
SPLIT = Path(__file__).parents[3] / "data" / "kermany_split.csv"


@pytest.fixture(scope="module")
def shipped():
    return Predictor("dcae", device="cpu")


@pytest.fixture(scope="module")
def oedema():
    return simulate_volume(seed=3, disease="dme", shape=(512, 496, 3), spacing=(0.0117, 0.0039, 0.12))


def share(mask, within):
    return float(mask[within].float().mean())


def test_the_shipped_model_marks_fluid_and_spares_a_healthy_eye(shipped, oedema):
    marked, score = shipped(oedema.scan).as_tensor()
    fluid = oedema.lesions.as_tensor()[0] == 1
    assert share(marked, fluid) > max(0.15, 5 * share(marked, ~fluid))
    assert torch.equal(marked > 0, score > 0.5)
    assert shipped(simulate_volume(seed=3, disease="healthy", shape=(512, 496, 3)).scan)[0].mean() < 0.02


def test_a_bscans_result_does_not_depend_on_its_neighbours(shipped, oedema):
    thin = simulate_volume(seed=1, disease="healthy", shape=(512, 496, 3), spacing=(0.0117, 0.0039, 0.12)).scan
    mixed = oedema.scan.clone()
    mixed[..., 1] = thin[..., 1]
    assert torch.allclose(shipped(mixed)[1, ..., 1], shipped(thin[..., 1:2])[1, ..., 0], atol=1e-3)


def test_a_bundle_of_0_1_1_is_still_judged_by_its_svm(oedema, tmp_path):
    write_configs(tmp_path, released_configs("dcae"))
    weights = read_weights(find_bundle("dcae"))
    save_weights(tmp_path, {key: tensor for key, tensor in weights.items() if not key.startswith("mixture.")})
    marked = Predictor(tmp_path, device="cpu")(oedema.scan).as_tensor()[0]
    fluid = oedema.lesions.as_tensor()[0] == 1
    assert share(marked, fluid) > 5 * share(marked, ~fluid) > 0


def test_sharing_computation_does_not_change_the_score(shipped, oedema):
    patch_by_patch = Predictor("dcae", device="cpu", overrides={"network_def#dense": False})
    scan = oedema.scan[..., 1:2]
    assert torch.allclose(shipped(scan)[1], patch_by_patch(scan)[1], atol=1e-4)


def test_a_blank_bscan_in_a_volume_is_left_unmarked(shipped, oedema):
    scan = oedema.scan.clone()
    scan[..., 0] = 0
    prediction = shipped(scan).as_tensor()
    assert not prediction[..., 0].any()
    assert prediction[0, ..., 1].any()


def test_the_paper_preset_is_the_papers_network():
    parser = ConfigParser()
    parser.read_config([find_bundle("dcae") / "configs" / f"{name}.json" for name in ("train", "paper")])
    with torch.device("meta"):
        features = parser.get_parsed_content("features")
    shapes = [tuple(weight.shape) for name, weight in features.encoders[1].named_parameters() if "weight" in name]
    assert shapes == [(512, 1, 9, 9), (2048, 512 * 8 * 8), (512, 2048)]
    assert features.joint.weight.shape == (256, 1024)
    assert parser["samples"] == 277_340


@pytest.mark.parametrize(("overlays", "settings"), [([], QUICK), (["pca256"], {"samples": 2000})])
def test_training_leaves_a_bundle_that_marks_the_share_asked_for(healthy, tmp_path, overlays, settings):
    settings = settings | {"dataset_dir": healthy, "healthy_share": 0.2, "device": "cpu"}
    train_bundle("dcae", tmp_path / "run", overlays=overlays, settings=settings)
    model = Predictor(shutil.move(tmp_path / "run", tmp_path / "moved"), device="cpu")
    marked, score = torch.cat([model(path).as_tensor() for path in healthy.iterdir()], dim=-1)
    assert len(model.network.svm.normal) == 256
    assert share(marked, score > 0) == pytest.approx(0.2, abs=0.05)


def test_the_paper_preset_leaves_a_plain_svm_that_gives_up_nu(healthy, tmp_path):
    train_bundle("dcae", tmp_path, preset="paper", settings=SMALL_PAPER | {"dataset_dir": healthy, "device": "cpu"})
    model = Predictor(tmp_path, device="cpu")
    marked, score = torch.cat([model(path).as_tensor() for path in healthy.iterdir()], dim=-1)
    assert model.network.mixture is None and not model.network.svm.origin.any()
    assert share(marked, score > 0) == pytest.approx(0.1, abs=0.05)


def test_the_shipped_training_varies_the_normal_scans_and_reads_no_others(tmp_path):
    eye = simulate_volume(seed=1, disease="healthy", shape=(128, 256, 1), spacing=(0.0117, 0.0039, 0.1))
    Image.fromarray(eye.scan.as_tensor()[0, :, :, 0].T.numpy()).save(tmp_path / "NORMAL-1-1.jpeg")
    scans = [KermanyScan(path=tmp_path / name) for name in ("NORMAL-1-1.jpeg", "DME-2-1.jpeg")]
    model = Predictor(train_shipped_dcae(scans, tmp_path, scale=2e-4, device="cpu"), device="cpu")
    shapes = [model.preprocess(read_scan(path)).shape for path in (tmp_path / "healthy").iterdir()]
    assert len(shapes) == 4 and len(set(shapes)) == 3


def test_a_mistyped_setting_is_refused(healthy, tmp_path):
    with pytest.raises(InputError, match="did you mean 'samples'"):
        train_bundle("dcae", tmp_path, settings={"dataset_dir": healthy, "sample": 10})


def test_the_anomaly_command_writes_the_predictors_map(shipped, diseased, tmp_path):
    path = diseased.parent / "images" / "patient001.nii.gz"
    assert main(["anomaly", str(path), "-o", str(tmp_path), "--method", "dcae", "--device", "cpu"]) == 0
    written = read_mask(tmp_path / "patient001" / "anomaly.nii.gz", like=read_scan(path))
    assert torch.equal(written.as_tensor(), shipped(path).as_tensor()[:1].byte())


def test_the_probe_tells_fluid_from_the_other_retina_in_unseen_patients(tmp_path):
    grid = {"shape": (448, 384, 1), "spacing": (0.0117, 0.0039, 0.12)}
    dataset = write_simulated_dataset(tmp_path, patients=8, disease="csc", classes=["srf"], seed=4, **grid)
    settings = {"dataset_dir": dataset, "classes": ["srf"], "samples": 600, "output_dir": tmp_path}
    with open_workflow(find_bundle("dcae"), ["inference", "probe"], settings) as workflow:
        workflow.run()
    result = json.loads((tmp_path / "probe.json").read_bytes())
    assert list(result["classes"]) == ["other", "srf"]
    assert result["accuracy"] > 0.7


def test_the_shipped_model_covers_dukes_fluid(shipped, real_data):
    covered = fluid = marked = pixels = 0
    for path in sorted((real_data / "duke-dme" / "images").iterdir()):
        found = shipped(scan := read_scan(path, spacing=(0.0114, 0.00387))).as_tensor()[:1] > 0
        graded = read_mask(real_data / "duke-dme" / "grader1" / path.name, like=scan).as_tensor() > 0
        covered, fluid = covered + (found & graded).sum(), fluid + graded.sum()
        marked, pixels = marked + found.sum(), pixels + found.numel()
    assert covered / fluid >= 0.76
    assert marked / pixels <= 0.06


def test_the_shipped_model_sees_drusen_and_spares_another_vendors_retina(shipped, real_data):
    def area(path):
        return float(shipped(path).as_tensor()[0].mean())

    scans = [scan for scan in kermany_scans(real_data, SPLIT, ["validate"]) if not scan.outlines_path]
    scans = [scan for scan in scans if scan.diagnosis in ("NORMAL", "DRUSEN")]
    assert roc_auc_score([scan.diagnosis == "DRUSEN" for scan in scans], [area(scan.path) for scan in scans]) > 0.85
    assert sum(map(area, sorted((real_data / "octid" / "normal").iterdir())[:10])) / 10 < 0.03
