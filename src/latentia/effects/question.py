"""What a call of `effect` asks, and of which columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from latentia.data.api import as_data, column_names
from latentia.data.audit.columns import MIN_ROWS, audit_columns
from latentia.data.covariance import Covariance
from latentia.data.reference_level import without_unknown_levels
from latentia.data.schema.infer import ColumnProblems
from latentia.data.source import declared_types
from latentia.data.table import State, Table
from latentia.discovery.results.discovery import Discovery
from latentia.effects.identification.search import SearchOptions
from latentia.effects.identification.verdict import Pair
from latentia.graph.graph import Graph
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.executor import Workers
from latentia.runtime.names import Names, as_names

MAX_PAIRS = 10_000


@dataclass(frozen=True, eq=False)
class Question:
    """The data, what is asked of them, and the choice of columns."""

    data: Any
    treatments: tuple[str, ...]
    outcomes: tuple[str, ...]
    columns: Names | None
    exclude: Names | None
    types: Any
    control: State | None
    search: SearchOptions
    before: Names | None
    graph: Graph | Discovery | None
    resamples: int
    workers: Workers

    def __post_init__(self) -> None:
        if len(self.treatments) * len(self.outcomes) > MAX_PAIRS:
            raise LimitError(f"One call answers up to {MAX_PAIRS:,} pairs. Ask about fewer.")
        if not self.pairs:
            raise InputError("Name a treatment and an outcome, which are two different columns.")
        for name in (*self.asked, *as_names(self.columns)):
            self.require_column(name)
        for name in set(self.asked) & set(as_names(self.exclude)):
            raise InputError(f"{name!r} is asked about, so it cannot be excluded.")
        if self.graph is not None and (
            self.before is not None or self.search.knowledge or self.resamples
        ):
            raise InputError(
                "`before`, `knowledge` and `resamples` guide a search, and with `graph` none is "
                "run. Put what you know in the graph, or leave the graph out."
            )

    @cached_property
    def pairs(self) -> list[Pair]:
        both = ((x, y) for x in self.treatments for y in self.outcomes if x != y)
        return list(dict.fromkeys(both))

    @property
    def asked(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.treatments, *self.outcomes]))

    @cached_property
    def present(self) -> dict[str, None]:
        return dict.fromkeys(column_names(self.data))

    def require_column(self, name: str) -> None:
        if name not in self.present:
            raise unknown_name("column", name, self.present)

    @cached_property
    def withheld(self) -> dict[str, str]:
        """The columns that `columns` and `exclude` take away."""
        chosen = {*self.asked, *(self.present if self.columns is None else as_names(self.columns))}
        unchosen = dict.fromkeys(
            (name for name in self.present if name not in chosen), "not chosen"
        )
        return unchosen | dict.fromkeys(as_names(self.exclude), "excluded")

    def read(self, used: Sequence[str]) -> Table | Covariance:
        """Only these columns are typed and audited, so the others may hold anything."""
        try:
            source = as_data(self.data, columns=used, exclude=self.exclude, types=self.types)
        except ColumnProblems as error:
            if error.rest is not None and error.rest.rows >= MIN_ROWS:
                audit_columns(error.rest, self.asked, error.problems)
            raise
        declared = declared_types(
            self.types, [*self.present, *source.names, *getattr(source, "left_out", ())]
        )
        for name in self.asked:
            if isinstance(source, Table) and name not in declared:
                source = without_unknown_levels(
                    source, name, self.control if name in self.treatments else None
                )
        return source

    def split(self, wanted: Sequence[str], reason: str) -> tuple[list[str], dict[str, str]]:
        """The wanted columns in the table's order, and why each other one is left out."""
        kept = set(wanted)
        used = [name for name in self.present if name in kept]
        return used, {n: self.withheld.get(n, reason) for n in self.present if n not in kept}

    def require_nodes(self, graph: Graph) -> None:
        for name in self.asked:
            if graph.nodes[graph.index(name)] not in graph.measured:
                raise InputError(
                    f"{name!r} is asked about, but the graph marks it as not measured."
                )
        for name in (name for name in graph.measured if name not in self.present):
            cause = unknown_name("column", name, self.present)
            raise InputError(
                f"The graph has a node that the table lacks. {cause} If it was not measured, mark "
                f"it as hidden: ({name}) in our text, or [latent] in dagitty."
            )
