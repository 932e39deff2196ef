import json
from dataclasses import replace

import pytest

from angus_oct import InputError, ScanInfo, find_scans, read_scan, write_scan
from angus_oct.datasets.listings import read_listing
from angus_oct.datasets.study_cells import Dates, parse_eye, parse_millimetres
from tests.io import retinas
from tests.io.samples import INFO, as_scan, bscans, save_picture


def listed(folder, text):
    (folder / "study.csv").write_text(text, encoding="utf-8")
    return find_scans(folder / "study.csv")


@pytest.fixture
def scans(tmp_path):
    write_scan(tmp_path / "export.dcm", as_scan(bscans()))
    for name in "abc":
        save_picture(tmp_path / "Smith" / f"{name}.png", bscans()[0])
    return tmp_path


@pytest.mark.parametrize("side, spellings", [("R", "OD|od|O.D.|Right|right eye|RE|R (OD)"), ("L", "OS|l|LEFT|LE")])
def test_eyes(side, spellings):
    assert set(map(parse_eye, spellings.split("|"))) == {side}


@pytest.mark.parametrize("text", ["OU", "both", "R/L", "1", "eye"])
def test_what_is_not_one_eye_is_refused(text):
    with pytest.raises(ValueError, match="the eye is"):
        parse_eye(text)


@pytest.mark.parametrize("text", ["0.0117", "0,0117", ".0117", "1,17E-02", "0.0117 mm", "11,7 µm", "11.7um"])
def test_lengths(text):
    assert parse_millimetres(text) == 0.0117


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-05",
        "2024/3/5",
        "20240305",
        "2024-03-05T10:11:12Z",
        "2024-03-05 00:00:00",
        "05.03.2024",
        "5.3.24",
        "5 March 2024",
        "05-Mar-24",
        "05MAR2024",
        "March 5th, 2024",
        "Tue, 5 Mar 2024 9:30 AM",
    ],
)
def test_dates(text):
    assert Dates([text])(text) == "2024-03-05"


def test_a_column_shows_whether_its_days_come_first():
    assert Dates(["05/03/2024", "25/03/2024"])("05/03/2024") == "2024-03-05"
    assert Dates(["05/03/24", "3/25/24"])("05/03/24") == "2024-05-03"
    assert Dates(["03/03/2024"])("03/03/2024") == "2024-03-03"


@pytest.mark.parametrize("others", [[], ["2024-03-25"], ["25.03.2024"], ["25/03/2024", "03/25/2024"]])
def test_an_ambiguous_date_is_refused(others):
    with pytest.raises(ValueError, match="2024-03-05 or 2024-05-03"):
        Dates(["05/03/2024", *others])("05/03/2024")


def test_a_list_from_a_german_spreadsheet_names_and_describes_its_scans(scans):
    first, second = listed(
        scans,
        "\ufeffTrial 7\n\nImage;Patient;Eye;Visit;Date;Lateral (mm);Axial (mm);Arm\n"
        "Smith\\a.png;P01;right;week 4;05.03.2024;0,0117;0,0039;sham\n;;;;;;;\nSmith/b.png;p01;OS;;6.3.2024;NA;;\n",
    )
    assert (first.name, second.name) == ("P01_week 4_OD", "P01_2024-03-06_OS")
    assert (first.entry.patient, first.entry.visit, first.entry.columns) == ("P01", "week 4", (("Arm", "sham"),))
    info = ScanInfo.of(read_scan(first))
    assert (info.laterality, info.acquired, info.spacing_mm) == ("R", "2024-03-05", (0.0117, 0.0039, None))
    assert ScanInfo.of(read_scan(second, spacing=(0.01, 0.004), laterality="R")).laterality == "L"


def test_rows_that_share_a_name_are_counted_and_never_named_by_their_paths(scans):
    sources = listed(scans, "image,patient,name\nSmith/b.png,P 1,\nSmith/a.png,P\xa01,\nSmith/c.png,,../a\nx,,\n")
    assert [source.name for source in sources] == ["P 1", "P 1-2", "_a", "line_5"]


def test_a_labelled_dataset_keeps_its_files_names_and_its_masks_to_itself(scans):
    (source,) = listed(scans, "image,label,patient,site\nSmith/a.png,Smith/b.png,P1,Graz\n")
    assert (source.name, source.entry.patient, source.entry.columns) == ("a", "P1", (("site", "Graz"),))


def test_every_fault_of_a_list_is_named_with_its_line(scans):
    rows = "Smith/a.png,OU,,\nSmith/b.png,,45296,\n,R,,\nSmith/c.png,R,,x\nSmith/c.png,L,,y\nexport.dcm,,,X\n"
    with pytest.raises(InputError) as refusal:
        listed(scans, f"image,eye,date,name\n{rows}")
    assert [line.split(":")[0].strip() for line in str(refusal.value).splitlines()[1:]] == [
        f"line {number}" for number in (2, 3, 4, 6, 7)
    ]


def test_a_list_that_contradicts_a_header_fails_that_scan_unless_it_overrides(scans):
    other = {"L": "R", "R": "L"}[INFO.laterality]
    (source,) = listed(scans, f"image,eye\nexport.dcm,{other}\n")
    with pytest.raises(InputError, match=f"the list gives {other}, but the file says"):
        read_scan(source)
    assert ScanInfo.of(read_scan(source, override=True)).laterality == other


def test_the_eye_chooses_among_the_scans_of_a_folder(tmp_path):
    for eye in "LR":
        write_scan(tmp_path / "visit" / f"{eye}.nii", as_scan(bscans(), replace(INFO, laterality=eye)))
    sources = listed(tmp_path, "image,patient,eye\nvisit,P1,OD\nvisit,P1,OS\n")
    assert {source.name: source.path.name for source in sources} == {"P1_OD": "R.nii", "P1_OS": "L.nii"}


def test_options_for_the_pictures_leave_the_exports_beside_them_alone(scans):
    options = {"spacing": (0.02, 0.007), "laterality": {"L": "R", "R": "L"}[INFO.laterality]}
    sources = find_scans([scans / "export.dcm", scans / "Smith/a.png"])
    export, picture = (ScanInfo.of(read_scan(source, **options)) for source in sources)
    assert (export.spacing_mm, export.laterality) == (pytest.approx(INFO.spacing_mm), INFO.laterality)
    assert "--spacing is not used" in export.warnings[0] and picture.spacing_mm[:2] == (0.02, 0.007)
    with pytest.raises(InputError, match="--spacing gives"):
        read_scan(*find_scans(scans / "export.dcm"), **options)


@pytest.mark.parametrize("searched", ["", "P01", "P01/baseline", "P01/baseline/OD"])
def test_a_name_keeps_what_identifies_the_scan_whatever_else_is_there(tmp_path, searched):
    for patient in ("P01", "P04"):
        write_scan(tmp_path / patient / "baseline/OD", as_scan(bscans()))
        assert find_scans(tmp_path / searched)[0].name == "P01_baseline_OD"


def test_names_repeat_no_folder_and_long_ones_stay_apart(tmp_path):
    for file in ("P01/v1/P01_v1_OD.nii", "P01/v1/scan.nii", f"{'x' * 200}/a.nii", f"{'x' * 200}/b.nii"):
        write_scan(tmp_path / file, as_scan(bscans()))
    names = [source.name for source in find_scans(tmp_path)]
    assert names[:2] == ["P01_v1_OD", "P01_v1_scan"]
    (tmp_path / f"{'x' * 200}/a.nii").unlink()
    assert find_scans(tmp_path)[-1].name == names[-1]


def test_a_list_that_leaves_the_names_to_the_files_says_so(scans, caplog):
    listed(scans, "image,patient\nSmith/a.png,P1\n")
    assert not caplog.text
    assert listed(scans, "image,eye\nSmith/a.png,R\n")[0].name == "Smith_a"
    assert "named by their files and folders" in caplog.text


def save_series(folder, *names):
    for name in names:
        retinas.save_series(folder, f"{name}_{{}}.png", retinas.eye()[:3])


@pytest.mark.parametrize("right, left", [("OD", "OS"), ("p7od", "p7os"), ("Right eye", "Left eye"), ("a_R", "a_L")])
def test_the_eye_chooses_among_picture_series_by_their_names(tmp_path, caplog, right, left):
    save_series(tmp_path / "visit", right, left, "unnamed")
    sources = listed(tmp_path, "image,patient,eye\nvisit,P1,OD\nvisit,P1,OS\n")
    assert {source.name: source.series for source in sources} == {"P1_OD": right, "P1_OS": left}
    assert "visit_unnamed is left out" in caplog.text


@pytest.mark.parametrize("series, image", [("visit/OS", "visit"), ("OS/b", "OS"), ("OS/b", "OS/b_0.png")])
def test_a_name_contradicts_a_given_eye_but_never_gives_one(tmp_path, series, image):
    save_series(tmp_path, series)
    (source,) = listed(tmp_path, f"image,patient,eye\n{image},P1,OD\n")
    with pytest.raises(InputError, match="the list gives R, but its name says L"):
        read_scan(source)
    assert ScanInfo.of(read_scan(source, override=True)).laterality == "R"
    assert ScanInfo.of(read_scan(tmp_path / image)).laterality is None


def test_the_option_leaves_a_series_of_the_other_eye_alone(tmp_path):
    save_series(tmp_path, "OD", "OS")
    assert [ScanInfo.of(read_scan(source, laterality="R")).laterality for source in find_scans(tmp_path)] == ["R", None]


def test_a_patient_is_the_same_however_a_table_or_a_program_has_spelled_it(scans):
    rows = "Smith/a.png,,12,NA,NA\nSmith/b.png,,12.0,,\nSmith/c.png,,\uff11\uff12,,\nexport.dcm,,NA,,\n"
    sources = listed(scans, f"image,label,patient,split,graded\n{rows}")
    entries = [{"image": "a.png", "patient": patient} for patient in (12, 12.0, "\uff11\uff12", float("nan"))]
    (scans / "list.json").write_text(json.dumps({"training": entries}))
    assert [source.entry.patient for source in sources] == ["12", "12", "12", None]
    assert [row.patient for row in read_listing(scans / "study.csv").rows] == ["12", "12", "12", None]
    assert [row.patient for row in read_listing(scans / "list.json").rows] == ["12", "12", "12", "a.png"]
