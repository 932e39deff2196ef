"""The error that users see without a traceback."""


class InputError(ValueError):
    """A scan, dataset, model or setting that cannot be used. The message names the cause and, if any, the fix."""
