"""Reading a causal model from any of the files that hold one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.models.io import native
from latentia.models.io.bif import parse_bif
from latentia.models.kernels.base import Kernel
from latentia.models.model import Model
from latentia.runtime.decoding import read_text, with_encoding
from latentia.runtime.documents import read_document
from latentia.runtime.errors import InputError
from latentia.runtime.files import PathLike

if TYPE_CHECKING:
    from latentia.neural.understudy.result import Understudy

_BIF_BLOCK = re.compile(r"^[ \t]*(network|variable)\b[^=\n]*\n?[ \t]*\{", re.MULTILINE)


def read_model(
    path: PathLike, *, kinds: Iterable[type[Kernel]] = (), encoding: str | None = None
) -> "Model | Understudy":
    """Read a causal model. Nothing in a file is ever run.

    Args:
        path: A file from `save`, a BIF file, or a file of equations.
        kinds: Classes of your own kernels that the file may hold.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        A `Model`, or an `Understudy` if the file holds one.

    Examples:
        >>> _ = Path("m.txt").write_text("X = normal(); Y = 2 * X + normal()")
        >>> lt.read_model("m.txt").query("Y", do={"X": 1}).mean
        2.0
    """
    text, suffix = read_text(with_encoding(path, encoding)), Path(path).suffix.lower()
    if suffix == ".json" or text.lstrip().startswith("{"):
        return _from_json(read_document(text, path), path, kinds)
    try:
        return (
            Model(parse_bif(text))
            if suffix == ".bif" or _BIF_BLOCK.search(text)
            else Model.parse(text)
        )
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def _from_json(document: dict[str, Any], path: PathLike, kinds: Iterable[type[Kernel]]) -> Any:
    if str(document.get("format")) == "latentia-understudy":
        from latentia.neural.understudy.result import Understudy

        return Understudy.from_dict(document, path)
    from latentia.neural.kernels.registry import KERNELS

    return native.from_document(Model, document, path, (*KERNELS, *kinds))


def read_causal_model(path: PathLike) -> Model:
    """As `read_model`, for work that an understudy cannot do."""
    if not isinstance(model := read_model(path), Model):
        raise InputError(f"{path} holds an understudy, which only conditions. Fit a causal model.")
    return model
