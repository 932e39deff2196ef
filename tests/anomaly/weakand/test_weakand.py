import pytest
import torch

import angus_oct
from angus_oct import AnomalyJob, InputError, Predictor, Study, WeakAnD, find_bundle, write_simulated_dataset
from angus_oct.anomaly.weakand.disturb import disturb
from angus_oct.experiments.study import Model
from angus_oct.inference.weights import read_weights
from angus_oct.pipeline.bundles import open_workflow, train_bundle
from angus_oct.runtime.bundle_files import read_training_record, released_configs
from angus_oct.training.beginning import copy_bundle, write_configs
from angus_oct.training.bundle_writer import save_weights

SMALL = {"shape": (128, 320, 2), "spacing": (0.0117, 0.0039, 0.2)}


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return write_simulated_dataset(tmp_path_factory.mktemp("healthy"), patients=1, healthy=True, seed=2, **SMALL).parent


@pytest.fixture(scope="module")
def ill(tmp_path_factory):
    return write_simulated_dataset(tmp_path_factory.mktemp("ill"), patients=3, disease="dme", seed=1, **SMALL)


def test_a_gap_lifts_what_lies_above_it_and_leaves_the_rest():
    bscans = torch.linspace(0, 1, 200).expand(2, 1, 128, 200)
    top, bottom = torch.full((2, 128), 100.0), torch.full((2, 128), 160.0)
    disturbed, gaps = disturb(bscans, top, bottom, torch.Generator().manual_seed(0))
    assert gaps.flatten(1).any(1).all() and not gaps[..., 160:].any()
    assert torch.equal(disturbed[..., 160:], bscans[..., 160:])
    assert torch.equal((199 * disturbed[..., 0]).round().long(), gaps.sum(-1))


def test_the_student_learns_empty_maps_of_healthy_scans_and_the_teachers_of_others(healthy, ill, tmp_path):
    settings = {"dataset_dir": healthy / "images", "unlabelled_dir": ill.parent / "images", "bscans": 2}
    with open_workflow(find_bundle("anomaly_maps"), ["train"], settings | {"output_dir": tmp_path}) as workflow:
        lessons = workflow.parser.get_parsed_content("train#dataloader")
        images, maps = zip(*lessons._pairs(), strict=True)
    assert [bool((marked == 1).any()) for marked in maps[:12:3]] == [False, False, True, True]
    assert torch.equal(maps[6], maps[7]) and not torch.equal(images[6], images[7])
    assert not (maps[6][:, :, :18] == 1).any() and (maps[6] == 255).any(), "an optic disc may lie at the sides"
    assert not (maps[-1] == 1).any() and {1} <= {*next(iter(lessons))["label"].unique().tolist()} <= {0, 1, 255}


def test_training_changes_the_student_alone_and_keeps_to_the_healthy_share(healthy, tmp_path):
    settings = {"steps": 1, "bscans": 2, "batch_size": 2, "healthy_share": 0.02, "network_def#least_threshold": 0.0}
    train_bundle("anomaly_maps", tmp_path, settings=settings | {"dataset_dir": healthy / "images"})
    new, old = read_weights(tmp_path), read_weights(find_bundle("anomaly_maps"))
    assert {key.split(".")[0] for key in old if not torch.equal(old[key], new[key])} == {"student", "threshold"}
    assert Predictor(tmp_path)(next(healthy.glob("images/*")))[0].mean() <= 0.02


def test_the_paper_preset_trains_no_student_and_keeps_the_papers_threshold(healthy, tmp_path):
    train_bundle("anomaly_maps", tmp_path, preset="paper", settings={"dataset_dir": healthy / "images"})
    network = AnomalyJob(model=tmp_path, preset="paper").model.network
    assert isinstance(network, WeakAnD) and (network.passes, network.margin) == (50, None)
    assert read_training_record(tmp_path)["threshold"] == pytest.approx(0.1)


def test_the_paper_preset_refuses_the_compact_maps(ill, tmp_path):
    with pytest.raises(InputError, match="needs the paper's WeakAnD"):
        angus_oct.train(ill, tmp_path, classes=["irf"], preset="paper")
    study = Study(dataset=ill, output=tmp_path, classes=["irf=1"], preset="paper")
    with pytest.raises(InputError, match="needs the paper's WeakAnD"):
        study.trainings(Model(targets=("irf",), backbone="unet"), 0)


def test_a_sampling_bundle_of_version_0_1_still_maps(ill, tmp_path):
    bundle = tmp_path / "anomaly_maps"
    copy_bundle(find_bundle("anomaly_maps"), bundle)
    write_configs(bundle, released_configs("anomaly_maps"))
    weights = {key: value for key, value in read_weights(find_bundle("anomaly_maps")).items() if "student" not in key}
    save_weights(bundle, weights | {"threshold": torch.tensor(0.17)})
    model = AnomalyJob(model=tmp_path).model
    assert model.network.passes == 36 and model(next(ill.parent.glob("images/*")))[0].any()
