"""Data as searches see them: without redundant columns, and in a canonical column order."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from latentia.data.audit.collinearity import Redundant, redundant_columns
from latentia.data.canonical_order import canonical_columns, canonical_rows
from latentia.data.covariance import Covariance
from latentia.data.moments.correlation import Moments, moments_of
from latentia.data.structure import RowStructure
from latentia.data.table import ColumnType, Table
from latentia.evidence.skew import irregular_columns
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names, as_names

# Past this many columns, correlations are computed only when a search asks for them.
WIDE = 2_000
# EM is used while no column lacks more than this share, and there are this many rows a column.
LIGHT_GAPS = 0.2
ROWS_PER_COLUMN_FOR_EM = 5


@dataclass(frozen=True)
class SetAside:
    """The columns of `whole` that are constant or that others fix, and that a search goes without.

    Of a group, the column with the least claim goes. Without `claims`, every column stays. With
    `exact_only`, so does one that others only nearly fix.
    """

    whole: Table | Covariance
    claims: Mapping[str, float] | None
    columns: Mapping[str, Redundant] = field(default_factory=dict)
    exact_only: bool = False


class Sample:
    """Columns in canonical order. `table` holds them as read, and `coded` as tests see them.

    A wide sample keeps its source's order and is not yet audited for relations between columns;
    `select` or `whole` gives one that is.
    """

    def __init__(
        self,
        source: Table | Covariance,
        coded: Table | Covariance,
        ranked: bool,
        order: NDArray[np.intp] | None = None,
        moments: Moments | None = None,
        notes: tuple[str, ...] = (),
        aside: "SetAside | None" = None,
    ) -> None:
        self.aside = aside or SetAside(source, None)
        self.source, self._coded, self.ranked = source, coded, ranked
        self.names = source.names if order is None else tuple(source.names[i] for i in order)
        self.rows = source.rows
        self.wide = order is None
        self.notes = (*source.notes, *notes)
        self._moments = moments
        # For a window over series, one that reaches further back.
        self.wider: Sample | None = None

    @cached_property
    def table(self) -> Table | None:
        return self.source.select(self.names) if isinstance(self.source, Table) else None

    @property
    def rows_as_read(self) -> Table:
        if self.table is None:
            raise InputError(
                "This needs rows, which a covariance matrix lacks. Give the table itself."
            )
        return self.table

    @cached_property
    def coded(self) -> Table | None:
        if self._coded is self.source or not isinstance(self._coded, Table):
            return self.table
        return self._coded.select(self.names)

    @property
    def moments(self) -> Moments:
        if self._moments is None:
            self._moments = moments_of(self.coded or self.source)
        return self._moments

    @cached_property
    def curved_moments(self) -> Moments:
        """With polynomials of each continuous column's ranks."""
        return moments_of(self.coded or self.source, curved=True)

    @property
    def structure(self) -> RowStructure:
        return self.source.structure if isinstance(self.source, Table) else RowStructure()

    @property
    def effective_rows(self) -> int:
        """The independent rows that these are worth, for the pair of which they tell least."""
        return self.moments.rows if self.structure.bears_on_moments else self.rows

    @cached_property
    def level_counts(self) -> NDArray[np.int64]:
        """The number of levels of each column as coded; 0 where it is continuous."""
        coded = self._coded
        if isinstance(coded, Covariance):
            return np.zeros(len(self.names), np.int64)
        return np.array([len(coded.levels[coded.index(name)]) for name in self.names])

    @property
    def all_discrete(self) -> bool:
        """Whether tests and scores can count rows, which takes independent ones of equal weight."""
        return bool(self.level_counts.all()) and not self.structure.bears_on_moments

    @property
    def coarse(self) -> list[str]:
        """The columns that stand for the responses behind them."""
        views = self._coded.coarse if isinstance(self._coded, Table) else ()
        return [name for name in self.source.names if name in views]

    @property
    def has_gaps(self) -> bool:
        return isinstance(self.source, Table) and bool(self.source.missing.any())

    @property
    def heavy_gaps(self) -> bool:
        """Whether gaps are too many, or rows too few, to rest tests on an EM covariance."""
        if not (isinstance(self.source, Table) and self.has_gaps):
            return False
        width = np.maximum(self.level_counts - 1, 1).sum()
        too_many = self.source.missing.max() > LIGHT_GAPS * self.rows
        return bool(too_many or self.rows < ROWS_PER_COLUMN_FOR_EM * width)

    @property
    def types(self) -> dict[str, ColumnType]:
        if isinstance(self.source, Covariance):
            return dict.fromkeys(self.source.names, "continuous")
        return dict(zip(self.source.names, self.source.types, strict=True))

    @property
    def left_out(self) -> Mapping[str, str]:
        unread = self.source.left_out if isinstance(self.source, Table) else {}
        return {**unread, **{name: why.reason for name, why in sorted(self.aside.columns.items())}}

    @cached_property
    def irregular(self) -> NDArray[np.bool_]:
        """The columns that are discrete or far from normal."""
        if not isinstance(self.source, Table):
            return np.zeros(len(self.names), bool)
        return irregular_columns(self.source)[[self.source.index(name) for name in self.names]]

    def select(self, names: Names) -> "Sample":
        """These columns alone, audited and in their own canonical order."""
        chosen = sorted(as_names(names), key=self.source.index)
        source = self.source.select(chosen)
        coded = source if self._coded is self.source else self._coded.select(chosen)
        # Among fewer columns of an audited sample no new relation can hold, so the nodes stay.
        return arranged(source, coded, self.ranked, self.aside, audit=self.wide)

    def recoded(self, coded: Table, moments: Moments | None = None) -> "Sample":
        """The same columns, as tests are to see them instead."""
        order = np.array([self.source.index(name) for name in self.names])
        notes = self.notes[len(self.source.notes) :]
        return Sample(self.source, coded, self.ranked, order, moments, notes, self.aside)

    def whole(self) -> "Sample":
        """All columns with all their correlations."""
        return arranged(self.source, self._coded, self.ranked, self.aside) if self.wide else self

    @cached_property
    def row_order(self) -> NDArray[np.intp]:
        return canonical_rows(self.rows_as_read)

    def half(self, seed: int, number: int) -> "Sample":
        """One of a seed's random halves of the rows, with the same column order.

        Halves 0 and 1 share no row, nor do 2 and 3, and so on.
        """
        rng = np.random.default_rng([seed, number // 2])
        rows = self.rows_as_read.structure.halves(self.row_order, rng)[number % 2]
        assert self.table and self.coded
        table = self.table.take(rows)
        coded = table if self.coded is self.table else self.coded.take(rows)
        half = Sample(table, coded, self.ranked, np.arange(len(self.names)))
        half.wider = self.wider and self.wider.half(seed, number)
        return half


def arranged(
    source: Table | Covariance,
    coded: Table | Covariance,
    ranked: bool,
    aside: SetAside,
    audit: bool = True,
) -> Sample:
    moments = _audited_moments(coded)
    order = canonical_columns(moments, source.names)
    moments, notes = moments.select(order), tuple[str, ...]()
    if audit and aside.claims is not None:
        names = [source.names[i] for i in order]
        claims, discrete = _with_gaps_counted(source, aside.claims), _all_discrete(coded)
        # Ranks hide a linear relation, yet it breaks faithfulness all the same.
        for each in (*([_audited_moments(source).select(order)] if ranked else []), moments):
            redundant, notes = redundant_columns(names, each, claims, discrete, aside.exact_only)
            if redundant:
                kept = [name for name in source.names if name not in redundant]
                rest = source.select(kept)
                aside = replace(aside, columns={**aside.columns, **redundant})
                return arranged(
                    rest, rest if coded is source else coded.select(kept), ranked, aside
                )
    plain = not (isinstance(coded, Table) and (coded.structure.bears_on_moments or coded.coarse))
    return Sample(source, coded, ranked, order, moments if plain else None, notes, aside)


def _audited_moments(source: Table | Covariance) -> Moments:
    """An exact relation holds whatever the rows are. But series that trend are no copies."""
    if not isinstance(source, Table):
        return moments_of(source)
    if not source.structure.bears_on_moments:
        return moments_of(replace(source, coarse=frozenset()) if source.coarse else source)
    if source.structure.serial:
        return replace(moments_of(source), rows=source.rows - int(source.missing.max()))
    return moments_of(replace(source, structure=RowStructure()))


def _all_discrete(source: Table | Covariance) -> bool:
    return isinstance(source, Table) and all(source.levels)


def _with_gaps_counted(source: Table | Covariance, claims: Mapping[str, float]) -> dict[str, float]:
    """Between equal claims, the fuller column stays."""
    gaps = source.missing / (source.rows + 1) if isinstance(source, Table) else np.zeros(0)
    return {
        **claims,
        **{source.names[j]: claims.get(source.names[j], 0) - gaps[j] for j in np.flatnonzero(gaps)},
    }
