"""The `latentia` command."""

import io
import os
import sys
from typing import Annotated

import typer

import latentia
from latentia.cli import (
    bounds,
    check,
    convert,
    demo,
    discover,
    effect,
    explain,
    fit,
    latents,
    query,
    simulate,
)
from latentia.cli.output import UnwrittenFiles, as_text, guarding_files
from latentia.runtime.errors import InputError, LimitError

BAD_INPUT = 2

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
    explain.explain,
    explain.explain_change,
    explain.strengths,
    explain.check_kernels,
    bounds.bounds,
    simulate.simulate,
    convert.convert,
):
    app.command()(guarding_files(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"latentia {latentia.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Names in any script must survive a pipe, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        status = _run()
        sys.stdout.flush()
    except OSError as error:
        # Python would try once more to write what is left, and print that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"Error: Cannot write the result: {error.strerror}.", file=sys.stderr)
        status = BAD_INPUT
    sys.exit(status)


def _run() -> int:
    try:
        return app(prog_name="latentia", standalone_mode=False) or 0
    except InputError as error:
        return _fail(error, str(error))
    except MemoryError as error:
        return _fail(error, "There is not enough memory. Use fewer rows or columns.")
    except Exception as error:
        # Typer does not export the class of its usage errors.
        if not (hasattr(error, "show") and hasattr(error, "format_message")):
            raise
        error.show()
        return _fail(error, error.format_message(), shown=True)


def _fail(error: Exception, message: str, shown: bool = False) -> int:
    if not shown:
        print(f"Error: {message}", file=sys.stderr)
    if "--json" in sys.argv:
        kind = "limit" if isinstance(error, LimitError | MemoryError) else "input"
        kept = {"result": error.result.to_dict()} if isinstance(error, UnwrittenFiles) else {}
        print(as_text({"error": message, "kind": "usage" if shown else kind, **kept}))
    return BAD_INPUT
