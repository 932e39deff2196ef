import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from angus_oct.cli import main
from angus_oct.runtime.workers import in_workers, usual_workers
from tests.scans import write_small_scan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

STUCK = """
import os, time
from angus_oct.runtime.workers import in_workers

list(in_workers(lambda _: (os.write(1, b"%d\\n" % os.getpid()), time.sleep(100)), range(2), 2))
"""


def test_results_and_messages_come_in_order_from_other_processes(caplog):
    def work(number):
        time.sleep(0.01 * (number == 0))
        logging.getLogger("angus_oct.test").warning("scan %d", number)
        return number, os.getpid()

    numbers, processes = zip(*in_workers(work, range(300), 2), strict=True)
    assert numbers == tuple(range(300)) and os.getpid() not in processes
    assert caplog.messages == [f"scan {number}" for number in range(300)]


def test_the_work_of_a_killed_worker_is_done_all_the_same(caplog):
    parent = os.getpid()

    def work(number):
        if number == 3 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    assert list(in_workers(work, range(9), 2)) == list(range(9))
    assert "A worker was killed" in caplog.text


def test_workers_end_with_a_killed_run():
    with subprocess.Popen([sys.executable, "-c", STUCK], stdout=subprocess.PIPE) as run:
        workers = [int(run.stdout.readline()) for _ in range(2)]
        run.kill()
        assert run.communicate(timeout=50)[0] == b"" and len(set(workers)) == 2  # the pipe closes with the last one


def test_a_few_scans_share_many_cores(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 6 * 2**18, "SC_PAGE_SIZE": 2**12}.get)
    assert [usual_workers(count) for count in (1, 2, 3, 100)] == [1, 1, 3, 3], "6 GB hold three"


@pytest.mark.parametrize("command", ["segment", "anomaly"])
def test_workers_write_the_same_files(command, tmp_path, capsys):
    for seed in range(2):
        write_small_scan(tmp_path / "scans" / f"eye{seed}.nii.gz", seed=seed)
    (tmp_path / "scans" / "broken.nii.gz").write_text("no scan")
    files = []
    for jobs in "12":
        assert main([command, str(tmp_path / "scans"), "-o", str(tmp_path / jobs), "--jobs", jobs]) == 1
        assert capsys.readouterr().err.count("broken: ") == 1
        files.append({path.relative_to(tmp_path / jobs): path.read_bytes() for path in (tmp_path / jobs).rglob("*.*")})
    assert files[0] == files[1] and Path("eye1", "report.html") in files[0]
