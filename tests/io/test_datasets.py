import json
from pathlib import Path

import numpy as np
import pytest

from angus_oct import InputError
from angus_oct.datasets.discovery import find_scans
from angus_oct.datasets.labelled import read_dataset
from angus_oct.datasets.listings import read_listing
from angus_oct.datasets.loaders import LoadLabeld, LoadScand
from angus_oct.datasets.masks import NOT_GRADED
from angus_oct.io import ScanInfo, write_scan, write_volume
from tests.io.mask_samples import save_slicer
from tests.io.samples import as_scan, bscans, mask, pixels_of, save_picture, save_volume, with_palette

CLEAN = "image,label,patient,split\nimg/b1.png,gt/b1.png,Zoë,train\nimg/b2.png,gt/b2.png,p2,test\n"


def write_csv(folder, text=CLEAN, masks=None):
    for number, picture in enumerate(masks or (mask(1, 2, 3), mask(1)), 1):
        save_picture(folder / f"img/b{number}.png", bscans()[number])
        save_picture(folder / f"gt/b{number}.png", picture)
    (folder / "scans.csv").write_text(text, encoding="utf-8", newline="")
    return folder / "scans.csv"


def labels_of(dataset, index=0):
    return pixels_of(LoadLabeld()(LoadScand("image")(dataset.items[index]))["label"])[0]


def column(dataset, key):
    return [item[key] for item in dataset.items]


@pytest.fixture
def retouch(tmp_path):
    for case in ("RETOUCH-TrainingSet-Cirrus/TRAIN001", "RETOUCH-TrainingSet-Topcon/TRAIN049", "Cirrus/TEST001"):
        write_scan(tmp_path / case / "oct.mhd", as_scan(bscans(1)))
        if "TRAIN" in case:
            write_scan(tmp_path / case / "reference.mhd", as_scan(mask(1, 2, 3)[None]))
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", "\r"),
        "sep=;\nOur scans, March;;;\n;;;\n" + CLEAN.replace(",", ";").replace("\n", "\n;;;\n"),
        CLEAN.replace("image,label,patient,split", '"Image","LABEL",Patient ,Split').replace("train", "Training"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("img/", "D:\\Study\\img\\").replace("gt/", "\\\\server\\share\\gt\\"),
        CLEAN.replace("img/b1.png", "IMG/B1.PNG"),
        "".join(f',{line},"a, note",\n' for line in CLEAN.splitlines()),
    ],
)
def test_a_csv_as_a_spreadsheet_saves_it_reads_like_a_clean_one(tmp_path, text):
    clean = read_dataset(write_csv(tmp_path), "a")
    assert (column(clean, "patient"), column(clean, "split")) == (["Zoë", "p2"], ["train", "test"])
    assert read_dataset(write_csv(tmp_path, text), "a") == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("img/b2", "img/gone", r"line 3: .*gone\.png: there is no such file"),
        ("gt/b1", "gt/gone", r"line 2: .*gone\.png: there is no such file"),
        ("gt/b1.png", "", "line 2: no label"),
        ("gt/b1", "img/b1", "both the image and the label"),
        ("img/b2", "img/b1", "listed twice"),
        ("p2", "ZOË", "in two splits, train and test"),
        ("p2", "", "line 3: no patient"),
        ("test", "holdout", "line 3: the split is"),
        ("p2", "Doe,Jo", "line 3: it has more cells"),
        ("image", "file", "no header line"),
        ("label", "mask", "no column named label"),
        ("patient", "subject", "no column named patient"),
        ("split", "label", "more than one column"),
        (CLEAN.partition("\n")[2], "", "lists no labelled scans"),
    ],
)
def test_a_faulty_list_is_refused_with_the_place_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_csv(tmp_path, CLEAN.replace(old, new)), "a")


def test_a_csv_in_another_encoding_says_how_to_save_it(tmp_path):
    write_csv(tmp_path).write_text(CLEAN, encoding="cp1252")
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_dataset(tmp_path, "a")


@pytest.mark.parametrize(
    ("masks", "classes", "message"),
    [
        ((mask(1), mask(1)[:20]), "a", r"b2\.png: the mask's size"),
        ((mask(1), mask(1, 7)), "a", r"b2\.png: unknown label values 7"),
        ((mask(1), mask(1, 255)), "a", r"b2\.png: unknown label values 255"),
        ((mask(255), mask()), "a,b", r"b1\.png: unknown label values 255"),
        ((mask(128, 255), mask()), "a,b", "holds 0, 128, 255"),
        (
            [
                with_palette(mask(1, 2), [0, 0, 0, *colours])
                for colours in ([200, 0, 0, 0, 200, 0], [0, 200, 0, 200, 0, 0])
            ],
            "a,b",
            "palette",
        ),
    ],
)
def test_masks_are_checked_before_training(tmp_path, masks, classes, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_csv(tmp_path, masks=masks), classes)


@pytest.mark.parametrize(
    ("picture", "classes", "names", "expected"),
    [
        (mask(1, 2, 3), ["irc", "SRF", "ped"], ["irf", "srf", "ped"], mask(1, 2, 3)),
        (mask(1, 2, 3), "irf,srf", ["irf", "srf"], mask(1, 2)),
        (mask(1, 2, 3), "fluid", ["fluid"], mask(1)),
        (mask(1, 2, 3), "[ped=3, fluid=1+2]", ["ped", "fluid"], mask(2, 2, 1)),
        (mask(1, 2), None, ["label1", "label2"], mask(1, 2)),
        (mask(255), ("fluid",), ["fluid"], mask(1)),
        (mask(128, 255), "a=255 b=128", ["a", "b"], mask(2, 1)),
        (np.dstack([mask(255, 0), mask(0, 255), mask()]), ["a=#00FF00", "b=#ff0000"], ["a", "b"], mask(2, 1)),
        (with_palette(mask(1, 2), [0, 0, 0, 0, 128, 0, 128, 0, 0]), "a=#800000 b=#008000", ["a", "b"], mask(2, 1)),
        (with_palette(mask(1, 2), [0, 0, 0, *[255] * 3, *[128] * 3]), "a=128 b=255", ["a", "b"], mask(2, 1)),
        (255 - mask(255, 127), "a=128 b=#000000", ["a", "b"], mask(2, 1)),
        (mask(1, 255, 2), "a b ignore=255", ["a", "b"], mask(1, NOT_GRADED, 2)),
        (255 - mask(254, 255), "a ignore=255", ["a"], 255 - mask(254, 255)),
    ],
)
def test_classes_stand_for_values_by_position_or_as_given(tmp_path, picture, classes, names, expected):
    dataset = read_dataset(write_csv(tmp_path, masks=(picture, mask())), classes)
    assert dataset.classes == names
    assert np.array_equal(labels_of(dataset), expected)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ("anomaly", "reserved"),
        ("irf,irc", "twice"),
        ("a=1,b=1+2", "in both a and b"),
        ("a=1,b", "every class or to none"),
        ("a=0", "whole number from 1"),
        ("a=", "NAME=VALUE"),
        ([1, 2], "NAME=VALUE"),
    ],
)
def test_a_faulty_choice_of_classes_is_refused(tmp_path, classes, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_csv(tmp_path), classes)


@pytest.mark.parametrize("named", ["scans.csv", "."])
def test_as_an_input_a_dataset_gives_its_images_under_the_same_names(tmp_path, named):
    write_csv(tmp_path, CLEAN.replace("img/b2", "other/b1"))
    save_picture(tmp_path / "other/b1.png", bscans()[0])
    dataset = read_dataset(tmp_path / named, "a")
    assert column(dataset, "name") == ["img_b1", "other_b1"]
    assert find_scans(tmp_path / named) == column(dataset, "image")


def test_retouch_has_vendors_as_groups_and_leaves_out_unlabelled_test_scans(retouch):
    dataset = read_dataset(retouch)
    assert dataset.classes == ["irf", "srf", "ped"]
    assert column(dataset, "name") == column(dataset, "patient") == ["TRAIN001", "TRAIN049"]
    assert column(dataset, "group") == ["cirrus", "topcon"]
    assert find_scans(retouch)[1:] == column(dataset, "image")


def test_named_labels_are_selected_by_name(retouch):
    assert np.array_equal(labels_of(read_dataset(retouch, ["ped", "irc"])), mask(2, 0, 1))
    assert np.array_equal(labels_of(read_dataset(retouch, "fluid=irf+2")), mask(1, 1))
    with pytest.raises(InputError, match=r"no class fluid.*irf, srf, ped"):
        read_dataset(retouch, "fluid")


def test_retouch_refuses_an_unknown_value_and_a_missing_reference(retouch):
    reference = retouch / "RETOUCH-TrainingSet-Topcon/TRAIN049/reference.mhd"
    write_scan(reference, as_scan(mask(4)[None]))
    with pytest.raises(InputError, match=r"TRAIN049.*unknown label values 4"):
        read_dataset(retouch)
    reference.unlink()
    with pytest.raises(InputError, match=r"TRAIN049.*no such file"):
        read_dataset(retouch)


def test_a_datalist_gives_splits_and_names_and_may_hold_unlabelled_test_scans(tmp_path):
    write_csv(tmp_path, masks=(mask(1, 2), mask(1), mask()))
    datalist = {
        "labels": {"0": "background", "1": "IRC", "2": "Subretinal fluid"},
        "training": [{"image": "./img/b1.png", "label": "gt/b1.png", "patient": 7}],
        "validation": [{"image": ["img/b2.png"], "label": "gt/b2.png"}],
        "test": ["img/b3.png"],
    }
    (path := tmp_path / "list.json").write_text(json.dumps(datalist), encoding="utf-8-sig")
    dataset = read_dataset(path)
    assert dataset.classes == ["irf", "subretinal_fluid"]
    assert (column(dataset, "patient"), column(dataset, "split")) == (["7", "img/b2.png"], ["train", "validate"])
    assert [source.name for source in find_scans(path)] == ["b1", "b2", "b3"]


@pytest.mark.parametrize("labels", [{"background": 0, "irf": 1, "srf": 2}, {"0": "background", "1": "irf", "2": "srf"}])
def test_an_nnunet_folder_pairs_its_cases(tmp_path, labels):
    for case in ("eye_1", "eye_2"):
        save_picture(tmp_path / f"imagesTr/{case}_0000.png", bscans()[0])
        save_picture(tmp_path / f"labelsTr/{case}.png", mask(1, 2))
    save_picture(tmp_path / "imagesTs/eye_3_0000.png", bscans()[0])
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels, "file_ending": ".png"}))
    dataset = read_dataset(tmp_path, "srf")
    assert column(dataset, "patient") == ["eye_1", "eye_2"]
    assert np.array_equal(labels_of(dataset), mask(0, 1))
    assert find_scans(tmp_path)[:2] == column(dataset, "image")


def test_a_folder_that_is_no_dataset_says_what_one_is(tmp_path):
    with pytest.raises(InputError, match="A dataset is a CSV"):
        read_dataset(tmp_path)


def write_named(folder, *labels):
    rows = [f"{save_volume(folder / f'{n}.nii', bscans(1)).name},{label},{n}" for n, label in enumerate(labels)]
    (folder / "scans.csv").write_text("\n".join(["image,label,patient", *rows]))
    return folder / "scans.csv"


@pytest.fixture
def slicer_masks(tmp_path):
    first = save_slicer(tmp_path / "a.seg.nrrd", mask(1, 2)[None, None], [("irf", 1, 0), ("srf", 2, 0)])
    layers = np.array([mask(2, 1, 0, 3), mask(1, 1, 1, 1)])[:, None]
    segments = [("Subretinal fluid", 1, 0), ("IRF", 2, 0), ("ignore", 3, 0), ("retina", 1, 1)]
    return write_named(tmp_path, first, save_slicer(tmp_path / "b.seg.nrrd", layers, segments))


@pytest.mark.parametrize(
    ("classes", "expected"), [("srf irf", (2, 1)), ("irf=1 srf=2", (1, 2)), ("fluid=irf+srf", (1, 1)), ("srf", (0, 1))]
)
def test_masks_that_number_their_classes_differently_are_matched_by_name(slicer_masks, classes, expected):
    dataset = read_dataset(slicer_masks, classes)
    assert np.array_equal(labels_of(dataset, 0), mask(*expected))
    assert np.array_equal(labels_of(dataset, 1), mask(*expected, 0, NOT_GRADED))
    assert sum(dataset.value_counts["1"].values()) == 48


def test_the_masks_names_are_the_datasets_classes(slicer_masks):
    assert sorted(read_dataset(slicer_masks).classes) == ["irf", "retina", "srf"]


@pytest.mark.parametrize("names_in", ["the file", "measurements.json"])
def test_a_results_anomaly_class_is_never_taken_for_another(tmp_path, names_in):
    classes, path = {"irf": 1, "srf": 2, "ped": 3, "anomaly": 4}, tmp_path / "out/labels.nii.gz"
    write_volume(path, mask(1, 2, 3, 4).T[None, ..., None], ScanInfo(), classes if names_in == "the file" else None)
    if names_in != "the file":
        path.with_name(names_in).write_text(json.dumps({"classes": {k: {"label": v} for k, v in classes.items()}}))
    listing = write_named(tmp_path, path)
    assert read_dataset(listing).classes == ["irf", "srf", "ped"]
    assert np.array_equal(labels_of(read_dataset(listing, "ped irf")), mask(2, 0, 1))
    for choice, message in (("irf srf ped shrm", "no class shrm"), ("irf=1 shrm=4", "value 4 anomaly, not shrm")):
        with pytest.raises(InputError, match=message):
            read_dataset(listing, choice)
    with pytest.raises(InputError, match="would be shrm, but other masks call it anomaly"):
        read_dataset(write_named(tmp_path, path, save_picture(tmp_path / "m.png", mask(4))), "irf srf ped shrm")


def test_nnunets_ignore_label_is_not_graded(tmp_path):
    save_picture(tmp_path / "imagesTr/eye_0000.png", bscans()[0])
    save_picture(tmp_path / "labelsTr/eye.png", mask(1, 2, 3))
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": {"background": 0, "irf": 1, "srf": 2, "ignore": 3}}))
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, dataset.value_counts) == (["irf", "srf"], {"eye_0000": {1: 16, 2: 16}})
    assert np.array_equal(labels_of(dataset), mask(1, 2, NOT_GRADED))


def write_folders(folder, masks, graded, *, numbers=range(5)):
    for number, bscan in zip(numbers, bscans(), strict=True):
        save_picture(folder / f"eye/b{number}.png", bscan)
    for number in masks:
        save_picture(folder / f"gt/b{number}.png", mask(*[0] * number, 1))
    (folder / "scans.csv").write_text(f'image,label,patient,graded\neye,gt,a,"{graded}"')
    return folder / "scans.csv"


@pytest.mark.parametrize("masks", [range(5), (0, 2, 3)])
def test_only_the_graded_bscans_count(tmp_path, masks):
    dataset = read_dataset(write_folders(tmp_path, masks, "1, 3 - 4"), "irf")
    labels = pixels_of(LoadLabeld()(LoadScand("image")(dataset.items[0]))["label"])
    ungraded = mask() + NOT_GRADED
    assert np.array_equal(labels, [mask(1), ungraded, mask(0, 0, 1), mask(0, 0, 0, 1), ungraded])
    assert (dataset.value_counts, Path(dataset.items[0]["label"])) == ({"eye": {1: 48}}, tmp_path / "gt")


@pytest.mark.parametrize(
    ("masks", "graded", "numbers", "message"),
    [
        (range(5), "0-3", range(5), "counted from 1"),
        (range(5), "6", range(5), "B-scan 6 is listed as graded"),
        ((0, 2), "", range(5), "size is 48×32×2"),
        (range(5), "", (0, 1, 2, 4, 5), "numbered 3 would lie on the B-scan numbered 4"),
    ],
)
def test_a_folder_of_masks_must_match_its_bscans(tmp_path, masks, graded, numbers, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_folders(tmp_path, masks, graded, numbers=numbers), "irf")


def test_a_list_in_another_letter_case_lists_each_folder_once(tmp_path, monkeypatch):
    (tmp_path / "img").mkdir()
    files = [tmp_path / f"img/b{number}.png" for number in range(20)]
    for file in files:
        file.touch()
    (tmp_path / "scans.csv").write_text("\n".join(["image", *(f"IMG/{file.name.upper()}" for file in files), "IMG/X"]))
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listed.append(folder) or iterdir(folder))
    assert [row.image for row in read_listing(tmp_path / "scans.csv").rows][:-1] == files
    assert listed == [tmp_path, tmp_path / "img"]
