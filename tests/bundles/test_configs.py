import runpy
import shutil
from pathlib import Path

import pytest
import torch
from monai.bundle import ConfigWorkflow, run, verify_metadata, verify_net_in_out

import angus_oct
from angus_oct import InputError
from angus_oct.pipeline.bundles import open_workflow
from angus_oct.runtime.errors import plain_errors
from tests.scans import write_small_scan

BUNDLES = sorted(path.parents[1].name for path in Path(angus_oct.shipped_bundle("")).glob("*/configs/train.json"))


def config(bundle, name):
    return str(Path(angus_oct.shipped_bundle(bundle), "configs", f"{name}.json"))


def run_stock(config_file, **overrides):
    with plain_errors():
        run(config_file=config_file, logging_file=False, **overrides)


@pytest.mark.parametrize("bundle", BUNDLES)
@pytest.mark.parametrize(("name", "kind"), [("train", "train"), ("inference", "infer")])
def test_every_required_property_is_there(bundle, name, kind):
    workflow = ConfigWorkflow(config(bundle, name), workflow_type=kind, logging_file=False, network="@network_def")
    workflow.initialize()
    assert workflow.check_properties() == []


@pytest.mark.parametrize("bundle", BUNDLES)
def test_metadata_meets_the_schema(bundle, real_data):
    schema = real_data / "formats" / "meta_schema_20240725.json"
    verify_metadata(meta_file=config(bundle, "metadata"), filepath=str(schema))


@pytest.mark.parametrize("bundle", BUNDLES)
def test_the_network_is_what_the_metadata_says(bundle):
    verify_net_in_out("network_def", config(bundle, "metadata"), config(bundle, "inference"), device="cpu", n=2)


@pytest.mark.parametrize("bundle", BUNDLES)
def test_training_and_inference_define_the_same_network(bundle):
    networks = []
    for name in ("train", "inference"):
        with open_workflow(angus_oct.find_bundle(bundle), [name], {"device": "cpu"}) as workflow:
            networks.append(workflow.network_def)
    trained, inferring = ({key: value.shape for key, value in one.state_dict().items()} for one in networks)
    assert trained.keys() == inferring.keys()
    assert all(trained[key] == inferring[key] for key in trained if "head" not in key and "retina" not in key)


def test_the_standalone_configs_are_current():
    generated = runpy.run_path(angus_oct.shipped_bundle("_sources/generate.py"))["generated"]
    assert [path for path, text in generated() if path.read_text("utf-8") != text] == []


@pytest.mark.parametrize(("bundle", "millions"), [("angus", 330), ("weakand", 33)])
def test_the_paper_preset_has_the_papers_size(bundle, millions):
    with open_workflow(angus_oct.find_bundle(bundle), ["train", "paper"], {}) as workflow, torch.device("meta"):
        network = workflow.network_def
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(millions * 1e6, rel=0.03)


def test_shipped_weights_stay_small():
    assert sum(path.stat().st_size for path in Path(angus_oct.shipped_bundle("")).glob("*/models/*")) < 25e6


@pytest.mark.parametrize(
    ("name", "override", "message"),
    [
        ("inference", "datset_dir", "did you mean 'dataset_dir'"),
        ("inference", "minutes", "no setting 'minutes'"),
        ("train", "learning_rte", "did you mean 'learning_rate'"),
        ("train", "train#max_epochs", "no setting 'train#max_epochs'"),
    ],
)
def test_a_mistyped_override_is_refused(name, override, message):
    with pytest.raises(InputError, match=message):
        run_stock(config("angus", name), **{override: 1})


@pytest.mark.parametrize("bundle", BUNDLES)
@pytest.mark.parametrize("name", ["train", "inference"])
def test_an_empty_dataset_is_refused(bundle, name, tmp_path):
    with pytest.raises(InputError, match=str(tmp_path)):
        run_stock(config(bundle, name), dataset_dir=str(tmp_path), output_dir=str(tmp_path / "out"))


def test_scans_with_one_file_name_get_their_own_results(tmp_path):
    scans = [write_small_scan(tmp_path / "in" / visit / "eye.nii.gz", seed) for seed, visit in enumerate("ab")]
    run_stock(config("angus", "inference"), dataset_dir=str(tmp_path / "in"), output_dir=str(tmp_path / "out"))
    assert len(list(tmp_path.glob("out/*/labels.nii.gz"))) == 2
    items = {"dataset#data": [{"image": str(scan)} for scan in scans]}
    with pytest.raises(InputError, match="both be written"):
        run_stock(config("angus", "inference"), output_dir=str(tmp_path / "listed"), **items)


def test_inference_without_weights_is_an_error(tmp_path):
    bundle = shutil.copytree(angus_oct.shipped_bundle("angus"), tmp_path / "b", ignore=shutil.ignore_patterns("*.pt"))
    scan = write_small_scan(tmp_path / "eye.nii.gz")
    with pytest.raises(InputError, match="no trained weights"):
        run_stock(str(bundle / "configs" / "inference.json"), dataset_dir=str(scan), output_dir=str(tmp_path / "out"))


def test_training_never_overwrites_shipped_weights(tmp_path):
    scan = write_small_scan(tmp_path / "eye.nii.gz")
    with pytest.raises(InputError, match="would overwrite"):
        run_stock(config("weakand", "train"), dataset_dir=str(scan), output_dir=angus_oct.shipped_bundle("weakand"))


@pytest.mark.parametrize("override", [{"inferer#band": "false"}, {"spacing": "null"}, {"output_dir": 2027}])
def test_a_value_that_the_command_line_gave_another_type_is_refused(override):
    with pytest.raises(InputError, match="; write"):
        run_stock(config("angus", "inference"), **override)
