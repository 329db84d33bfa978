"""A question in which factors stand in the place of their items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from latentia.data.api import as_table, column_names, loaded
from latentia.data.rows.cells import Cells
from latentia.data.rows.follow_up import refuse_unmarked_follow_up
from latentia.data.rows.search import Scope
from latentia.data.schema.infer import ColumnProblems, exclusion
from latentia.data.source import declared_types
from latentia.data.table import Table
from latentia.effects.assemble import Context
from latentia.effects.factors.estimation import FactorEstimation
from latentia.effects.question import Question
from latentia.graph.graph import Graph
from latentia.graph.knowledge import Knowledge
from latentia.latent.record import MeasuredFactor
from latentia.latent.result import HiddenCauses, Latents
from latentia.latent.structural.factors import (
    choose_factors,
    for_items,
    named_items,
    over_factors,
)
from latentia.latent.structural.reconstruction import totals, with_factors
from latentia.latent.structural.scale_model import ScaleModel, items_of
from latentia.runtime.errors import InputError
from latentia.runtime.names import as_names
from latentia.runtime.wording import listed


@dataclass(frozen=True, eq=False)
class FactorQuestion(Question):
    latents: Latents = True

    def __post_init__(self) -> None:
        if self.events.column or self.needs_rows:
            raise InputError(
                "`event`, `by`, `through` and `doses` do not go with factors. Leave them out, or "
                "use the factors' scores, which carry error."
            )
        object.__setattr__(self, "data", loaded(self.data))
        factors, knowledge = self.factors, self.search.knowledge
        translated = {
            "search": replace(self.search, knowledge=over_factors(knowledge, factors)),
            "before": self.before and for_items(as_names(self.before), factors),
            "columns": self.columns and for_items([*as_names(self.columns), *self._items], factors),
            "graph": self._structural(self.graph) if isinstance(self.graph, Graph) else self.graph,
        }
        for name, value in translated.items():
            object.__setattr__(self, name, value)
        super().__post_init__()

    @cached_property
    def _declared(self) -> tuple[str, ...]:
        return tuple(declared_types(self.types, column_names(self.data)))

    @cached_property
    def factors(self) -> tuple[MeasuredFactor, ...]:
        names, knowledge = column_names(self.data), self.search.knowledge
        chosen = names if self.columns is None else {*as_names(self.columns), *self.asked}
        among = [name for name in names if name in chosen and name not in self.rows.named.values()]
        try:
            table = as_table(
                self.data,
                columns=list(dict.fromkeys(named_items(self.latents))) or among,
                exclude=self.exclude,
                types=self.types,
            )
        except ColumnProblems as error:
            # A column that is needed is refused when it is read.
            if self.latents is not True or error.rest is None:
                raise
            table = error.rest
        if self.before is not None and len(knowledge.tiers) < 2:
            knowledge = Knowledge([self.before], knowledge.required, knowledge.forbidden)
        drawn = (
            self.graph.measured if isinstance(self.graph, Graph) and not self.graph.hidden else ()
        )
        apart = (*self.asked, *(drawn if self.latents is True else ()))
        found = choose_factors(
            table, self.latents, apart, knowledge, self._declared, self.search.seed
        )
        for name in {factor.name for factor in found}.intersection(names):
            raise InputError(f"The factor {name!r} has the name of a column. Rename one.")
        return found

    @property
    def _items(self) -> list[str]:
        return items_of(self.factors)

    def _structural(self, graph: Graph) -> Graph:
        """Without the items, and with the factors as nodes like any other."""
        names, items = {factor.name for factor in self.factors}, set(self._items)
        if isinstance(self.latents, HiddenCauses) and graph == self.latents.graph:
            items = set(graph.measured)
        for a, glyph, b in graph.edges:
            if {a, b} & items and not (
                {a, b} <= items or (a in graph.hidden | names and b in items)
            ):
                raise InputError(
                    f"The edge {a} {glyph} {b} joins an item to more than its factors. Take that "
                    "column out of `latents`."
                )
        return graph.replace(
            edges=[edge for edge in graph.edges if items.isdisjoint(edge[::2])],
            nodes=[node for node in graph.nodes if node not in items],
            hidden=graph.hidden - names,
        )

    @cached_property
    def present(self) -> dict[str, None]:
        return dict.fromkeys(for_items(column_names(self.data), self.factors))

    def require_column(self, name: str) -> None:
        try:
            super().require_column(name)
        except InputError as error:
            scales = "; ".join(f"{f.name} of {listed(f.loadings, most=4)}" for f in self.factors)
            which = f"The factors are {scales}." if scales else "No factor was found."
            raise InputError(f"{error} {which}") from None

    def _scopes(self, names: tuple[str, ...]) -> list[Scope]:
        """In the search for groups and time, a factor's strongest item speaks for it."""
        best = {f.name: max(f.loadings, key=lambda i: abs(f.loadings[i])) for f in self.factors}
        fields = ("targets", "variables", "fixed", "held", "asked")
        return [
            replace(scope, **{f: [best.get(n, n) for n in getattr(scope, f)] for f in fields})  # type: ignore[arg-type]
            for scope in super()._scopes((*self.present,))
        ]

    @cached_property
    def follow_up(self) -> None:
        columns = [name for name in column_names(self.data) if name in self.present]
        settled = {*self.asked, *self.earlier, *self.withheld}
        others = [name for name in columns if name not in settled]
        for outcome in self.outcomes if self.events.event is None and others else ():
            if outcome in columns:
                refuse_unmarked_follow_up(Cells(self._structured), outcome, others)

    @cached_property
    def _answers(self) -> Table:
        return as_table(self._structured, columns=self._items, types=self.types)

    @cached_property
    def _model(self) -> ScaleModel:
        return ScaleModel(self._answers, self.factors, self._declared)

    def read(self, used: Sequence[str]) -> Table:
        columns = [name for name in used if name not in {f.name for f in self.factors}]
        table = as_table(super().read([*columns, *self._items]))
        if not self.factors:
            return table
        if scores := totals(table, self._model):
            reasons = " ".join(
                f"{name!r} is no variable beside the factors: {why}."
                for name, why in scores.items()
            )
            raise InputError(
                f"{reasons} Name the factor in its place, or use {exclusion(list(scores))}."
            )
        return with_factors(table, self._model, used).select(used)

    def read_beside(self, names: Sequence[str]) -> Table:
        return self.read(names)

    def corrected(self, context: Context) -> Context:
        """With estimates that allow for the factors' errors."""
        if not self.factors:
            return replace(context, notes=(*context.notes, "No factor was found."))
        estimation = partial(FactorEstimation, self._model, self._answers, self._declared)
        used = (factor for factor in self._model.refitted() if factor.name in context.graph.nodes)
        return replace(context, estimation=estimation, factors=tuple(used))
