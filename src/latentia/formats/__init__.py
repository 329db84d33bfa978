"""Other tools' files and objects."""

from latentia.formats.diagram import Diagram
from latentia.formats.graphs import (
    graph_text,
    read_diagram,
    read_graph,
    write_graph,
)
from latentia.formats.knowledge import read_knowledge, write_knowledge
from latentia.formats.matrices import from_matrix, to_matrix
from latentia.formats.objects import (
    from_causal_learn,
    from_networkx,
    from_pgmpy,
    to_causal_learn,
    to_networkx,
    to_pgmpy,
)

__all__ = [
    "Diagram",
    "from_causal_learn",
    "from_matrix",
    "from_networkx",
    "from_pgmpy",
    "graph_text",
    "read_diagram",
    "read_graph",
    "read_knowledge",
    "to_causal_learn",
    "to_matrix",
    "to_networkx",
    "to_pgmpy",
    "write_graph",
    "write_knowledge",
]
