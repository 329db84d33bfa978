"""The `latentia` command."""

import io
import sys

import typer

from latentia.cli import (
    bounds,
    check,
    convert,
    demo,
    discover,
    effect,
    fit,
    latents,
    query,
    simulate,
)
from latentia.cli.output import guarding_files
from latentia.runtime.errors import InputError

app = typer.Typer(
    help="From a table to a causal graph and an effect, allowing for unmeasured causes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    discover.discover,
    effect.effect,
    check.check,
    latents.latents,
    fit.fit,
    query.query,
    bounds.bounds,
    simulate.simulate,
    convert.convert,
):
    app.command()(guarding_files(command))


def main() -> None:
    # Names in any script must survive a pipe, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="latentia")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
