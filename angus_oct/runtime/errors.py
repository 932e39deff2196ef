"""Brings back the cause that MONAI wraps when a transform or a component fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from angus_oct.errors import InputError


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise a refusal as an `InputError` with its own message, in place of "applying transform <…>"."""
    try:
        yield
    except RuntimeError as wrapped:
        cause: BaseException | None = wrapped
        while isinstance(cause, RuntimeError):
            cause = cause.__cause__
        if isinstance(cause, ValueError | OSError):
            raise InputError(str(cause)) from wrapped
        raise
