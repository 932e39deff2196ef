import csv
import errno
import json
import os
import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

import angus_oct
from angus_oct.cli import main
from angus_oct.pipeline import jobs
from tests.scans import TORCHRUN, pixels, python, write_small_scan


@pytest.fixture(scope="module")
def two_scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    return [write_small_scan(folder / f"{name}.nii.gz", seed) for seed, name in enumerate(("first", "second"))]


@pytest.fixture
def cohort(two_scans, tmp_path):
    return shutil.copytree(two_scans[0].parent, tmp_path / "cohort")


@pytest.fixture
def other_model(tmp_path):
    bundle = shutil.copytree(angus_oct.shipped_bundle("angus"), tmp_path / "other")
    config = bundle / "configs" / "inference.json"
    config.write_text(config.read_text().replace('"irf"', '"cyst"'))
    return bundle


def segment(inputs, out, *options):
    return main(["segment", str(inputs), "-o", str(out), *map(str, options)])


def summary(out):
    with (out / "summary.csv").open(newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def written(out):
    return {path.parent.name: path.stat().st_mtime_ns for path in out.glob("*/labels.nii.gz")}


def test_a_broken_file_is_named_and_the_rest_finished(cohort, tmp_path, capsys):
    (cohort / "broken.nii.gz").write_bytes((cohort / "first.nii.gz").read_bytes()[:5000])
    assert segment(cohort, tmp_path / "out") == 1
    rows, messages = summary(tmp_path / "out"), capsys.readouterr().err
    assert {name: row["status"] for name, row in rows.items()} == {"broken": "failed", "first": "ok", "second": "ok"}
    assert rows["broken"]["error"][:30] in messages and "Traceback" not in messages
    assert not (tmp_path / "out" / "broken").exists()
    assert all(f'"folder":"{name}"' in (tmp_path / "out/index.html").read_text("utf-8") for name in rows)
    assert 'href="../index.html#after=first"' in (tmp_path / "out/first/report.html").read_text("utf-8")


def test_a_blank_scan_is_an_error_not_a_dry_eye(cohort, tmp_path):
    scan = angus_oct.read_scan(cohort / "first.nii.gz")
    angus_oct.write_scan(cohort / "blank.nii.gz", scan * 0)
    assert segment(cohort / "blank.nii.gz", tmp_path / "out") == 1
    assert "blank" in summary(tmp_path / "out")["blank"]["error"]


def test_a_rerun_redoes_only_the_changed_scan_and_keeps_the_users_files(cohort):
    out = cohort / "results"
    assert segment(cohort, out) == 0
    before = written(out)
    (out / "second" / "notes.txt").write_text("mine")
    write_small_scan(cohort / "second.nii.gz", seed=7)
    assert segment(cohort, out) == 0
    after = written(out)
    assert after.keys() == {"first", "second"}
    assert after["first"] == before["first"] and after["second"] != before["second"]
    assert (out / "_outdated/second/notes.txt").read_text() == "mine"  # nothing says that it is the same patient


def test_a_full_disk_leaves_no_result_and_a_rerun_continues(cohort, tmp_path, monkeypatch):
    def full_disk(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "write_report", full_disk)
        assert segment(cohort, tmp_path / "out") == 1
    assert not [path for path in (tmp_path / "out").iterdir() if path.is_dir()]
    assert segment(cohort, tmp_path / "out") == 0
    assert written(tmp_path / "out").keys() == {"first", "second"}


def test_another_model_replaces_all_results_or_none(cohort, other_model, tmp_path, capsys):
    out = tmp_path / "out"
    segment(cohort, out)
    assert segment(cohort / "first.nii.gz", out, "--model", other_model) == 1
    assert "another model" in capsys.readouterr().err
    assert segment(cohort, out, "--model", other_model) == 0
    assert "cyst" in json.loads((out / "second" / "measurements.json").read_text())["classes"]


def test_another_scan_of_the_same_name_does_not_replace_a_result(cohort, tmp_path):
    segment(cohort / "first.nii.gz", tmp_path / "out")
    before = written(tmp_path / "out")
    assert segment(write_small_scan(tmp_path / "elsewhere" / "first.nii.gz", seed=9), tmp_path / "out") == 1
    assert written(tmp_path / "out") == before


def test_a_folder_that_is_no_result_is_never_written_to(cohort, tmp_path):
    scan = write_small_scan(tmp_path / "eye" / "eye.nii.gz")
    assert segment(scan, tmp_path) == 1
    assert list(scan.parent.iterdir()) == [scan]


def test_two_runs_cannot_share_a_folder(cohort, tmp_path, capsys):
    with FileLock(tmp_path / "out" / ".lock"):
        assert segment(cohort, tmp_path / "out") == 1
    assert "another run" in capsys.readouterr().err


def test_two_processes_do_each_scan_once_with_the_same_results(cohort, tmp_path):
    (cohort / "third.nii.gz").write_text("not a scan")
    script = tmp_path / "count.py"
    script.write_text(
        "import os, angus_oct as a\n"
        "class Counted(a.SegmentJob):\n"
        "    def __call__(self, source, folder):\n"
        "        print(f'did {source.name} on {os.environ[\"RANK\"]}.', flush=True)\n"
        "        super().__call__(source, folder)\n"
        "a.run_cohort(a.find_scans('cohort'), 'two', Counted(device='cpu'))\n"
    )
    log = python(*TORCHRUN, script, cwd=tmp_path)
    assert log.count("did ") == 3 and "second on 1" in log
    segment(cohort, tmp_path / "one", "--device", "cpu")
    assert (pixels(tmp_path / "two/second/labels.nii.gz") == pixels(tmp_path / "one/second/labels.nii.gz")).all()
    for out in ("one", "two"):
        assert summary(tmp_path / out)["third"]["status"] == "failed"
    assert summary(tmp_path / "two")["first"] == summary(tmp_path / "one")["first"]


def test_a_failed_scan_under_torchrun_still_gives_the_summary(cohort, tmp_path):
    (cohort / "third.nii.gz").write_text("not a scan")
    script = tmp_path / "slow_summary.py"
    script.write_text(
        "import sys, time\n"
        "from angus_oct.cli import main\n"
        "from angus_oct.pipeline import cohort\n"
        "write = cohort.write_tables\n"
        "cohort.write_tables = lambda *arguments: time.sleep(4) or write(*arguments)\n"
        "sys.exit(main(['segment', 'cohort', '-o', 'out', '--device', 'cpu']))\n"
    )
    assert subprocess.run([sys.executable, *TORCHRUN, script], cwd=tmp_path, capture_output=True).returncode
    assert [row["status"] for row in summary(tmp_path / "out").values()] == ["ok", "ok", "failed"]


def test_a_correction_that_keeps_the_files_size_survives_a_new_result(cohort, tmp_path):
    segment(cohort / "first.nii.gz", tmp_path)
    path = tmp_path / "first" / "measurements.json"
    corrected, later = path.read_text().replace('"irf"', '"IRF"'), path.stat().st_mtime + 60
    path.write_text(corrected)
    os.utime(path, (later, later))
    assert segment(cohort / "first.nii.gz", tmp_path, "--grid-centre", "scan") == 0
    assert {file.name: file.read_text() for file in path.parent.glob("edited-*")} == {f"edited-{path.name}": corrected}


def test_dicom_results_are_added_where_they_can_be_and_then_stay(cohort, tmp_path, capsys):
    write_small_scan(cohort / "third.dcm")
    for options in (["--dicom"], []):
        assert segment(cohort, tmp_path / "out", *options) == 0
        assert [path.parent.name for path in tmp_path.glob("out/*/seg.dcm")] == ["third"]
    assert "first: there are no DICOM results" in capsys.readouterr().err


def test_a_users_own_table_is_not_overwritten(cohort, capsys):
    (cohort / "summary.csv").write_text("eye,notes\nfirst,mine\n")
    assert segment(cohort / "first.nii.gz", cohort) == 1
    assert "mine" in (cohort / "summary.csv").read_text() and "overwritten" in capsys.readouterr().err


def test_an_unusable_device_is_named(cohort, tmp_path, capsys):
    assert segment(cohort, tmp_path / "out", "--device", "gpu") == 1
    assert "device 'gpu'" in capsys.readouterr().err


def test_a_dicom_file_without_its_preamble_gets_dicom_results(tmp_path):
    scan = write_small_scan(tmp_path / "bare.dcm")
    scan.write_bytes(scan.read_bytes()[132:])
    assert segment(scan, tmp_path / "out", "--dicom") == 0
    assert (tmp_path / "out" / "bare" / "seg.dcm").exists()


def test_a_scan_that_is_too_large_to_hold_gives_the_same_result(tmp_path, monkeypatch):
    sources, job = angus_oct.find_scans(write_small_scan(tmp_path / "eye.nii.gz")), angus_oct.SegmentJob()
    angus_oct.run_cohort(sources, tmp_path / "held", job)
    monkeypatch.setattr(jobs, "READ_TWICE_FROM", 0)
    angus_oct.run_cohort(sources, tmp_path / "twice", job)
    assert len({(tmp_path / name / "eye" / "result.json").read_bytes() for name in ("held", "twice")}) == 1
