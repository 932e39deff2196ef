import re
from pathlib import Path

import angus_oct
from tests.scans import write_small_scan

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")


def test_the_pages_names_are_exported_and_documented():
    names = set(re.findall(r"(?:^\||,) `(\w+)(?:\.of)?\(", PAGE, re.MULTILINE)) - {"model"}
    assert len(names) >= 15 and all(getattr(angus_oct, name).__doc__ for name in names)


def test_the_pages_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_small_scan(tmp_path / "export" / "scan.dcm")
    example = {}
    for code in re.findall("```python(.*?)```", PAGE, re.DOTALL):
        exec(code.replace("scan.vol", "scan.dcm"), example)
    assert example["failures"] == {}
    assert (tmp_path / "eye" / "report.html").exists() and (tmp_path / "results" / "scan" / "report.html").exists()
