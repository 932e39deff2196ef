"""What the command line shows: our own messages between the progress bars, and none of the libraries' chatter."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


class _BetweenBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(record.getMessage(), sys.stderr)


@contextmanager
def console() -> Iterator[None]:
    ours, handler = logging.getLogger("angus_oct"), _BetweenBars()
    ours.addHandler(handler)
    ours.setLevel(logging.INFO)
    # MONAI and ignite log a traceback before they raise it again.
    logging.root.addHandler(silent := logging.NullHandler())
    try:
        yield
    finally:
        ours.removeHandler(handler)
        logging.root.removeHandler(silent)
