import csv
from pathlib import Path

import pytest
import torch
from PIL import Image

from angus_oct import Predictor, simulate_volume
from angus_oct.pipeline.shipped import pools, recipe
from angus_oct.pipeline.shipped.kermany import IRF, SHRM, UNDER_RPE, kermany_scans
from angus_oct.pipeline.shipped.layer_targets import layer_sets
from angus_oct.pipeline.shipped.lesion_targets import BIT, NO_LESION, lesion_sets, with_map
from angus_oct.runtime.bundle_files import read_training_record

SPLIT = Path(__file__).parents[2] / "data" / "kermany_split.csv"
GREY = torch.full((64, 100), 0.4)
LAYERS = torch.cat([torch.zeros(20), torch.arange(1, 11).repeat_interleave(6), torch.full((20,), 11)]).expand(64, -1)


def outlined(value, top, bottom):
    outlines = torch.zeros(64, 100, dtype=torch.uint8)
    outlines[10:50, top:bottom] = value
    return outlines


def sets_of(diagnosis, outlines=None, complete=False):
    sets = lesion_sets(GREY, diagnosis, layers=LAYERS, probabilities=None, outlines=outlines, complete=complete)
    return with_map(sets, GREY > 1)


def test_a_diagnosis_rules_lesions_out_and_the_layers_say_where():
    assert (sets_of("NORMAL") == BIT["background"]).all()
    assert not (sets_of("DRUSEN") & (BIT["irf"] | BIT["srf"])).any()
    assert sets_of("DME")[30, [10, 40, 90]].tolist() == [BIT["background"], NO_LESION | BIT["irf"], BIT["background"]]


def test_outlines_give_one_of_several_classes_and_strands_count_as_fluid():
    assert sets_of("CNV", outlined(UNDER_RPE, 60, 80), True)[30, 70] == BIT["ped"] | BIT["drusen"]
    assert sets_of("CNV", outlined(SHRM, 60, 80), True)[30, 79] == BIT["ped"] | BIT["shrm"]
    cysts = outlined(IRF, 40, 50)
    cysts[[20, 21, 22, *range(30, 40)]] = 0
    assert sets_of("DME", cysts, True)[[15, 21, 35], 45].tolist() == [BIT["irf"], BIT["irf"], BIT["background"]]


def test_an_outline_places_bruchs_membrane_whatever_the_model_says():
    model = torch.eye(12)[LAYERS.long()].permute(2, 0, 1)
    sets = layer_sets(GREY, model, healthy=False, outlines=outlined(UNDER_RPE, 70, 95))
    assert sets[30, [85, 99]].tolist() == [1 << 10, 1 << 11]
    assert torch.equal(sets[5], (1 << LAYERS[5].long()).short())


def test_the_test_patients_are_a_quarter_and_new_to_the_starting_weights(real_data):
    train = {scan.patient for scan in kermany_scans(real_data, SPLIT, ["train", "validate"])}
    test = {scan.patient for scan in kermany_scans(real_data, SPLIT, ["test"])}
    assert not train & test and len(test) / len(train | test) == pytest.approx(0.25, abs=0.01)
    assert not test & {line.split("-")[1] for line in (real_data / "trained-on-in-0.1.txt").read_text().split()}


def test_one_command_trains_the_models_without_the_test_patients(tmp_path, monkeypatch):
    def save(path, volume):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(volume.as_tensor()[0, :, :, 0].T.numpy()).save(tmp_path / path)

    shape = {"shape": (128, 256, 1), "spacing": (0.0117, 0.0039, 0.1)}
    healthy, ill = (simulate_volume(seed=1, disease=disease, **shape) for disease in ("healthy", "dme"))
    save("kermany/NORMAL/NORMAL-1-1.jpeg", healthy.scan)
    save("kermany/DME/DME-2-1.jpeg", ill.scan)
    save("kermany-lesions/DME-3-1.jpg", ill.scan)
    save("kermany-lesions/mask.png", (ill.lesions == 1).byte())
    (tmp_path / "kermany/DME/DME-4-1.jpeg").write_text("must not be read")
    with (tmp_path / "kermany-lesions/scans.csv").open("w") as file:
        csv.writer(file).writerows([("image", "label"), ("DME-3-1.jpg", "mask.png")])
    (tmp_path / "split.csv").write_text("patient,split\n4,test\n")
    monkeypatch.setattr(pools, "BSCANS_IN_A_FILE", pools.BSCANS_AT_ONCE)
    monkeypatch.setattr(recipe, "ROUNDS", recipe.ROUNDS[-1:])

    run = recipe.train_shipped(tmp_path, tmp_path / "split.csv", tmp_path / "run", scale=2e-4, device="cpu")
    trained, shipped = Predictor(run), Predictor("angus")
    assert trained.classes == shipped.classes and trained.model_hash != shipped.model_hash
    assert trained.other_models[0].model_hash != shipped.other_models[0].model_hash
    maps = read_training_record(tmp_path / "run" / "anomaly" / "anomaly_maps")
    assert [scan["name"] for scan in maps["train"]] == ["NORMAL-1-1", "DME-2-1"], "nor those with outlines"
    assert (trained(ill.scan) == shipped(ill.scan)).float().mean() > 0.95
