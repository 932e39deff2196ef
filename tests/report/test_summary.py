import csv

import pytest

from angus_oct.results.summary import summary_row, write_csv
from tests.quantify.phantom import Phantom


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_row_holds_the_figures_and_every_scan_has_the_same_columns():
    phantom = Phantom(name="visit")
    phantom.add("irf", at=(1, 0))
    measurements = phantom.measure(grid_centre="scan")
    row = summary_row(measurements)
    assert (row["name"], row["laterality"], row["grid_centre"]) == ("visit", "R", "scan")
    assert row["irf_volume_nl"] == row["irf_N1_nl"] == row["irf_3mm_nl"] == measurements["classes"]["irf"]["volume_nl"]
    assert row["thickness_C0_um"] == measurements["retina_thickness_um"]["C0"]
    assert list(summary_row(Phantom(shape=(32, 128, 1), spacing_mm=(None,) * 3).measure())) == list(row)


def test_rows_with_different_columns_share_a_table(tmp_path):
    write_csv(tmp_path / "a.csv", [{"name": 'Ż, "b"\nc', "error": "broken"}, {"name": "d", "nl": -1.5, "um": None}])
    assert read(tmp_path / "a.csv") == [
        {"name": 'Ż, "b"\nc', "error": "broken", "nl": "", "um": ""},
        {"name": "d", "error": "", "nl": "-1.5", "um": ""},
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " \t=1+1"])
def test_text_never_becomes_a_formula(tmp_path, text):
    write_csv(tmp_path / "a.csv", [{text: text}])
    assert read(tmp_path / "a.csv") == [{f"'{text}": f"'{text}"}]


def test_a_file_name_that_is_not_utf8_is_still_written(tmp_path):
    write_csv(tmp_path / "a.csv", [{"name": b"M\xfcller".decode(errors="surrogateescape")}])
    assert read(tmp_path / "a.csv")[0]["name"].endswith("ller")


def test_a_full_disk_leaves_the_old_table(tmp_path, monkeypatch):
    def write_half(path, content):
        path.write_text("name")
        raise OSError("No space left on device")

    write_csv(tmp_path / "a.csv", [{"name": "old"}])
    monkeypatch.setattr("pathlib.Path.write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        write_csv(tmp_path / "a.csv", [{"name": "new"}])
    assert [read(path) for path in tmp_path.iterdir()] == [[{"name": "old"}]]
