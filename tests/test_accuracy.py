"""Floors under the shipped models, a little below the figures in their cards."""

import numpy as np
import pytest

from angus_oct import LESION_NAMES, Predictor, layers_to_surfaces, simulate_volume
from benchmarks.accuracy.bench import Bench, dice, overlap
from benchmarks.accuracy.diagnoses import heyex, kermany
from benchmarks.accuracy.duke import duke, surfaces
from benchmarks.accuracy.other_models import anomaly, anomaly_kermany, anomaly_slopes, anomaly_vendors
from benchmarks.accuracy.outlines import outlines

SIZE = {"shape": (512, 496, 3), "spacing": (0.0117, 0.0039, 0.3)}


@pytest.fixture(scope="module")
def eyes():
    kinds = [("mixed", "spectralis"), ("wet-amd", "cirrus"), ("dme", "topcon"), ("dry-amd", "spectralis")] * 2
    return [
        simulate_volume(seed=seed, disease=disease, vendor=vendor, **SIZE)
        for seed, (disease, vendor) in enumerate(kinds)
    ]


@pytest.fixture(scope="module")
def found(eyes):
    model = Predictor("angus")
    return model.classes, [model.named_outputs(eye.scan) for eye in eyes]


@pytest.fixture(scope="module")
def bench(real_data):
    return Bench(data=real_data, model=None, device=None, pictures=None, split="test")


@pytest.mark.parametrize(
    ("name", "floor"), {"irf": 0.77, "srf": 0.95, "ped": 0.88, "shrm": 0.75, "hrf": 0.4, "drusen": 0.5}.items()
)
def test_simulated_lesions_are_found(eyes, found, name, floor):
    classes, outputs = found
    true = (eye.lesions == LESION_NAMES.index(name) + 1 for eye in eyes)
    assert dice(sum(map(overlap, (output["labels"] == classes[name] for output in outputs), true))) > floor


def test_simulated_surfaces_are_found(eyes, found):
    errors = [layers_to_surfaces(output["layers"]) - eye.surfaces for eye, output in zip(eyes, found[1], strict=True)]
    assert 3.9 * np.nanmean(np.abs(errors)) < 6


def test_the_anomaly_maps_cover_simulated_fluid_and_spare_a_healthy_eye(eyes):
    maps = Predictor("anomaly_maps")
    _, fluid, covered = sum(
        overlap(maps(eye.scan)[:1] > 0, (eye.lesions == 1) | (eye.lesions == 2)) for eye in eyes[:3]
    )
    assert covered / fluid > 0.9
    assert maps(simulate_volume(seed=0, disease="healthy", **SIZE).scan)[0].mean() < 0.002


def test_real_fluid_and_surfaces_match_dukes_graders(bench):
    assert duke(bench)["dice"] > 0.7
    assert surfaces(bench)["mean_um"] < 6.5


def test_real_lesions_match_the_outlines_of_unseen_patients(bench):
    scores = outlines(bench)["dice"]
    assert scores["irf"] > 0.68 and scores["srf"] > 0.6 and scores["deposits"] > 0.7


def test_real_lesions_go_with_the_diagnosis(bench):
    shares = kermany(bench)
    assert shares["NORMAL"]["any"] < 0.05 and shares["DRUSEN"]["fluid"] < 0.1
    assert shares["DME"]["irf"] > 0.95 and shares["DRUSEN"]["under_rpe"] > 0.95
    assert shares["DME"]["foci"] > shares["NORMAL"]["foci"] == 0


def test_real_healthy_volumes_have_no_fluid(bench):
    assert all(nl["fluid_nl"] < 0.5 for name, nl in heyex(bench).items() if name.startswith("healthy"))


def test_the_anomaly_maps_cover_real_fluid_and_spare_healthy_eyes(bench):
    maps = anomaly(bench)
    assert min(maps["duke_fluid_covered"].values()) > 0.9 and maps["duke_marked"] < 0.08
    assert max(maps["heyex_marked"][name] for name in ("healthy1", "healthy2")) < 0.001


def test_the_anomaly_maps_tell_disease_and_cover_the_outlines_of_unseen_patients(bench):
    maps = anomaly_kermany(bench)
    assert maps["auroc"] > 0.99 and maps["covered"]["deposits"] > 0.82 and maps["covered"]["irf"] > 0.9


def test_the_anomaly_maps_spare_discs_slopes_and_other_vendors(bench):
    marked = anomaly_vendors(bench).values()
    assert all(scans["any"] < 0.45 * scans["scans"] and scans["over_a_tenth"] <= 3 for scans in marked)
    assert max(anomaly_slopes(bench).values()) < 0.001
