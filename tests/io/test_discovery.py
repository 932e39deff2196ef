from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.io import ScanSource, read_scan, write_scan
from angus_oct.io.naming import with_unique_names
from tests.io.samples import as_scan, bscans, pixels_of, save_picture, save_volume


def names(inputs, **options):
    return [source.name for source in find_scans(inputs, **options)]


def save_pictures(folder, *files):
    return [save_picture(folder / file, bscan) for file, bscan in zip(files, bscans(len(files)), strict=True)]


def test_numbered_pictures_are_one_volume_in_numeric_order_whatever_lies_beside_them(tmp_path):
    save_pictures(tmp_path / "eye", "v2_B8.png", "v2_b9.PNG", "v2_B10.png")
    for stray in ("Thumbs.db", ".DS_Store", "._v2_B8.png", "notes.txt", "settings.xml", "table.csv", "meta.json"):
        (tmp_path / "eye" / stray).write_text("<stray/>")
    (source,) = find_scans(tmp_path)
    assert source.name == "eye"
    assert np.array_equal(pixels_of(read_scan(source)), bscans(3))


@pytest.mark.parametrize("files", [("p1_b1.png", "p2_b2.png"), ("left1.png", "right2.png"), ("b01.png", "b1.png")])
def test_pictures_whose_names_differ_otherwise_are_separate_scans(tmp_path, files):
    save_pictures(tmp_path, *files)
    assert names(tmp_path) == [Path(file).stem for file in files]


def test_pictures_of_two_sizes_or_named_one_by_one_are_separate_scans(tmp_path):
    assert names(save_pictures(tmp_path, "b1.png", "b2.png")) == ["b1", "b2"]
    save_picture(tmp_path / "b3.png", bscans()[0, :20])
    assert names(tmp_path) == ["b1", "b2", "b3"]


def test_numbered_volumes_stay_separate_and_lose_only_their_extensions(tmp_path):
    for name in ("eye1.tif", "eye2.tif", "visit.2.nii.gz", "TRAIN007/oct.mhd"):
        write_scan(tmp_path / name, as_scan(bscans()))
    assert names(tmp_path) == ["eye1", "eye2", "visit.2", "TRAIN007"]


def test_colliding_names_take_what_tells_them_apart(tmp_path):
    files = [tmp_path / file for file in ("ann/2023/oct/s.nii", "bob/2023/oct/S.nii", "x.nii", "x.mha", "ann_s.nii")]
    for file in files:
        write_scan(file, as_scan(bscans()))
    assert names(files) == ["ann_s-2", "bob_S", "x_nii", "x_mha", "ann_s"]
    assert names(files[::-1]) == names(files)[::-1]


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "A", "a/b"]), st.text("aAéÉ./\\:- 2\0", max_size=3) | st.just("NUL")),
        unique=True,
    )
)
def test_names_are_always_distinct_and_stay_inside_the_output_folder(entries):
    sources = [ScanSource(name=name, path=Path("/", folder, "s.png"), files=()) for folder, name in entries]
    unique = [source.name for source in with_unique_names(sources)]
    assert len({name.casefold() for name in unique}) == len(entries)
    assert all(name and name == name.strip(". ") and name != "NUL" and not set(name) & set("/\\:\0") for name in unique)


def test_results_and_masks_are_not_scans(tmp_path):
    for name in ("a", "a_mask", "labels/a", "old/a/labels", "old/a/retina", "maps/a/anomaly", "maps/a/score", "out/b"):
        save_volume(tmp_path / f"{name}.nii.gz", bscans())
    (tmp_path / "old/a/measurements.json").write_text("{}")
    save_pictures(tmp_path / "maps/a", "overlay.png")
    assert names(tmp_path, exclude=tmp_path / "out") == ["a"]
    assert names(tmp_path / "a_mask.nii.gz") == ["a_mask"]


def test_a_scan_that_is_reached_twice_is_listed_once(tmp_path):
    path = save_volume(tmp_path / "in/a.nii", bscans())
    (tmp_path / "in/loop").symlink_to(tmp_path)
    assert names([tmp_path, path, str(tmp_path / "in/../in")]) == ["a"]


def test_finding_nothing_is_an_error(tmp_path):
    for inputs, message in (
        (tmp_path, "No scan"),
        (tmp_path / "typo", "does not exist"),
        ([], "No scan"),
        ("", "empty"),
    ):
        with pytest.raises(InputError, match=message):
            find_scans(inputs)


@pytest.mark.parametrize(
    ("name", "cause"), [("gone.png", "no such file"), ("void", "holds no scan"), ("a.pdf", "format")]
)
def test_a_bad_input_beside_a_good_one_fails_only_when_read(tmp_path, name, cause):
    (tmp_path / "void").mkdir()
    (tmp_path / "a.pdf").write_text("%PDF")
    good, bad = find_scans([save_volume(tmp_path / "good.nii", bscans()), tmp_path / name])
    assert read_scan(good).shape == (1, 48, 32, 5)
    with pytest.raises(InputError, match=cause):
        read_scan(bad)
