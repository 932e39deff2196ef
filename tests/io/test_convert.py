import numpy as np
import pytest

from angus_oct.cli import main
from angus_oct.io import ScanInfo, read_scan
from tests.io.samples import SPACING, bscans, linear, pixels_of, raster, save_fda, save_vol, save_volume


def convert(*arguments):
    return main(["convert", *map(str, arguments)])


@pytest.mark.parametrize("to", ["nii.gz", "dcm", "mhd", ".NRRD", "tif", "png"])
def test_a_converted_scan_is_the_same_scan_and_a_rerun_changes_nothing(tmp_path, to):
    source = save_fda(tmp_path / "visit.1.fda", bscans())
    assert [convert(source, "-o", tmp_path / "out", "--to", to) for _ in range(2)] == [0, 0]
    scan = read_scan(tmp_path / "out" / ("visit.1" if to == "png" else f"visit.1.{to.lower().lstrip('.')}"))
    info, original = ScanInfo.of(scan), ScanInfo.of(read_scan(source))
    assert np.array_equal(pixels_of(scan), bscans())
    assert info.spacing_mm == pytest.approx(SPACING)
    assert (info.laterality, info.bscan_direction, info.patient_key) == ("L", "I", original.patient_key)


def test_given_values_are_written_and_a_failure_stops_no_other_scan(tmp_path, capsys):
    save_vol(tmp_path / "good.vol", linear(bscans()), raster())
    (tmp_path / "bad.sdb").write_bytes(b"CMDb")
    assert convert(tmp_path, "-o", tmp_path / "out", "--laterality", "R", "--directions", "L", "I", "--override") == 1
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["good.nii.gz"]
    info = ScanInfo.of(read_scan(tmp_path / "out/good.nii.gz"))
    assert (info.laterality, info.bscan_direction) == ("R", "I")
    said = capsys.readouterr()
    assert "1 of 2" in said.out and "bad.sdb" in said.err and "overridden" in said.err


def test_no_file_is_ever_replaced(tmp_path, capsys):
    source = save_volume(tmp_path / "s.nii", bscans())
    content = source.read_bytes()
    assert convert(source, "-o", tmp_path, "--to", "nii", "--laterality", "R", "--override") == 1
    assert (source.read_bytes(), list(tmp_path.iterdir())) == (content, [source])
    assert "exists and differs" in capsys.readouterr().err
    assert convert(source, "-o", tmp_path, "--to", "e2e") == 1
    assert "--to is one of" in capsys.readouterr().err
