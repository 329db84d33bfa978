"""Reading users' text files, and writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from latentia.runtime.errors import InputError, LimitError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 256 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]


def read_text(path: PathLike) -> str:
    """The text of a file, in whatever encoding it was saved, with "\\n" ending its lines."""
    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise LimitError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB.")
        return decode(Path(path).read_bytes(), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decode(content: bytes, path: PathLike) -> str:
    """The text in these bytes of the file at `path`."""
    from charset_normalizer import from_bytes

    # The library ranks by likeness to prose, and so reads short tables of valid UTF-8 as Shift
    # JIS. Take all readings instead: Unicode wins, then Western unless it is clearly garbled.
    decoded = min(
        from_bytes(content, cp_isolation=_ENCODINGS, threshold=100.0),
        key=lambda m: (
            not m.encoding.startswith("utf"),
            m.chaos - 0.1 * ("cp1252" in m.could_be_from_charset),
        ),
        default=None,
    )
    if decoded is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8 text.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def check_writable(path: PathLike) -> None:
    """Refuse a path that cannot be written, before the work whose result it is to hold."""
    target = Path(path)
    if target.is_dir() or not os.access(target.resolve().parent, os.W_OK):
        cause = "it is a folder" if target.is_dir() else "its folder is missing or read-only"
        raise InputError(f"Cannot write {path}: {cause}. Choose another path.")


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
