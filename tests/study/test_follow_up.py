import pytest

from angus_oct.cli import main
from angus_oct.quantify.noise import thickness_noise_um, volume_noise_nl
from tests.study.cohorts import edit, erase_half, measured, save_eye, segment, table


def compare(out):
    status = main(["compare", str(out), "-o", str(out / "change")])
    return status, table(out / "change/comparison.csv")


def test_every_eye_of_a_list_is_followed_in_one_table(scans, out):
    rows = ["image,patient,eye,visit,date,arm"]
    visits = [("P1,OD,week 4,2026-02-02", 1.2), ("P1,OD,baseline,2026-01-05", 1), ("P1,OS,baseline,2026-01-05", 0.9)]
    visits += [("P2,OD,week 4,", 1.3), ("P2,OD,month 3,", 1.3), (",OD,,", 0.8)]
    for number, (cells, radius) in enumerate(visits):
        save_eye(scans / f"{number}.nii", radius, laterality=None)
        rows.append(f"{number}.nii,{cells},sham")
    (scans / "study.csv").write_text("\n".join(rows))
    segment(scans / "study.csv", out)
    edit(out / "P1_week 4_OD/labels.nii.gz", erase_half)

    status, (first, second, third, fourth, unknown) = compare(out)
    assert status == 0 and (out / "change/P1_OD/comparison.html").exists()
    assert [(row["patient"], row["visit"], row["days"]) for row in (first, second, third, fourth)] == [
        ("P1", "baseline", "0"),
        ("P1", "week 4", "28"),
        ("P2", "week 4", ""),
        ("P2", "month 3", ""),
    ]
    before, after = (measured(out / row["name"])["classes"]["irf"]["volume_nl"] for row in (first, second))
    assert float(second["irf_volume_nl_change"]) == pytest.approx(after - before, rel=0.02) and after < before
    assert (second["corrected"], second["arm"], second["laterality"]) == ("True", "sham", "R")
    assert (fourth["thickness_C0_um_change"], fourth["thickness_C0_um_beyond_noise"]) == ("0.0", "False")
    assert (unknown["name"], unknown["status"]) == ("line_7", "failed") and "patient is unknown" in unknown["error"]


def test_without_a_list_the_files_tell_the_patients_and_a_refused_eye_stops_no_other(scans, out):
    for patient in "12":
        for month in "12":
            region = "disc" if patient == "1" else None
            facts = {"patient_key": patient, "acquired": f"2026-0{month}-01T09:00:00", "region": region}
            save_eye(scans / f"{patient}-{month}.dcm", int(month) * 0.6, size_mm=(6.4, 3.2), **facts)
    segment(scans, out)
    assert compare(out)[0] == 0
    path = out / "1-1/measurements.json"
    path.write_text(path.read_text().replace('"first"', '"other"'))
    status, rows = compare(out)
    by_name = {row["name"]: row for row in rows}
    assert status == 1 and by_name["1-2"]["error"].startswith("1-1 and 1-2 come from different models")
    assert [path.name[-8:] for path in out.glob("change/_outdated/*")] == ["_OD_disc"]
    assert by_name["2-2"]["irf_volume_nl_beyond_noise"] == "True" and by_name["2-1"]["irf_volume_nl_beyond_noise"] == ""
    assert main(["compare", str(out / "1-2"), str(out / "2-2"), "-o", str(out / "mixed")]) == 1


def test_the_noise_grows_with_the_volume_and_the_gaps_and_is_unknown_where_it_was_not_measured():
    limits = [volume_noise_nl("irf", nl, step_mm=mm) for nl, mm in ((0, 0.12), (100, 0.047), (100, 0.12), (100, 0.24))]
    assert 0 < limits[0] < limits[1] == limits[2] < limits[3] < 100 and 0 < thickness_noise_um() < 50
    assert volume_noise_nl("scar", 100, step_mm=0.12) is volume_noise_nl("irf", 100, step_mm=0.8) is None


def run_list(scans, out, *rows, file="study.csv", header="image,patient,eye,visit,arm"):
    """Rows begin with a number, which stands for a right eye's scan."""
    for number in (row.split(",")[0] for row in rows):
        if number.isdigit() and not (scans / f"{number}.nii").exists():
            save_eye(scans / f"{number}.nii", 0.8 + int(number) / 10, laterality="R")
    (scans / file).write_text("\n".join([header, *(row.replace(",", ".nii,", 1) for row in rows)]), "utf-8")
    return segment(scans / file, out)


def test_a_visit_that_failed_has_a_row_and_its_eye_a_warning(scans, out, capsys):
    run_list(scans, out, "lost,P1,,v1,sham", "2,P1,OD,v2,sham", "3,P1,OD,v3,sham")
    _, second, failed = compare(out)[1]
    assert [failed[key] for key in ("patient", "visit", "status", "arm")] == ["P1", "v1", "failed", "sham"]
    assert "no such file" in failed["error"] and "scans left out: 1" in capsys.readouterr().out
    assert (
        "P1_v1 is left" in second["warnings"] and "P1_v1 is left" in (out / "change/P1_OD/comparison.html").read_text()
    )


@pytest.mark.parametrize("names", [("", "", ""), ("a", "b", "c")])
def test_a_mended_row_that_fails_counts_for_neither_patient_until_it_passes(scans, out, names):
    def run(last):
        rows = [f"{row},{name}" for row, name in zip(("1,P1,OD,v1", "2,P1,OD,v2", last), names, strict=True)]
        return run_list(scans, out, *rows, header="image,patient,eye,visit,name")

    run("3,P1,OD,v3")
    (name,) = run("3,P2,OS,v3").failures
    segment(scans / "1.nii", out)
    for rows in (table(out / "summary.csv"), compare(out)[1]):
        assert [(row["patient"], row["status"]) for row in rows] == [("P1", "ok"), ("P1", "ok"), ("P2", "failed")]
        assert "the list gives L" in rows[2]["error"]
    folders = [str(out / one) for one in (rows[0]["name"], name)]
    assert main(["compare", *folders, "-o", str(out / "pair")]) == 1
    (out / "summary.csv").unlink()
    assert compare(out)[1][2]["status"] == "failed"
    assert not run("3,P1,OD,v3").failures and {row["status"] for row in compare(out)[1]} == {"ok"}


def test_a_table_of_change_does_not_outlast_the_last_eye_that_could_be_compared(scans, out):
    run_list(scans, out, "1,P1,OD,v1", "2,P1,OD,v2")
    compare(out)
    run_list(scans, out, "1,P1,OD,v1", "2,P2,OD,v2")
    assert main(["compare", str(out), "-o", str(out / "change")]) == 1
    assert [path.name for path in (out / "change").iterdir()] == ["_outdated"]


def test_several_lists_have_the_same_patients_and_visits_in_the_order_of_their_arrival(scans, out):
    def visits():
        return [(row["patient"], row["visit"], row["status"]) for row in compare(out)[1]]

    first = ["1,P2,OD,start", "lost,P1,OD,start"]
    run_list(scans, out, *first)
    run_list(scans, out, "3,p1,OD,later", file="second.csv")
    run_list(scans, out, first[0], "2,P1,OD,start")
    assert visits() == [("P1", "start", "ok"), ("P1", "later", "ok")]
    assert {row["patient"] for row in table(out / "summary.csv")} == {"P1", "P2"}
    assert "of 2 patients" in (out / "methods.txt").read_text()
    run_list(scans, out, "4,P1,OD,screening", first[0], "2,P1,OD,renamed")
    segment(scans, out)
    assert [visit for _, visit, _ in visits()] == ["screening", "renamed", "later"]
    run_list(scans, out, "3,P1,OD,later", "2,P1,OD,renamed", file="third.csv")
    assert [visit for _, visit, _ in visits()] == ["screening", "later", "renamed"]


def test_two_scans_of_one_visit_are_pointed_out(scans, out):
    run_list(scans, out, "1,P1,OD,v1", "2,P1,OD,v1")
    assert "more than one scan of the visit v1" in compare(out)[1][0]["warnings"]


def test_a_table_in_another_encoding_does_not_stop_a_comparison(scans, out, caplog):
    run_list(scans, out, "1,Müller,OD,v1", "2,Müller,OD,v2")
    (out / "summary.csv").write_bytes((out / "summary.csv").read_text("utf-8").encode("cp1252"))
    assert compare(out)[0] == 0 and "the scans that failed are not known" in caplog.text
