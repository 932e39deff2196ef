import pytest
import torch
from monai.bundle import ckpt_export, load, run

from angus_oct.datasets.masks import read_mask
from angus_oct.inference.weights import read_weights
from angus_oct.pipeline import Predictor, find_bundle

SHIPPED = sorted(weights.parents[1].name for weights in find_bundle("angus").parent.glob("*/models/model.pt"))


@pytest.mark.parametrize("workflow_type", ["train", "inference"])
@pytest.mark.parametrize("name", SHIPPED)
def test_load_gives_the_network_with_its_weights(name, workflow_type):
    bundle = find_bundle(name)
    network = load(name, bundle_dir=bundle.parent, workflow_type=workflow_type, device="cpu")
    assert type(network) is type(Predictor(name).network)
    torch.testing.assert_close(dict(network.state_dict()), dict(read_weights(bundle)), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["angus", "retina"])
def test_ckpt_export_gives_the_same_network(name, tmp_path):
    bundle = find_bundle(name)
    config = str(bundle / "configs" / "inference.json")
    ckpt_export(config_file=config, bundle_root=str(bundle), filepath=str(tmp_path / "model.ts"))
    bscans = torch.rand(2, 1, 64, 128)
    with torch.no_grad():
        expected = Predictor(name, device="cpu").network(bscans)
        torch.testing.assert_close(torch.jit.load(tmp_path / "model.ts")(bscans), expected)


def test_run_gives_the_predictors_labels(scan, scan_file, tmp_path):
    config = str(find_bundle("angus") / "configs" / "inference.json")
    run(config_file=config, dataset_dir=str(scan_file), output_dir=str(tmp_path))
    assert torch.equal(read_mask(tmp_path / "eye" / "labels.nii.gz", like=scan), Predictor("angus")(scan))
