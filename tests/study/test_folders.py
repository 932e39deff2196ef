import csv
import shutil

import pydicom
import pytest

from angus_oct import InputError
from angus_oct.pipeline.review import accept
from angus_oct.results import folders
from tests.study.cohorts import edit, erase_half, measured, save_eye, segment, summary, table

pytestmark = pytest.mark.usefixtures("in_tmp_path")
VISIT = {"acquired": "2026-01-05T09:00:00"}


def add_column(out, cells, *, delimiter=","):
    rows = [row | {"grader": cells.get(row["name"], "")} for row in table(out / "summary.csv")]
    with (out / "summary.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0])[::-1], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(row | {"name": row["name"].lstrip("0")} for row in reversed(rows))


def names(out):
    return sorted(path.name for path in out.iterdir() if path.is_dir())


def test_a_result_keeps_its_name_when_a_namesake_arrives_and_when_its_scan_moves(scans, out):
    segment(save_eye(scans / "P01/scan.nii"), out)
    job = segment([scans / "P01/scan.nii", save_eye(scans / "P04/scan.nii", 1.2)], out)
    assert job.done == ["P04_scan"] and job.failures.folders["P01_scan"] == out / "scan"
    assert not segment(scans.rename("moved"), out).done
    assert names(out) == sorted(summary(out)) == ["P04_scan", "scan"]


def test_the_result_of_a_misfiled_scan_follows_it_to_the_right_patient(scans, out):
    save_eye(scans / "P01/OD.nii")
    segment(scans, out)
    edit(out / "P01_OD/labels.nii.gz", erase_half)
    (scans / "P01").rename(scans / "P10")
    segment(scans, out)
    assert names(out) == ["P10_OD"] and measured(out / "P10_OD")["corrected"]


def test_another_patients_file_at_the_same_path_leaves_the_first_result_alone(scans, out):
    segment(save_eye(scans / "IM0001.dcm", patient_key="1", **VISIT), out)
    (out / "IM0001/notes.txt").write_text("the first patient's")
    before = measured(out / "IM0001")
    second = save_eye(scans / "IM0001.dcm", 1.2, patient_key="2", **VISIT)
    assert "another scan, patient" in segment(second, out).failures["IM0001"]
    assert measured(out / "IM0001") == before and (out / "IM0001/notes.txt").exists()
    assert [row["status"] for row in summary(out).values()] == ["failed", "ok"]
    segment(second.rename(scans / "second.dcm"), out)
    assert {name: row["status"] for name, row in summary(out).items()} == {"IM0001": "ok", "second": "ok"}
    assert not (out / "second/notes.txt").exists()


def test_a_new_export_of_the_same_scan_keeps_its_notes_and_cells(scans, out):
    segment(save_eye(scans / "a.dcm", patient_key="1", **VISIT), out)
    (out / "a/notes.txt").write_text("mine")
    add_column(out, {"a": "Ann"})
    assert segment(save_eye(scans / "a.dcm", 1.2, patient_key="1", **VISIT), out).done == ["a"]
    assert (out / "a/notes.txt").exists() and summary(out)["a"]["grader"] == "Ann" and names(out) == ["a"]


def test_a_changed_scan_of_unknown_patient_inherits_nothing_and_nothing_is_lost(scans, out, caplog):
    segment(save_eye(scans / "a.nii"), out)
    (out / "a/notes.txt").write_text("mine")
    add_column(out, {"a": "Ann"})
    segment(save_eye(scans / "a.nii", 1.2), out)
    assert not (out / "a/notes.txt").exists() and summary(out)["a"]["grader"] == ""
    assert (out / "_outdated/a/notes.txt").exists() and "Ann" in (out / "_outdated/summary.csv").read_text()
    assert "a is now in" in caplog.text


def test_renaming_a_picture_moves_it_and_so_changes_the_volume(scans, out):
    pictures = sorted(save_eye(scans / "eye").iterdir())
    (scans / "study.csv").write_text("image,lateral_mm,axial_mm,bscan_mm\neye,0.1333,0.008,0.8\n")
    for picture in pictures:
        shutil.move(picture, picture.with_name(f"b{pictures.index(picture)}.png"))
    segment(scans / "study.csv", out)
    before = measured(out / "eye")["classes"]["irf"]["volume_nl"]
    for number in range(8, 4, -1):
        (scans / f"eye/b{number}.png").rename(scans / f"eye/b{number + 1}.png")
    assert segment(scans / "study.csv", out).done == ["eye"]
    assert measured(out / "eye")["classes"]["irf"]["volume_nl"] > 1.2 * before


@pytest.mark.parametrize("delimiter", ",;")
def test_a_rerun_keeps_the_users_columns_and_the_failures_of_earlier_batches(scans, out, delimiter):
    (scans / "Smith").mkdir(parents=True)
    (broken := scans / "Smith/=bad.nii").write_text("no scan")
    segment([save_eye(scans / "007.nii"), broken], out)
    add_column(out, {"007": "-2,5", "'=bad": "ask again"}, delimiter=delimiter)
    segment(save_eye(scans / "b.nii", 1.2), out)
    rows = summary(out)
    assert {name: (row["status"], row["grader"]) for name, row in rows.items()} == {
        "b": ("ok", ""),
        "007": ("ok", "-2,5"),
        "'=bad": ("failed", "ask again"),
    }
    assert list(rows["b"])[:3] == ["name", "status", "error"] and "Smith" not in rows["'=bad"]["error"]
    save_eye(broken, 1.4)
    segment(broken, out)
    assert (summary(out)["'=bad"]["status"], summary(out)["'=bad"]["grader"]) == ("ok", "ask again")
    assert not (out / "_outdated").exists()


def test_patients_that_were_typed_into_the_table_are_not_lost(scans, out):
    segment(save_eye(scans / "a.nii"), out)
    (out / "summary.csv").write_text((out / "summary.csv").read_text().replace("a,ok,,,", "a,ok,,P7,"))
    segment(scans, out)
    assert summary(out / "_outdated")["a"]["patient"] == "P7"


def test_a_table_that_cannot_be_kept_is_refused_before_any_work(scans, out):
    out.mkdir()
    (out / "summary.csv").write_bytes("name;status;Prüfer\n".encode("cp1252"))
    with pytest.raises(InputError, match="UTF-8"):
        segment(save_eye(scans / "a.nii"), out)
    assert names(out) == []


def test_a_mended_list_renames_its_results_and_all_that_is_theirs_goes_along(scans, out):
    save_eye(scans / "a.nii"), save_eye(scans / "b.nii", 1.2)
    (scans / "study.csv").write_text("image,patient,model,site\na.nii,P1,x,Graz\nb.nii,P2,y,Linz\n")
    segment(scans / "study.csv", out)
    edit(out / "P1/labels.nii.gz", erase_half)
    add_column(out, {"P1": "Ann"})
    (scans / "study.csv").write_text("image,patient,model\na.nii,P2,x\nb.nii,P1,y\n")
    segment(scans / "study.csv", out)
    rows = summary(out)
    assert [(row["patient"], row["corrected"], row["grader"], row["list_model"]) for row in rows.values()] == [
        ("P2", "True", "Ann", "x"),
        ("P1", "False", "", "y"),
    ]
    assert "site" not in rows["P1"] and names(out) == ["P1", "P2"]
    (scans / "study.csv").write_text("image,patient,arm\nb.nii,P1,sham\n")
    assert not segment(scans / "study.csv", out).done and not segment(scans / "b.nii", out).done
    assert (summary(out)["P1"]["patient"], summary(out)["P1"]["arm"]) == ("P1", "sham")


def test_a_new_row_of_the_same_name_takes_the_next_number(scans, out):
    save_eye(scans / "a.nii"), save_eye(scans / "b.nii", 1.2)
    for rows in ("b.nii,P1\n", "a.nii,P1\nb.nii,P1\n"):
        (scans / "study.csv").write_text(f"image,patient\n{rows}")
        job = segment(scans / "study.csv", out)
    assert job.done == ["P1-2"] and not segment(scans / "study.csv", out).done


def test_damage_to_one_result_stays_with_it(scans, out):
    segment([save_eye(scans / f"{name}.nii", radius) for name, radius in zip("abc", (1, 1.2, 1.4), strict=True)], out)
    path = out / "a/measurements.json"
    path.write_text("x" * path.stat().st_size)
    (out / "b/result.json").write_text("[]")
    (out / "loop").symlink_to("loop")
    assert not segment(scans / "c.nii", out).failures
    assert {name: "damaged" in row["error"] for name, row in summary(out).items()} == {"a": True, "b": True, "c": False}
    assert segment(scans, out).done == ["a", "b"]
    assert {row["status"] for row in summary(out).values()} == {"ok"} and (out / "_outdated/b/labels.nii.gz").exists()


def test_a_scan_that_is_out_of_reach_keeps_its_result_and_a_broken_one_does_not(scans, out):
    inputs = [save_eye(scans / "a.nii"), save_eye(scans / "b.nii", 1.2)]
    segment(inputs, out)
    inputs[0].unlink(), inputs[1].write_text("broken")
    assert segment(inputs, out).failures.keys() == {"a", "b"}
    assert names(out) == ["_outdated", "a"] and (out / "_outdated/b/labels.nii.gz").exists()


def test_a_users_copy_of_a_result_stays_and_is_not_counted(scans, out):
    segment(save_eye(scans / "a.nii"), out)
    shutil.copytree(out / "a", out / "0 copy", copy_function=shutil.copyfile)
    assert segment(scans, out, model="second").done == ["a"]
    assert names(out) == ["0 copy", "a"] and list(summary(out)) == ["a"]


@pytest.mark.parametrize("swapped", [False, True])
def test_what_a_kill_leaves_is_put_right_by_any_later_run(scans, out, monkeypatch, swapped):
    segment(save_eye(scans / "a.nii"), out)
    (out / "a/notes.txt").write_text("mine")
    if swapped:
        with monkeypatch.context() as patch:
            patch.setattr(folders, "finish_move", lambda folder: None)
            segment(scans, out, dicom=True)
    else:
        shutil.copytree((out / "a").rename(out / ".a.replaced"), out / ".a.partial")
    assert ".a.replaced" in names(out)
    segment(save_eye(scans / "b.nii", 1.2), out)
    assert names(out) == ["a", "b"] and (out / "a/notes.txt").read_text() == "mine"


def test_the_methods_name_what_was_used_and_an_edited_paragraph_is_kept(scans, out):
    save_eye(scans / "a.nii"), save_eye(scans / "b.nii", 1.2)
    segment(scans, out)
    (out / "methods.txt").write_text("Our own words.")
    edit(out / "a/labels.nii.gz", erase_half)
    segment(scans, out, model="second")
    text = (out / "methods.txt").read_text()
    assert "2 retinal OCT scans" in text and "first in 1 scan and second in 1 scan" in text and "MONAI 1." in text
    assert "1 scan were reviewed, and corrected in 1" in text
    assert (out / "_outdated/methods.txt").read_text() == "Our own words."


def test_the_failure_of_a_scan_that_has_a_result_stays_until_it_is_tried_again(scans, out):
    save_eye(scans / "a.nii"), save_eye(scans / "b.nii", 1.2)
    (scans / "study.csv").write_text("image,patient,arm\na.nii,P1,sham\nb.nii,P2,sham\n")
    segment(scans / "study.csv", out)
    (scans / "a.nii").rename(scans / "away")
    segment(scans / "study.csv", out)
    (out / "P2/labels.nii.gz").write_text("cut short")
    segment(save_eye(scans / "c.nii", 1.3), out)
    before = {name: summary(out)[name] for name in ("P1", "P2")}
    accept([out / "c"])
    assert all(row["status"] == "failed" and summary(out)[name] == row for name, row in before.items())
    (scans / "away").rename(scans / "a.nii"), (out / "P2/labels.nii.gz").unlink()
    segment(scans / "study.csv", out)
    assert {row["status"] for row in summary(out).values()} == {"ok"}


def test_a_result_whose_new_name_is_taken_fails_until_that_is_free(scans, out):
    save_eye(scans / "a.nii"), save_eye(scans / "b.nii", 1.2)
    (scans / "study.csv").write_text("image,patient,visit\na.nii,P1,v1\nb.nii,P2,v1\n")
    segment(scans / "study.csv", out)
    edit(out / "P2_v1/labels.nii.gz", erase_half)
    (scans / "study.csv").write_text("image,patient,visit\nb.nii,P1,v1\n")
    for _ in range(2):
        assert "cannot be renamed to P1_v1" in segment(scans / "study.csv", out).failures["P1_v1"]
    segment(scans / "a.nii", out)
    assert [(row["patient"], row["status"]) for row in summary(out).values()] == [("P1", "ok"), ("P1", "failed")]
    shutil.rmtree(out / "P1_v1")
    assert not segment(scans / "study.csv", out).failures
    assert names(out) == list(summary(out)) == ["P1_v1"] and measured(out / "P1_v1")["corrected"]


def test_a_result_that_is_made_again_keeps_its_dicom_objects_unless_they_were_deleted(scans, out):
    segment(save_eye(scans / "a.dcm"), out, dicom=True)
    before = pydicom.dcmread(out / "a/seg.dcm").SOPInstanceUID
    segment(scans, out, model="second", finds="srf")
    assert pydicom.dcmread(out / "a/seg.dcm").SOPInstanceUID != before and len(list(out.glob("a/*.dcm"))) == 3
    for path in out.glob("a/*.dcm"):
        path.unlink()
    segment(scans, out, model="second")
    assert not list(out.glob("a/*.dcm"))


def test_a_file_that_is_not_made_again_goes_with_a_word(scans, out, caplog):
    segment(save_eye(scans / "a.nii"), out, volumes=("labels", "retina"))
    segment(scans, out, model="second", volumes=("labels",))
    assert "retina.nii.gz is not made any more" in caplog.text
