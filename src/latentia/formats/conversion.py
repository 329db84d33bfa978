"""One graph or knowledge file in another format."""

from latentia.formats.graphs import graph_text, is_knowledge, located, read_diagram, write_graph
from latentia.formats.knowledge import knowledge_text, read_knowledge, write_knowledge
from latentia.graph.graph import Kind
from latentia.runtime.decoding import read_text
from latentia.runtime.files import PathLike


def converted_text(
    source: PathLike, to: str | None = None, *, format: str | None = None, kind: Kind | None = None
) -> str:
    """The file's content in the format `to`: by default our text, or Tetrad's for knowledge."""
    if _holds_knowledge(source):
        return knowledge_text(read_knowledge(source), to or "tetrad")
    return graph_text(read_diagram(source, format, kind=kind), to or "text")


def convert_file(
    source: PathLike,
    target: PathLike,
    to: str | None = None,
    *,
    format: str | None = None,
    kind: Kind | None = None,
) -> None:
    """Write the graph or knowledge in `source`, which is in `format`, to `target`."""
    if _holds_knowledge(source):
        write_knowledge(read_knowledge(source), target, to)
    else:
        write_graph(read_diagram(source, format, kind=kind), target, to)


def _holds_knowledge(path: PathLike) -> bool:
    text = read_text(path)
    with located(path):
        return is_knowledge(text)
