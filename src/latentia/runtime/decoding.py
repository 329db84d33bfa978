"""Users' files as text."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.files import PathLike

MAX_TEXT_BYTES = 256 * 2**20
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# What spreadsheets save as plain "CSV". Each further candidate costs accuracy on short files:
# with GB18030 among them, the German "Größe" passes for Chinese.
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "shift_jis"]

Source = TypeVar("Source")


@dataclass(frozen=True)
class EncodedPath:
    """The path of a file whose encoding the user has stated."""

    path: str
    encoding: str

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path


@dataclass(frozen=True)
class Decoded:
    """`notes` name a legacy encoding that was guessed."""

    text: str
    notes: tuple[str, ...] = ()


def with_encoding(source: Source, encoding: str | None) -> Source | EncodedPath:
    """A function's file argument together with its `encoding` option."""
    if encoding is None:
        return source
    path: object = source
    if not isinstance(path, str | os.PathLike):
        raise InputError("`encoding` applies to a file, but these data are in memory. Drop it.")
    try:
        "".encode(encoding)
    except (LookupError, TypeError):
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    return EncodedPath(os.fspath(path), encoding)


def read_text(path: PathLike) -> str:
    """The text of a file, with "\\n" ending its lines."""
    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise LimitError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB.")
        return decode(Path(path).read_bytes(), path).text
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decode(content: bytes, path: PathLike) -> Decoded:
    """The text in these bytes of the file at `path`. benchmarks/decoding.py chose the library."""
    from chardet import detect

    stated = path.encoding if isinstance(path, EncodedPath) else None
    choices = [*_UNICODE, *_LEGACY]
    found = (
        stated or detect(content, max_bytes=len(content) + 1, include_encodings=choices)["encoding"]
    )
    if found is None:
        raise InputError(f"{path} is not text. If it is, name its `encoding` (--encoding).")
    try:
        text = content.decode(found).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path} is not text in {found}. Name its `encoding` (--encoding), or save it as UTF-8."
        ) from None
    name = codecs.lookup(found).name
    guessed = (
        f"The file is not Unicode, and was read as {name}. If letters look wrong, name its "
        "`encoding` (--encoding)."
    )
    notes = () if stated or name in _UNICODE else (guessed,)
    return Decoded(text.replace("\r\n", "\n").replace("\r", "\n"), notes)
