"""How every command hands over its result."""

import json
from pathlib import Path

from latentia.runtime.results import Result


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
