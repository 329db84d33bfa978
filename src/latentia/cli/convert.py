"""`latentia convert`."""

from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from latentia.cli.options import GraphKind, names
from latentia.runtime.errors import InputError


def convert(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A graph, knowledge or result file.")],
    target: Annotated[
        Path | None, Argument(metavar="[TARGET]", help="The file to write.  [default: print]")
    ] = None,
    source_format: Annotated[
        str | None, Option("--from", metavar="FORMAT", help="Needed only for a matrix.")
    ] = None,
    to: Annotated[
        str | None, Option(metavar="FORMAT", help="Needed where the suffix does not say it.")
    ] = None,
    kind: GraphKind = None,
    focus: Annotated[
        list[str] | None, Option(metavar="A,B", help="Draw only the nodes nearest to these.")
    ] = None,
) -> None:
    """Turn a graph or knowledge file into another tool's format, or into a picture.

    \b
    Formats:   text (.graph), json (.json), tetrad (.txt), dagitty (.dagitty),
               dot (.dot, .gv) and, for writing only, lavaan (.lav)
    Matrices:  pcalg-pag, pcalg-cpdag, causal-learn, adjacency
    Pictures:  .svg, .png, .pdf
    """
    from latentia.display.plot import PICTURE_SUFFIXES, plot
    from latentia.formats.conversion import convert_file, converted_text
    from latentia.formats.graphs import read_diagram

    reading = {"format": source_format, "kind": cast(Any, kind)}
    if target and target.suffix.lower() in PICTURE_SUFFIXES and not to:
        plot(read_diagram(source, **reading), target, focus=names(focus))
    elif focus:
        raise InputError("--focus crops a picture. End the target in .svg, .png or .pdf.")
    elif target is None:
        print(converted_text(source, to, **reading), end="")
    else:
        convert_file(source, target, to, **reading)
