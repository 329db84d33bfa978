"""Reading a causal model from any of the files that hold one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from latentia.models.io import native
from latentia.models.io.bif import parse_bif
from latentia.models.kernels.base import Kernel
from latentia.models.model import Model
from latentia.runtime.decoding import read_text, with_encoding
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike

_BIF_BLOCK = re.compile(r"^[ \t]*(network|variable)\b[^=\n]*\n?[ \t]*\{", re.MULTILINE)


def read_model(
    path: PathLike, *, kinds: Iterable[type[Kernel]] = (), encoding: str | None = None
) -> Any:
    """The `Model` in a file from `model.save`, a BIF file or a file of equations; or an understudy.

    `kinds` are classes of your own kernels that the file may hold. Nothing in a file is ever run.
    """
    text, suffix = read_text(with_encoding(path, encoding)), Path(path).suffix.lower()
    if suffix == ".json" or text.lstrip().startswith("{"):
        return _from_json(native.parse_document(text, path), path, kinds)
    try:
        return parse_bif(text) if suffix == ".bif" or _BIF_BLOCK.search(text) else Model.parse(text)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def _from_json(document: dict[str, Any], path: PathLike, kinds: Iterable[type[Kernel]]) -> Any:
    if str(document.get("format")) == "latentia-understudy":
        from latentia.neural.understudy.result import Understudy

        return Understudy.from_dict(document, path)
    from latentia.neural.kernels.registry import KERNELS

    return native.from_document(document, path, (*KERNELS, *kinds))
