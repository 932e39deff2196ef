import json

import pytest

from angus_oct import InputError
from angus_oct.quantify import Comparison
from tests.quantify.phantom import Phantom

SMALL = (64, 128, 17)


def visit(folder, *, model="model", **info):
    defaults = {"shape": SMALL, "patient_key": "patient", "acquired": "2026-01-05T09:00:00", "name": folder.name}
    return Phantom(**defaults | info).save_result(folder, model=model)


def test_visits_stand_in_time_order_across_time_zones(tmp_path):
    times = {"c": "2026-03-01", "b": "2026-01-05T08:00:00+00:00", "a": "2026-01-05T09:00:00+02:00"}
    figures = Comparison([visit(tmp_path / name, acquired=time) for name, time in times.items()]).measure()
    assert [one["name"] for one in figures["visits"]] == ["a", "b", "c"]
    assert figures["warnings"] == []


def test_what_cannot_be_confirmed_is_said(tmp_path):
    folders = [visit(tmp_path / "b", acquired=None, patient_key=None), visit(tmp_path / "a")]
    figures = Comparison(folders).measure()
    assert [one["name"] for one in figures["visits"]] == ["b", "a"]
    assert "identifies its patient" in figures["warnings"][0]
    assert "order given" in figures["warnings"][1]


def test_only_the_area_of_all_visits_counts_and_the_foveas_meet(tmp_path):
    wide = Phantom(acquired="2026-01-05")
    narrow = Phantom(acquired="2026-02-05", shape=(160, 128, 41), size_mm=(6.4, 4), fovea=(0.6, 0), bscan_direction="I")
    wide.add("irf", at=(0, 2.7))  # beyond the narrow scan
    before = wide.add("srf", at=(0, 1), radius=0.42)
    after = narrow.add("srf", at=(0.6, 1), radius=0.42, half_height=0.03)
    figures = Comparison([wide.save_result(tmp_path / "a"), narrow.save_result(tmp_path / "b")]).measure()

    assert figures["aligned_on"] == "fovea"
    assert figures["common_field_mm"] == pytest.approx([5.8, 4.1], abs=0.05)
    change = figures["change"]
    assert change["classes"]["irf"]["volume_nl"] == 0
    assert change["classes"]["srf"]["etdrs_nl"]["S1"] == pytest.approx(after - before, rel=0.03)
    assert change["retina_thickness_um"]["C0"] == pytest.approx(0, abs=1)
    assert figures["visits"][0]["retina_thickness_um"]["S2"] is None


def test_one_visit_without_a_fovea_centres_all_on_their_scans(tmp_path):
    comparison = Comparison([visit(tmp_path / "a", fovea=(0.8, 0)), visit(tmp_path / "b", fovea=(9, 9))])
    assert (comparison.aligned_on, comparison.centres[0]) == ("scan", pytest.approx((3.2, 3.2)))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"laterality": "L"}, "not of the same eye"),
        ({"laterality": None}, "--laterality"),
        ({"patient_key": "another"}, "different patients"),
        ({"model": "another"}, "different models"),
        ({"region": "disc"}, "optic disc"),
        ({"bscan_direction": None}, "directions"),
        ({"pattern": "radial"}, "no volumes"),
    ],
)
def test_what_does_not_belong_together_is_refused(tmp_path, other, cause):
    with pytest.raises(InputError, match=cause):
        Comparison([visit(tmp_path / "a"), visit(tmp_path / "b", **other)])


def test_a_reviewed_visit_of_another_model_is_compared_in_the_classes_that_both_have(tmp_path):
    old, new = Phantom(shape=SMALL), Phantom(shape=SMALL, layered=True)
    for phantom in (old, new):
        phantom.add("anomaly", at=(0, 0), radius=1)
    folders = [old.save_result(tmp_path / "a", model="old", reviewed=True), new.save_result(tmp_path / "b")]
    figures = Comparison(folders).measure()
    assert list(figures["change"]["classes"]) == ["irf", "srf", "ped", "anomaly"]
    assert (
        figures["change"]["classes"]["anomaly"]["volume_nl"]
        == 0
        < figures["visits"][0]["classes"]["anomaly"]["volume_nl"]
    )
    assert any("different models" in warning for warning in figures["warnings"])


def test_a_study_lists_word_on_the_patient_counts(tmp_path):
    def listed(name, patient, key):
        return Phantom(shape=SMALL, patient_key=key).save_result(tmp_path / name, patient=patient)

    first = listed("a", "P01", "key")
    with pytest.raises(InputError, match="different patients"):
        Comparison([first, listed("b", "P02", "key")])
    assert "name different patients" in " ".join(Comparison([first, listed("c", "P01", "other")]).measure()["warnings"])
    assert "patient" not in " ".join(Comparison([first, listed("d", "P01", None)]).measure()["warnings"])


def test_two_different_visits_are_needed(tmp_path):
    folder = visit(tmp_path / "a")
    with pytest.raises(InputError, match="at least two"):
        Comparison([folder])
    with pytest.raises(InputError, match="named twice"):
        Comparison([folder, folder / ".." / "a"])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("measurements.json", None, "holds no measurements.json"),
        ("measurements.json", lambda content: content[:50], "cannot be read"),
        ("measurements.json", lambda _: json.dumps({"format_version": 2}).encode(), "format version 2"),
        ("measurements.json", lambda _: json.dumps({"format_version": 1}).encode(), "lack"),
        ("measurements.json", lambda content: content.replace(b"[64, 128", b"[32, 128"), "has the shape"),
        ("labels.nii.gz", None, "labels.nii.gz: it cannot be read"),
        ("labels.nii.gz", lambda _: b"", "labels.nii.gz is empty"),
        ("retina.nii.gz", lambda content: content[: len(content) // 2], "retina.nii.gz: it cannot be read"),
    ],
)
def test_a_damaged_result_is_named(tmp_path, name, damage, cause):
    folders = [visit(tmp_path / "a"), visit(tmp_path / "b")]
    path = folders[1] / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(InputError, match=cause):
        Comparison(folders)
