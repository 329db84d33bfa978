"""How every command hands over its result."""

import json
from collections.abc import Callable
from functools import wraps
from itertools import permutations
from pathlib import Path
from typing import Any

from latentia.runtime.errors import InputError
from latentia.runtime.results import Result

_WRITTEN = {"output", "target", "save", "save_graph", "save_model", "scores", "plot", "report"}


def guarding_files(command: Callable[..., None]) -> Callable[..., None]:
    """The command, refusing to write over a file that it reads or has just written."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        paths = {name: value for name, value in arguments.items() if isinstance(value, Path)}
        for (name, path), (_, other) in permutations(paths.items(), 2):
            both_exist = path.exists() and other.exists()
            same = path.samefile(other) if both_exist else path.resolve() == other.resolve()
            if same and name in _WRITTEN:
                raise InputError(f"{path} is named twice, and would be lost. Use a new name.")
        command(**arguments)

    return guarded


def show(
    result: Result, as_json: bool, plot: Path | None = None, report: Path | None = None
) -> None:
    """Print the result, then write the files that were asked for."""
    import latentia

    print(json.dumps(result.to_dict(), indent=2, ensure_ascii=False) if as_json else result)
    if plot:
        latentia.plot(result, plot)
    if report:
        latentia.report(result, report)
