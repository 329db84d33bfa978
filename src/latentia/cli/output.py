"""How every command hands over its result."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from itertools import count
from pathlib import Path
from typing import Any

from latentia.runtime.errors import InputError
from latentia.runtime.files import check_writable, has_content
from latentia.runtime.results import Result

# An export guards its own place, since it may replace an earlier one.
_DATA = {"output", "target", "scores", "by_row", "export"}
_WRITTEN = {*_DATA, "save", "save_graph", "save_model", "plot", "report"}


def guarding_files(command: Callable[..., None]) -> Callable[..., None]:
    """The command, refusing before its work to write over a file that it reads or also writes."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        written = {name: arguments[name] for name in _WRITTEN if arguments.get(name)}
        for name, path in written.items():
            others = (p for n, value in arguments.items() if n != name for p in _paths(value))
            if any(_overlaps(path, other) for other in others):
                raise InputError(f"{path} is named twice, and would be lost. Use a new name.")
            check_writable(path, data=name in _DATA)
        command(**arguments)

    return guarded


def _paths(value: object) -> Iterator[Path]:
    """The files that an argument may name, also as in NODE=FILE."""
    from latentia.cli.options import names

    if isinstance(value, Path):
        yield value
    for item in (names([*map(str, value)]) or ()) if isinstance(value, list) else [value]:
        for text in (item, *item.split("=")[1:]) if isinstance(item, str) else ():
            if has_content(text.strip()):
                yield Path(text.strip())


def _overlaps(written: Path, other: Path) -> bool:
    if written.exists() and other.exists():
        inside = other.is_dir() and written.resolve().is_relative_to(other.resolve())
        return inside or (written.samefile(other) and written.is_file())
    return written.resolve() == other.resolve()


def show(
    result: Result,
    as_json: bool,
    plot: Path | None = None,
    report: Path | None = None,
    files: Mapping[Path | None, Callable[[Path], object]] | None = None,
    export: Path | None = None,
    shown: str | None = None,
    more: Mapping[str, Result] | None = None,
) -> None:
    """Print the result and write the files that were asked for. One that fails stops no other.

    `more` results follow it, in JSON under their names.
    """
    import latentia

    writers = {
        **(files or {}),
        plot: lambda path: latentia.plot(result, path, show=shown),
        export: lambda path: latentia.export(result, path, show=shown),
        report: lambda path: latentia.report(result, path),
    }
    failures = []
    for path, write in writers.items():
        try:
            if path:
                write(_beside(path) if getattr(result, "stopped", None) == "interrupt" else path)
        except InputError as error:
            failures.append(str(error))
    if as_json and failures:
        raise UnwrittenFiles(" ".join(failures), result)
    if as_json:
        print(
            as_text(result.to_dict() | {k: v.to_dict() for k, v in (more or {}).items()}),
            flush=True,
        )
    else:
        print(result, *(more or {}).values(), sep="\n\n", flush=True)
    if failures:
        raise InputError(" ".join(failures))


class UnwrittenFiles(InputError):
    """Carries the result, so that it is printed within the error's JSON."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def as_text(document: Mapping[str, Any]) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False)


def _beside(path: Path) -> Path:
    """Where what Ctrl-C left of a search can go without replacing an earlier file."""
    if not has_content(path):
        return path
    marks = (f"interrupted-{number}" if number > 1 else "interrupted" for number in count(1))
    free = next(p for m in marks if not (p := path.with_stem(f"{path.stem}.{m}")).exists())
    print(f"{path} is kept. The interrupted search goes to {free}.", file=sys.stderr)
    return free
