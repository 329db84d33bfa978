"""What a call of `effect` asks, and of which columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from latentia.data.api import as_data, as_table, column_names
from latentia.data.audit.columns import MIN_ROWS, audit_columns
from latentia.data.covariance import Covariance
from latentia.data.reference_level import without_unknown_levels
from latentia.data.rows.api import Role, RowOptions, known_types, with_structure
from latentia.data.rows.cells import Cells
from latentia.data.rows.follow_up import FollowUp, read_follow_up, refuse_unmarked_follow_up
from latentia.data.rows.search import Scope
from latentia.data.schema.infer import ColumnProblems
from latentia.data.source import Source, declared_types
from latentia.data.table import State, Table
from latentia.discovery.results.discovery import Discovery
from latentia.effects.cases import MIN_ROWS_PER_ARM
from latentia.effects.identification.search import SearchOptions
from latentia.effects.identification.verdict import Pair
from latentia.effects.outcomes.censoring import crude_risks
from latentia.effects.outcomes.horizon import settled_horizon
from latentia.effects.studies import Design, Trial
from latentia.graph.graph import Graph
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError, unknown_name
from latentia.runtime.executor import Workers
from latentia.runtime.names import Names, as_names

MAX_PAIRS = 10_000
# So many further columns are searched for common causes of a mediator and the outcome.
MAX_OTHERS = 500


@dataclass(frozen=True)
class EventOptions:
    """The options of `effect` that make its outcome a time to an event."""

    event: Role = None
    horizon: float | None = None
    cause: State | None = None
    censored: State | None = None

    def __post_init__(self) -> None:
        if self.event is True or not isinstance(self.event, str | int | None):
            raise InputError("`event` takes the name of one column, which is 1 where it was seen.")
        for option in ("horizon", "cause", "censored") if self.column is None else ():
            if getattr(self, option) is not None:
                raise InputError(
                    f"`{option}` is for a time to an event. Name the column that says whether it "
                    "was seen as `event` (--event)."
                )
        horizon = self.horizon
        if horizon is not None and not (isinstance(horizon, Real) and 0 < horizon < np.inf):
            raise InputError(f"horizon must be a time above 0, but is {horizon!r}.")

    @property
    def column(self) -> str | None:
        return None if self.event is None or self.event is False else str(self.event)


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
    rows: RowOptions = field(default_factory=RowOptions)
    events: EventOptions = field(default_factory=EventOptions)
    # Columns that subgroups or a plan need, and mediators. Neither bears on the verdict.
    beside: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    needs_rows: bool = False
    design: Design | None = None
    # Whether the analysis is fixed, and whether it needs what only adjustment gives.
    planned: bool = False
    needs_arms: bool = False

    def __post_init__(self) -> None:
        if len(self.treatments) * len(self.outcomes) > MAX_PAIRS:
            raise LimitError(f"One call answers up to {MAX_PAIRS:,} pairs. Ask about fewer.")
        if not self.pairs:
            raise InputError("Name a treatment and an outcome, which are two different columns.")
        for name in (*self.asked, *as_names(self.columns)):
            self.require_column(name)
        for name in set(self.asked) & set(as_names(self.exclude)):
            raise InputError(f"{name!r} is asked about, so it cannot be excluded.")
        for name in (*self.beside, *self.mediators):
            self.require_column(name)
            if name in (*self.asked, self.events.column) or name in self._unchosen:
                cause = "left out" if name in self._unchosen else "asked about"
                raise InputError(
                    f"{name!r} is {cause}, so it cannot be in `by`, `through` or `adjust`."
                )
        for name in (
            name for name in self.mediators if name in self.earlier or name in self.beside
        ):
            raise InputError(
                f"{name!r} is in `through`, so the treatment may change it. It cannot also be "
                "settled before, as `before`, `by` or `adjust` say. Keep it in one place."
            )
        for role, column in (self.rows.named | {"event": self.events.column}).items():
            if column in self.asked:
                raise InputError(f"{column!r} is asked about, so it cannot also be the `{role}`.")
        if (event := self.events.column) and (self.outcomes[1:] or event in as_names(self.before)):
            raise InputError(
                f"{event!r} says how the time of one outcome ended. Name that one outcome, and "
                "keep the event out of `before`."
            )
        if not isinstance(self.design, Design | None):
            raise InputError(
                '`design` takes lt.Trial(), lt.Instrument("z"), lt.Panel(), lt.Rollout(), '
                f'lt.Cutoff("score", 50) or lt.Proxies(["a", "b"]), unlike {self.design!r}.'
            )
        fixed = self.planned and not isinstance(self.design, Trial)
        if self.design and (self.graph is not None or self.resamples or fixed):
            raise InputError(
                f"{self.design.as_code()} says how the effect is found, so leave out `graph`, "
                "`resamples`, `adjust` and `estimator`. Name covariates in `before`."
            )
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
    def _unchosen(self) -> dict[str, str]:
        """The columns that `columns` and `exclude` take away."""
        chosen = {*self.asked, *(self.present if self.columns is None else as_names(self.columns))}
        unchosen = dict.fromkeys(
            (name for name in self.present if name not in chosen), "not chosen"
        )
        return unchosen | dict.fromkeys(as_names(self.exclude), "excluded")

    @cached_property
    def withheld(self) -> dict[str, str]:
        """The columns that are no variables here, each with the reason."""
        structure = getattr(self._structured, "structure", None)
        event = {self.events.column: "it marks the events"} if self.events.column else {}
        return {**self._unchosen, **(structure.taken if structure else {}), **event}

    @cached_property
    def _structured(self) -> Any:
        needed = self.needs_rows or bool(self.events.column or self.design)
        return with_structure(self.data, self.rows, self._scopes, rows=needed)

    @cached_property
    def earlier(self) -> set[str]:
        known = self.search.knowledge.over(self.present)
        early = (n for n in known.names if all(known.precedes(n, x) for x in self.treatments))
        return {*as_names(self.before), *early}

    def _scopes(self, names: tuple[str, ...]) -> list[Scope]:
        """The first pair; then, where more is asked or searched, all that is."""
        drawn = () if self.graph is None else Graph.of(self.graph).measured
        drawn += self.design.columns if self.design else ()
        searched = self.before is None and self.graph is None and not self.design
        stated = {*as_names(self.before), *self.search.knowledge.names, *drawn, *self.asked}
        used = [n for n in names if (searched or n in stated) and n not in self._unchosen]
        shared: Any = {
            "variables": used,
            "fixed": drawn,
            "declared": known_types(self.types, names),
            "held": self.earlier,
            "asked": (*self.asked, *self.mediators, *(self.design.columns if self.design else ())),
            "withheld": as_names(self.events.column),
        }
        scopes = [Scope(self.pairs[0], pair=True, **shared)]
        if self.pairs[1:] or (searched and used[2:]):
            scopes.append(Scope(used if searched else self.asked, **shared))
        return scopes

    @cached_property
    def follow_up(self) -> FollowUp | None:
        source, events = self._structured, self.events
        if not isinstance(source, Source | Table):
            if events.column:
                raise InputError("`event` needs rows, which a covariance matrix lacks.")
            return None
        if events.column:
            outcome = self.outcomes[0]
            return read_follow_up(
                Cells(source), outcome, events.column, events.cause, events.censored
            )
        settled = {
            *self.asked,
            *self.beside,
            *self.earlier,
            *self.withheld,
            *source.structure.columns.values(),
        }
        others, cells = [name for name in self.present if name not in settled], Cells(source)
        for outcome in self.outcomes if events.event is None and others else ():
            refuse_unmarked_follow_up(cells, outcome, others)
        return None

    def read(self, used: Sequence[str]) -> Table | Covariance:
        """Only these columns are typed and audited, so the others may hold anything."""
        types, follow_up = self.types, self.follow_up
        if follow_up:
            types = {**known_types(types, tuple(self.present)), self.outcomes[0]: "continuous"}
        try:
            source = as_data(self._structured, columns=used, exclude=self.exclude, types=types)
        except ColumnProblems as error:
            if error.rest is not None and error.rest.rows >= MIN_ROWS:
                audit_columns(error.rest, self.asked, error.problems)
            raise
        declared = declared_types(
            self.types, [*self.present, *source.names, *getattr(source, "left_out", ())]
        )
        for name in self.asked:
            if isinstance(source, Table) and name in source.names and name not in declared:
                source = without_unknown_levels(
                    source, name, self.control if name in self.treatments else None
                )
        if follow_up and isinstance(source, Table):
            return source.with_column(self.outcomes[0], self._risks(source, follow_up))
        return source

    def read_beside(self, names: Sequence[str]) -> Table:
        """Further columns of the same rows, even those that say what a row is."""
        source = self._structured
        source = replace(source, structure=replace(source.structure, taken={}))
        return as_table(source, columns=names, types=self.types)

    def read_others(self, used: Collection[str]) -> Table | None:
        """Those of the remaining columns that can be variables."""
        names = [name for name in self.present if name not in used and name not in self.withheld]
        try:
            return self.read_beside(names[:MAX_OTHERS]) if names else None
        except ColumnProblems as error:
            return error.rest

    @property
    def index(self) -> Any:
        """What labels the rows in use: a frame's index, or else their positions."""
        source = self._structured
        if not isinstance(source, Source):
            return range(getattr(source, "rows", 0))
        if not isinstance(source.cells, np.ndarray):
            return source.cells.index
        return range(len(source.cells)) if source.places is None else np.subtract(source.places, 1)

    def unused_numbers(self, used: Collection[str], step: int) -> Table | None:
        """Every so many rows of the other columns of plain numbers, without an audit."""
        if not isinstance(source := self._structured, Source):
            return None
        cells, taken = Cells(source), {*used, *self.withheld}
        plain = (name for name in source.names if cells.kinds[name] in "iuf" and name not in taken)
        if not (names := tuple(plain)[:MAX_OTHERS]):
            return None
        values = cells.block(list(names), slice(None, None, step))
        values = np.where(np.isfinite(values), values, np.nan)
        return Table(names, tuple("continuous" for _ in names), ((),) * len(names), values)

    def where(self, row: int) -> str:
        """A row by its group and its time."""
        cells, columns = Cells(self._structured), self._structured.structure.columns
        labels = ((columns[role], *cells.labels(columns[role])) for role in ("group", "time"))
        said = (f"{name} = {values[codes[row]]}" for name, codes, values in labels)
        return " at ".join(each.removesuffix(".0") for each in said)

    def _risks(self, table: Table, follow_up: FollowUp) -> Floats:
        """What the verdict's tests see of a time to an event: whether it came by the horizon."""
        given = table.column(self.treatments[0])
        rows = ~np.isnan(given)
        arms: Any = given[rows]
        if not (discrete := bool(table.levels[table.index(self.treatments[0])])):
            arms = np.searchsorted(np.quantile(arms, [1 / 3, 2 / 3]), arms)
        arms, times, status = arms.astype(np.intp), follow_up.times[rows], follow_up.status[rows]
        usual = np.bincount(arms)[arms] >= MIN_ROWS_PER_ARM
        seen = times[usual], status[usual], arms[usual] * discrete
        horizon = settled_horizon(follow_up, *seen, self.events.horizon)
        risks, weights = np.full(table.rows, np.nan), table.structure.shares(table.rows)[rows]
        risks[rows] = crude_risks(times, status, horizon, arms, weights)
        return risks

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
