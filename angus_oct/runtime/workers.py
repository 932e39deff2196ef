"""One scan on each core. Reading, measuring and drawing use a single one, and so do small networks, nearly."""

import logging
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from logging.handlers import QueueHandler
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

BYTES_EACH = 2 * 2**30  # what the largest scans take
QUEUED_EACH = 64

logger = logging.getLogger(__name__)
_work: Callable[[int], Any]


def usual_workers(count: int) -> int:
    """For so many scans: one for each of torch's threads, unless most of those would then be idle."""
    threads = torch.get_num_threads()
    if not _can_fork() or 2 * count <= threads:
        return 1
    return max(1, min(threads, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // BYTES_EACH))


def in_workers(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """`map`, in forked processes that share the loaded models. If one dies, this process does all that is left."""
    done, workers = 0, min(workers, len(items))
    if workers > 1 and _can_fork():
        try:
            for result in _forked(lambda index: work(items[index]), len(items), workers):
                done += 1
                yield result
        except BrokenProcessPool:
            logger.warning("A worker was killed, perhaps for lack of memory. The other scans follow one at a time")
    yield from map(work, items[done:])


def _can_fork() -> bool:
    return sys.platform == "linux" and not multiprocessing.current_process().daemon


def _forked(work: Callable[[int], Result], count: int, workers: int) -> Iterator[Result]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _begin, (work,))
    try:
        futures = (pool.submit(_run, index) for index in range(count))
        queued = deque(islice(futures, QUEUED_EACH * workers))
        while queued:
            result, records = queued.popleft().result()
            for record in records:
                logging.getLogger(record.name).handle(record)
            yield result
            queued.extend(islice(futures, 1))
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[int], Any]) -> None:
    from threadpoolctl import threadpool_limits

    global _work
    _work = work
    torch.set_num_threads(1)
    threadpool_limits(1)  # OpenMP's threads do not survive a fork, and would be waited for
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> tuple[Any, list[logging.LogRecord]]:
    """The parent shows our messages, so that they pass its handlers and its progress bar."""
    ours, records = logging.getLogger("angus_oct"), SimpleQueue[logging.LogRecord]()
    ours.handlers, ours.propagate = [QueueHandler(records)], False
    return _work(index), [records.get() for _ in range(records.qsize())]
