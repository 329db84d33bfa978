"""`latentia demo`."""

import sys
from itertools import count
from pathlib import Path

from latentia.cli import options as o
from latentia.cli.output import show
from latentia.runtime.errors import InputError

PICTURE = "latentia-demo"


def demo(as_json: o.Json = False, plot: o.Plot = None, report: o.Report = None) -> None:
    """See the main job on a simulated study with hidden causes."""
    import latentia as lt
    from latentia.demo import demonstrate

    shown = demonstrate()
    show(shown, as_json)
    if report:
        lt.report(shown.answer, report)
    try:
        picture = lt.plot(shown.answer)
        target = plot or _free_path(picture.svg)
        picture.save(target)
        closing = f"The graph is drawn in {target}."
    except InputError as error:
        if plot:
            raise
        closing = f"The graph was not drawn. {error}"
    print(
        f"\n{closing}\nNow try your own table:\n"
        "  latentia effect TABLE.csv --treatment X --outcome Y --before A,B,C",
        file=sys.stderr if as_json else sys.stdout,
    )


def _free_path(svg: str) -> Path:
    """The first name that is unused, or that holds this very picture from an earlier run."""
    paths = (Path(f"{PICTURE}{f'-{number}' if number > 1 else ''}.svg") for number in count(1))
    content = svg.encode()
    return next(
        path
        for path in paths
        if not (path.exists() or path.is_symlink())
        or (path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content)
    )
