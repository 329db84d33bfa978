"""Graph files of any format: which format a file is in, and reading and writing it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.formats import dagitty, dot, lavaan, matrix_files, native, tetrad
from latentia.formats.diagram import Diagram
from latentia.formats.matrices import CONVENTIONS
from latentia.graph.graph import Graph, GraphLike, Kind
from latentia.runtime.decoding import read_text, with_encoding
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.files import PathLike, has_content, keep_finished_work, write_text
from latentia.runtime.wording import listed

if TYPE_CHECKING:
    from latentia.discovery.results.discovery import Discovery

READERS: dict[str, Callable[[str, Kind | None], Diagram]] = {
    "text": native.read_text,
    "json": native.read_json,
    "tetrad": tetrad.read,
    "dagitty": dagitty.read,
    "dot": dot.read,
    **{name: partial(matrix_files.read, convention=name) for name in CONVENTIONS},
}
WRITERS: dict[str, Callable[..., str]] = {
    "text": native.write_text,
    "json": native.write_json,
    "tetrad": tetrad.write,
    "dagitty": dagitty.write,
    "dot": dot.write,
    "lavaan": lavaan.write,
    **{name: partial(matrix_files.write, convention=name) for name in CONVENTIONS},
}
_SUFFIXES = {
    ".graph": "text",
    ".json": "json",
    ".txt": "tetrad",
    ".dagitty": "dagitty",
    ".dot": "dot",
    ".gv": "dot",
    ".lav": "lavaan",
}
_DISCOVERY_FORMAT = "latentia-discovery"

_DAGITTY_START = re.compile(r'\s*(p?dag|mag|pag)\s*([\w.]+\s*|"[^"]*"\s*)?\{', re.IGNORECASE)
_DOT_START = re.compile(r"^[ \t]*(strict\s+)?(di)?graph\b[^{;]{0,200}\{", re.I | re.MULTILINE)
_KNOWLEDGE_START = re.compile(r"^[ \t]*(/knowledge|addtemporal)[ \t]*$", re.I | re.MULTILINE)
_ROW_OF_NUMBERS = re.compile(r"[,;\s]-?[\d.]+[ \t]*[,;\s][ \t]*-?[\d.]+$")


def read_graph(
    path: PathLike,
    format: str | None = None,
    *,
    kind: Kind | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read a graph: Latentia's text or JSON, a saved result, Tetrad, dagitty, DOT, BIF or a matrix.

    Args:
        path: The file.
        format: The content tells the format. A matrix does not, so name its convention:
            "pcalg-pag", "pcalg-cpdag", "causal-learn" or "adjacency".
        kind: Read the graph as a dag, admg, cpdag, mpdag, mag or pag, whatever its source says.
        encoding: That of a text file, such as "cp1250", where it is guessed wrongly.

    Returns:
        The graph.

    Examples:
        >>> _ = Path("g.dagitty").write_text("dag { A -> B }")
        >>> lt.read_graph("g.dagitty").edges
        (('A', '-->', 'B'),)
    """
    return read_diagram(with_encoding(path, encoding), format, kind=kind).graph


def read_diagram(path: PathLike, format: str | None = None, *, kind: Kind | None = None) -> Diagram:
    """Read a graph with the roles and the layout that a dagitty file gives its nodes.

    Args:
        path: The file.
        format: The content tells the format. A matrix does not, so name its convention:
            "pcalg-pag", "pcalg-cpdag", "causal-learn" or "adjacency".
        kind: Read the graph as a dag, admg, cpdag, mpdag, mag or pag, whatever its source says.

    Returns:
        The graph with its exposure, outcome and adjusted nodes.

    Examples:
        >>> _ = Path("g.dagitty").write_text("dag { A [exposure] A -> B }")
        >>> formats.read_diagram("g.dagitty").exposure
        ('A',)
    """
    if format is None and Path(path).suffix.lower() == ".bif":
        from latentia.formats.models import read_model

        graph = Graph.of(read_model(path))
        return Diagram(graph.replace(kind=kind) if kind else graph)
    if format is not None:
        check_choice("format to read", format, READERS)
    text = read_text(path)
    with located(path):
        diagram = READERS[format or _format_of(text, Path(path).suffix.lower())](text, kind)
        if not diagram.graph.nodes:
            raise InputError("It names no node. Check that this is the right file.")
    return diagram


def read_graph_or_discovery(path: PathLike, *, kind: Kind | None = None) -> "Graph | Discovery":
    """A saved discovery result whole, so that it is not taken for a known graph; else the graph."""
    text = read_text(path)
    with located(path):
        saved = native.is_json(text) and native.parse_json(text).get("format") == _DISCOVERY_FORMAT
    if saved:
        from latentia.discovery.results.discovery import Discovery

        return Discovery.load(path)
    return read_graph(path, kind=kind)


def parse_graph(text: str, kind: Kind | None = None) -> Graph:
    """The graph in text of any format that a file could hold."""
    return READERS[_format_of(text, "")](text, kind).graph


def write_graph(graph: GraphLike, path: PathLike, format: str | None = None) -> None:
    """Write a graph, unless the format cannot hold it.

    Args:
        graph: A graph, a `Diagram`, or a result that has a graph.
        path: The file.
        format: By default the suffix decides: .graph (Latentia's text), .json, .txt (Tetrad),
            .dagitty, .dot or .gv, and .lav (lavaan).

    Examples:
        >>> lt.write_graph(lt.Graph.parse("A o-> B"), "g.txt")
        >>> lt.read_graph("g.txt").kind
        'pag'
    """
    suffix = Path(path).suffix.lower()
    if format is None and suffix not in _SUFFIXES:
        raise InputError(
            f"The name {Path(path).name} does not say which format to write. Name the format "
            f"({listed(WRITERS, last='or')}), or end the name in {listed(_SUFFIXES, last='or')}."
        )
    keep_finished_work(graph, path)
    if format in CONVENTIONS and suffix == ".csv":
        text = WRITERS[format](_as_diagram(graph), spreadsheet=True)
        write_text(path, text, data=_holds_matrix(path))
    else:
        write_text(path, graph_text(graph, format or _SUFFIXES[suffix]))


def _holds_matrix(path: PathLike) -> bool:
    """Whether a .csv file is an earlier graph, and so may be replaced, unlike a table."""
    try:
        return has_content(path) and matrix_files.is_square(read_text(path))
    except InputError:
        return False


def graph_text(graph: GraphLike, format: str) -> str:
    """A graph in the syntax of another tool.

    Args:
        graph: A graph, a `Diagram`, or a result that has a graph.
        format: text, json, tetrad, dagitty, dot, lavaan, or the convention of a matrix.

    Returns:
        The text that `write_graph` would write.

    Examples:
        >>> formats.graph_text(lt.Graph.parse("A --> B"), "lavaan").strip()
        'B ~ A'
    """
    check_choice("format to write", format, WRITERS)
    return WRITERS[format](_as_diagram(graph))


def is_knowledge(text: str) -> bool:
    if native.is_json(text):
        stored = native.parse_json(text)
        return "edges" not in stored and not stored.keys().isdisjoint(
            ("tiers", "required", "forbidden")
        )
    return bool(_KNOWLEDGE_START.search(text))


@contextmanager
def located(path: PathLike) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def _as_diagram(source: Any) -> Diagram:
    if isinstance(source, Diagram):
        return source
    graph = getattr(source, "graph", source)
    if not isinstance(graph, Graph):
        raise InputError(f"This {type(source).__name__} is not a graph, and holds none to write.")
    residuals = getattr(source, "residual_correlations", ())
    return Diagram(graph, covaried=tuple((a, b) for a, b, _ in residuals))


def _format_of(text: str, suffix: str) -> str:
    if is_knowledge(text):
        raise InputError("This is background knowledge, not a graph. Pass it as knowledge.")
    if suffix == ".json" or native.is_json(text):
        return "json"
    if tetrad.HEADING.search(text):
        return "tetrad"
    if suffix == ".dagitty" or _DAGITTY_START.match(text):
        return "dagitty"
    if _SUFFIXES.get(suffix) == "dot" or _DOT_START.search(text):
        return "dot"
    if suffix in (".csv", ".tsv") or _ROW_OF_NUMBERS.search(text.rstrip()[-100:]):
        raise InputError(
            "This looks like a table of numbers. If it is a graph's matrix, the same numbers mean "
            "opposite arrows in different tools, so name its convention: "
            f"{listed(CONVENTIONS, last='or')} (format= in Python, or latentia convert --from)."
        )
    return "text"
