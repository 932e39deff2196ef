"""A network of two numbers, each of which is the share of one class's pixels that it finds."""

import json
from types import SimpleNamespace

import pytest
import torch
from monai.data import DataLoader
from monai.engines import SupervisedEvaluator

from angus_oct import BScanBatches, PooledDice
from angus_oct.training import class_scores
from angus_oct.training.selection import Selection
from angus_oct.training.start import Start
from angus_oct.training.verdict import shortcomings

LABELS = {"irf": 1, "srf": 2, "anomaly": 3}


class Finder(torch.nn.Module):
    def __init__(self, *dice):
        super().__init__()
        self.register_buffer("shares", torch.tensor([value / (2 - value) for value in dice]))

    def forward(self, image):
        found = torch.zeros_like(image).flatten()
        for label, share in enumerate(self.shares, 1):
            pixels = (image.flatten() * 255).round().eq(label).nonzero()
            found[pixels[: round(float(share) * len(pixels))]] = label
        return found.view(image.shape).byte()


def item(*labels):
    label = torch.tensor([0, *labels], dtype=torch.uint8).repeat_interleave(2000).view(1, -1, 40, 1)
    return {"image": label / 255, "label": label}


def select(start, *steps, validated=(1, 2), new=(), reviewed=False):
    network, metrics = Finder(0, 0), {"dice": PooledDice([1, 2], lambda output: (output["pred"], output["label"]))}
    validator = SupervisedEvaluator(
        "cpu", DataLoader([item(*validated)]), network, key_val_metric=metrics, decollate=False
    )
    selection = Selection(
        network=network,
        validator=validator,
        metrics=metrics,
        labels=LABELS,
        batches=BScanBatches([item(1, 2)], batch_size=1, crop=None, device="cpu"),
        start=start and Start(network=Finder(*start), rows={}, new=list(new)),
        tolerance=0.02,
        reviewed=reviewed,
    )
    selection.begin()
    for step, dice in enumerate(steps, 1):
        network.load_state_dict(Finder(*dice).state_dict())
        validator.run(step)
        selection.consider({"step": step, "minutes": 0.0})
    record = json.loads(json.dumps(selection.outcome(), allow_nan=False)) | {"steps": len(steps)}
    return SimpleNamespace(**record, shares=selection.best["weights"]["shares"], said=" ".join(shortcomings(record)))


@pytest.fixture(autouse=True)
def small_stand_in(monkeypatch):
    monkeypatch.setattr(class_scores, "stand_in", lambda _: tuple(part[None, ..., 0] for part in item(1, 2).values()))


def test_the_start_stays_unless_it_is_beaten():
    kept = select((0.7, 0.8), (0.69, 0.79), (0.7, 0.8))
    assert kept.selected_step == 0 and "Nothing was gained" in kept.said
    beaten = select((0.7, 0.8), (0.8, 0.79), (0.75, 0.8))
    assert beaten.selected_step == 1 and not beaten.said
    assert beaten.classes["irf"] == pytest.approx(
        {"dice": 0.8, "at_start": 0.7, "scored_on": "validation patients"}, abs=1e-3
    )


@pytest.mark.parametrize("validated", [(1, 2), (1,)])
def test_a_better_mean_does_not_excuse_a_forgotten_class(validated):
    kept = select((0.4, 0.83), (0.9, 0.6), validated=validated)
    assert kept.selected_step == 0 and torch.equal(kept.shares, Finder(0.4, 0.83).shares)
    assert "made srf worse" in kept.said
    assert kept.classes["srf"]["scored_on"] == ("validation patients" if 2 in validated else "simulated scans")


def test_the_weights_halfway_back_keep_part_of_the_gain():
    kept = select((0.5, 0.8), (0.9, 0.77))
    assert kept.selected["halfway"] and kept.classes["irf"]["dice"] > 0.7 and kept.classes["srf"]["dice"] > 0.78


def test_outlines_that_a_reviewer_left_as_they_were_do_not_hold_training_back():
    assert select((0.6, 0.99), (0.66, 0.88)).selected_step == 0
    assert select((0.6, 0.99), (0.66, 0.88), reviewed=True).selected_step == 1
    assert select((0.6, 0.99), (0.66, 0.4), reviewed=True).selected_step == 0


@pytest.mark.parametrize("start", [None, (0.5, 0)])
def test_a_class_that_no_validation_patient_has_is_not_passed_over(start):
    failed, learned = (select(start, (0.67, dice), validated=(1,), new=["srf"]) for dice in (0, 0.6))
    assert failed.not_learned == ["srf"] and "Not learned: srf" in failed.said
    assert not learned.said and learned.classes["srf"]["scored_on"] == "training scans"
