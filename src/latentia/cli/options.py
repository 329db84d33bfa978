"""Options that several commands share, and the reading of their values."""

import csv
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from latentia.runtime.errors import InputError

TableFile = Annotated[Path, Argument(metavar="TABLE", help="A CSV, Excel, Parquet... file.")]
Columns = Annotated[
    list[str] | None, Option("--columns", metavar="A,B", help="Use only these columns.")
]
Exclude = Annotated[
    list[str] | None, Option("--exclude", metavar="A,B", help="Leave these columns out.")
]
Types = Annotated[
    list[str] | None,
    Option("--types", metavar="A=TYPE", help="Declare continuous, ordinal or categorical columns."),
]
Alpha = Annotated[float, Option(help="The level of each independence test.")]
Seed = Annotated[int, Option(help="The seed of everything random.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of sentences.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the graph to a .svg or .png file.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write a one-file HTML report.")]
Workers = Annotated[int | None, Option(help="Threads to use.  [default: one per core]")]


def names(values: list[str] | None) -> list[str] | None:
    """The names in a repeatable, comma-separated option. One with a comma goes in double quotes."""
    if values is None:
        return None
    rows = csv.reader(values, skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def assignments(option: str, values: list[str] | None) -> dict[str, str]:
    """The NAME=VALUE items of a repeatable, comma-separated option."""
    pairs = {}
    for item in names(values) or ():
        name, _, value = item.rpartition("=")
        if not name:
            raise InputError(f"{option} takes NAME=VALUE, but got {item!r}.")
        pairs[name.strip()] = value.strip()
    return pairs
