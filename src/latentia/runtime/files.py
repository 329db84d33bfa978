"""Writing files whole or not at all, and never over the user's data."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from latentia.runtime.errors import InputError

PathLike = str | os.PathLike[str]

_DATA_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq"),
    *(".feather", ".arrow", ".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt", ".npy"),
}
# The files that this process has read as data, since a table may have any suffix.
_read_as_data: set[tuple[int, ...]] = set()


def _identity(path: PathLike) -> tuple[int, ...]:
    status = Path(path).stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def remember_data_file(path: PathLike) -> None:
    """From now on, no result may take the place of this file, under any of its names."""
    _read_as_data.add(_identity(path))


def has_content(path: PathLike) -> bool:
    return os.path.isfile(path) and Path(path).stat().st_size > 0  # noqa: PTH113


def check_writable(path: PathLike, *, data: bool = False) -> None:
    """Refuse a path that cannot be written, or that holds data unless `data` are to go there."""
    target = Path(os.path.realpath(path))
    if os.path.isdir(path):  # noqa: PTH112
        cause = "it is a folder"
    elif os.path.exists(path) and not os.access(path, os.W_OK):  # noqa: PTH110
        cause = "it is read-only"
    elif not _is_stream(path) and not os.access(target.parent, os.W_OK):
        cause = "its folder is missing or read-only"
    elif not data and _holds_data(target):
        cause = "it holds data, which would be lost"
    else:
        return
    raise InputError(f"Cannot write {path}: {cause}. Choose another path.")


def _holds_data(path: Path) -> bool:
    return has_content(path) and (path.suffix.lower() in _DATA_SUFFIXES or was_read(path))


def was_read(path: PathLike) -> bool:
    """Whether this process has read the file as data."""
    return _identity(path) in _read_as_data


def _is_stream(path: PathLike) -> bool:
    """Whether the path is a pipe or a device, which must be written into and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113


def keep_finished_work(result: object, path: PathLike) -> None:
    """Refuse to put what Ctrl-C left of a search in the place of an earlier file."""
    if getattr(result, "stopped", None) == "interrupt" and has_content(path):
        raise InputError(
            f"This search was interrupted, so it does not replace {path}. Choose another path."
        )


@contextmanager
def replacing(path: PathLike, *, data: bool = False) -> Iterator[Path]:
    """A scratch path with the same suffix, whose content goes to `path` on success."""
    check_writable(path, data=data)
    try:
        with (_into_stream if _is_stream(path) else _in_place_of)(Path(path)) as scratch:
            yield scratch
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot write {path}: {cause}. Choose another path.") from error


@contextmanager
def _in_place_of(path: Path) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        scratch.touch()
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        scratch.replace(target)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def _into_stream(path: Path) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        scratch = Path(folder, f"scratch{path.suffix}")
        yield scratch
        with scratch.open("rb") as content, path.open("wb") as stream:
            shutil.copyfileobj(content, stream)


def write_text(path: PathLike, text: str, *, data: bool = False) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path, data=data) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="" if data else None)
