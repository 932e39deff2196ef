"""The time of a rerun over finished scans, which should be in proportion to their number: `python -m benchmarks.rerun`.

One small scan is segmented. The study is then made of copies of it and of its result, each with a row in the list.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from angus_oct import SegmentJob, find_scans, run_cohort, simulate_volume, write_scan
from angus_oct.results.record import make_record, read_record, write_record


def finished_study(folder: Path, scans: int, job: SegmentJob) -> Path:
    write_scan(folder / "one.nii.gz", simulate_volume(seed=1, shape=(160, 320, 2), spacing=(0.0117, 0.0039, 0.12)).scan)
    run_cohort(find_scans(folder / "one.nii.gz"), folder / "first", job)
    rows, content = ["image,patient,visit"], (folder / "one.nii.gz").read_bytes()
    (folder / "scans").mkdir()
    for number in range(scans):
        stamped = content[:4] + number.to_bytes(4) + content[8:]  # gzip's time stamp
        (folder / f"scans/{number}.nii.gz").write_bytes(stamped)
        rows.append(f"scans/{number}.nii.gz,P{number // 10},V{number % 10}")
    (folder / "study.csv").write_text("\n".join(rows))
    written = read_record(folder / "first/one") or {}
    for source in find_scans(folder / "study.csv"):
        result = folder / "out" / source.name
        shutil.copytree(folder / "first/one", result, copy_function=lambda file, link: Path(link).hardlink_to(file))
        write_record(result, written | (record := make_record(source, job.recipe)) | {"identifier": record["input"]})
    return folder / "study.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 10_000], metavar="SCANS")
    job = SegmentJob(device="cpu")
    print("| Scans | CPU time | For each |\n|---|---|---|")
    for scans in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            study = finished_study(Path(folder), scans, job)
            start = time.process_time()
            failures = run_cohort(find_scans(study), Path(folder, "out"), job)
            seconds = time.process_time() - start
            if failures or any(file.stat().st_nlink == 1 for file in Path(folder).glob("out/*/labels.nii.gz")):
                raise SystemExit("The rerun did not keep every result")
        print(f"| {scans:,} | {seconds:.1f} s | {1000 * seconds / scans:.1f} ms |", flush=True)


if __name__ == "__main__":
    main()
