"""Every documented setting changes what the manual says, or is refused."""

import re
from pathlib import Path

import pytest
import torch

import angus_oct
from angus_oct import InputError, Predictor
from angus_oct.experiments import Study
from angus_oct.experiments.study import Model
from angus_oct.pipeline.bundles import open_workflow
from angus_oct.runtime.bundle_files import read_training_record
from tests.bundles.test_configs import config, run_stock
from tests.scans import SMALL

MANUAL = Path(__file__).parents[2] / "docs" / "training.md"
OWN_NETWORK = {"_target_": "torch.nn.Conv2d", "in_channels": 1, "out_channels": 3, "kernel_size": 1}


def batch_shape(part):
    return tuple(next(iter(part("train#dataloader")))["image"].shape)


def reading(part):
    return part("train#preprocessing").transforms[0].reading


# A setting's value, and what must then hold of the parsed training.
EFFECTS = {
    "minutes": (2, lambda part: part("schedule").minutes == 2),
    "steps": (20, lambda part: part("schedule").max_epochs * part("schedule").epoch_length == 20),
    "epochs": (3, lambda part: part("train#trainer#max_epochs") == 3),
    "epoch_steps": (None, lambda part: part("train#trainer#epoch_length") == len(part("train#dataloader"))),
    "batch_size": (3, lambda part: batch_shape(part)[0] == 3),
    "crop": (None, lambda part: batch_shape(part)[2:] == SMALL["shape"][:2]),
    "lesion_share": (0.1, lambda part: part("train#dataloader").make_pool.keywords["lesion_share"] == 0.1),
    "background_weight": (2, lambda part: part("loss").weights[0] == 2),
    "lesion_weight": ([3], lambda part: part("loss").weights[1] == 3),
    "anomaly_weight": (4, lambda part: part("loss").weights[2] == 4),
    "dice_weight": (0.5, lambda part: part("loss").dice == 0.5),
    "patient_share": (0.5, lambda part: len(part("train#dataset")) == 1),
    "start_from": (
        None,
        lambda part: part("learning_rate") > 1e-3 and not part("bundle_writer").parts.get("start_from"),
    ),
    "spacing": (SMALL["spacing"], lambda part: tuple(reading(part)["spacing"]) == SMALL["spacing"]),
    "laterality": ("L", lambda part: reading(part)["laterality"] == "L"),
    "directions": ("LS", lambda part: reading(part)["directions"] == "LS"),
    "override": (True, lambda part: reading(part)["override"]),
    "bfloat16": (False, lambda part: not part("train#inferer").bfloat16),
    "network_def": (OWN_NETWORK, lambda part: isinstance(part("trained"), torch.nn.Conv2d)),
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return angus_oct.write_simulated_dataset(tmp_path_factory.mktemp("set"), patients=3, disease="dme", seed=1, **SMALL)


def test_each_training_setting_has_its_effect(dataset, tmp_path):
    together = {key: value for key, (value, _) in EFFECTS.items() if key not in ("minutes", "steps")}
    places = {"dataset_dir": dataset, "classes": ["irf"], "output_dir": tmp_path}
    for settings in (together, *({key: EFFECTS[key][0], "baseline": True} for key in ("minutes", "steps"))):
        with open_workflow(angus_oct.find_bundle("angus"), ["train"], places | settings) as workflow:
            part = workflow.parser.get_parsed_content
            assert [key for key in settings.keys() & EFFECTS if not EFFECTS[key][1](part)] == []


def test_the_manuals_settings_are_those_of_the_config():
    table = MANUAL.read_text().partition("| Setting of")[2].partition("\n\n")[0]
    named = {name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    with open_workflow(angus_oct.find_bundle("angus"), ["train"], {}) as workflow:
        assert EFFECTS.keys() <= named <= workflow.parser.get().keys()


def test_null_reaches_an_experiments_training(dataset, tmp_path):
    settings = {"crop": None, "network_def": OWN_NETWORK}
    study = Study(dataset=dataset, output=tmp_path, classes=["irf", "srf"], steps=1, settings=settings)
    training, *_ = study.trainings(Model(targets=("irf", "srf"), backbone="unet", guide="baseline"), seed=0)
    bundle = angus_oct.train_bundle("angus", training.folder, settings=training.settings)
    assert '"crop": null' in (bundle / "configs" / "train.json").read_text()


def test_a_given_threshold_replaces_the_fitted_one():
    assert Predictor("anomaly_maps", overrides={"network_def#threshold": 0.5}).network.threshold == 0.5
    with open_workflow(angus_oct.find_bundle("anomaly_maps"), ["inference", "paper"], {}) as workflow:
        network = workflow.parser.get_parsed_content("network")
    assert (float(network.threshold), network.passes) == (pytest.approx(0.1), 50)


def test_the_anomaly_maps_are_shaped_by_the_configs_transforms(dataset):
    scan = dataset.parent / "images" / "patient001.nii.gz"
    assert Predictor("anomaly_maps")(scan)[0].any()
    assert not Predictor("anomaly_maps", overrides={"shaping#transforms#0#min_size": 10**6})(scan)[0].any()


@pytest.mark.parametrize(
    ("bundle", "names", "settings", "message"),
    [
        ("angus", ["inference", "paper"], {}, "no setting"),
        ("angus", ["train"], {"loss": {"_target_": "torch.nn.MSELoss"}, "dice_weight": 2}, "would have no effect"),
        ("angus", ["train"], {"decay": "linear"}, "not 'linear'"),
        ("anomaly_maps", ["inference"], {"network_def#passes": 2}, "no setting 'passes'"),
        ("anomaly_maps", ["inference", "paper"], {"network_def#closing": 2}, "no setting 'closing'"),
        ("anomaly_maps", ["train", "paper"], {"healthy_share": 0.01}, "not both"),
        ("dcae", ["train", "pca256"], {"steps": 5}, "would have no effect"),
    ],
)
def test_a_setting_that_would_be_lost_is_refused(bundle, names, settings, message, dataset, tmp_path):
    places = {"dataset_dir": str(dataset), "output_dir": str(tmp_path)}
    if (bundle, names[0]) == ("angus", "train"):
        places["baseline"] = True
    with pytest.raises(InputError, match=message):
        run_stock([config(bundle, name) for name in names], **places, **settings)


def test_validation_can_be_less_frequent_than_the_checkpoints(dataset, tmp_path):
    settings = {"dataset_dir": dataset, "classes": ["irf", "srf"], "baseline": True, "network_def": OWN_NETWORK}
    angus_oct.train_bundle("angus", tmp_path, settings=settings | {"steps": 3, "val_interval": 2})
    record = read_training_record(tmp_path)
    assert [entry["step"] for entry in record["validation"]] == [2, 3]
