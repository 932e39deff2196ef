import csv

import pytest

from angus_oct.io.tables import write_csv


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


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
