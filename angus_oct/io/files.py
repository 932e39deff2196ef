"""Writing a file so that nobody ever sees a part of it."""

from pathlib import Path


def write_whole(path: Path, content: str | bytes, *, mode: int = 0o666) -> None:
    """Replace the file in one step. A full disk or a kill leaves what was there before."""
    partial = path.with_name(f".{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.touch(mode)
        # A file name that is not UTF-8 reaches Python with surrogates, which have no encoding.
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
