"""Reading users' text files, and writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from latentia.runtime.errors import InputError, LimitError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: PathLike) -> str:
    """The text of a file, in whatever encoding it was saved, with "\\n" ending its lines."""
    from charset_normalizer import from_bytes

    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise LimitError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB.")
        decoded = from_bytes(Path(path).read_bytes()).best()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if decoded is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` on success."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        scratch.touch()
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
