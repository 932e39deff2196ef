import io
import json

import onnxruntime
import pytest
import torch
from monai.bundle import ConfigParser

from angus_oct import find_bundle, train_bundle, write_simulated_dataset
from angus_oct.cli.train import BACKBONES
from angus_oct.pipeline.evaluate import evaluate

PAPER_MILLIONS = {"unet": 330, "unet6": 82, "deeplabv3": 46, "attention-unet": 32, "transunet": 105}


def build(backbone, *overlays):
    parser = ConfigParser()
    parser.read_config([str(find_bundle("angus") / "configs" / f"{name}.json") for name in ("train", *overlays)])
    parser.update({"backbone": backbone, "classes": ["ped"], "from_scratch": True, "bundle_root": "."})
    return parser.get_parsed_content("network_def")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    size = {"shape": (128, 256, 2), "spacing": (0.0234, 0.0078, 0.2)}
    return write_simulated_dataset(tmp_path_factory.mktemp("scans"), patients=9, seed=1, **size)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_paper_sizes_have_their_weights_and_shapes(backbone):
    with torch.device("meta"):
        network = build(backbone, "paper")
        assert network(torch.zeros(2, 1, 768, 512)).shape == (2, 3, 768, 512)
    assert round(sum(weights.numel() for weights in network.parameters()) / 1e6) == PAPER_MILLIONS[backbone]


@pytest.mark.parametrize("backbone", ["deeplabv3", "attention-unet", "transunet"])
def test_exports_take_other_sizes_than_they_were_made_with(backbone):
    network, bscans, exported = build(backbone).eval(), torch.rand(2, 1, 128, 192), io.BytesIO()
    names = {"input_names": ["image"], "dynamic_axes": {"image": [0, 2, 3]}}
    torch.onnx.export(network, (torch.rand(1, 1, 64, 64),), exported, dynamo=False, **names)
    (from_onnx,) = onnxruntime.InferenceSession(exported.getvalue()).run(None, {"image": bscans.numpy()})
    with torch.no_grad():
        torch.testing.assert_close(torch.from_numpy(from_onnx), network(bscans), atol=1e-3, rtol=0)
        torch.testing.assert_close(torch.jit.script(network)(bscans), network(bscans))


@pytest.mark.parametrize("backbone", BACKBONES)
def test_compact_backbones_learn_simulated_lesions(backbone, dataset, tmp_path):
    settings = {"dataset_dir": dataset, "classes": ["lesion=1+2+3"], "baseline": True, "backbone": backbone}
    budget = {"fold": "1/3", "steps": 80, "batch_size": 4, "crop": [64, 128], "model_spacing": [0.0234, 0.0078]}
    bundle = train_bundle("angus", tmp_path / "angus", settings=settings | budget)
    evaluate(dataset, tmp_path, models=[bundle])
    assert json.loads((tmp_path / "metrics.json").read_text())["classes"]["lesion"]["pooled_dice"]["value"] > 0.3
