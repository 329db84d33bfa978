"""A table as linear methods see it: standardised numbers and their correlations."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from latentia.data.canonical_order import canonical_rows
from latentia.data.covariance import Covariance
from latentia.data.moments.correlation import moments_of
from latentia.data.moments.encoding import as_continuous
from latentia.data.table import Table
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import Sample
from latentia.latent.sem.fit import fit_linear
from latentia.latent.sem.least_squares import fit_weighted
from latentia.latent.sem.model import LinearModel, PathDiagram, Positions
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import counted, listed
from latentia.stats.linalg import standardised
from latentia.stats.polychoric import MAX_LEVELS, ResponseCorrelations, response_correlations
from latentia.stats.ranks import normal_scores

MAX_COLUMNS = 500
_UNORDERED = "its categories have no order (declare it ordinal in `types` if they do)"
# Whole numbers count as a rating scale if the average one of them fills this many cells.
_CELLS_PER_LEVEL = 5
# From this share of unbounded pairs beyond chance, the others among them are so only by luck.
_MOSTLY = 0.3
# Two columns that put this many rows in one order are taken to do so with all.
_RANKED_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Indicators:
    """Columns in canonical order. The `ordinal` ones are coarse views of a normal response, and
    the `ranked` ones are read by their normal scores.

    Polychoric correlations err more than Pearson's, and need not form a proper matrix. Both
    faults go if what the coarseness hides is counted as further noise, the `blur`. Then
    `correlation` has the factors of the responses, and about the errors of `rows` normal rows, so
    one likelihood serves every search. Only the final fit weighs each correlation by its own error.
    """

    sample: Sample
    ordinal: frozenset[int] = frozenset()
    ranked: frozenset[int] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        return self.sample.names

    @property
    def types(self) -> Mapping[str, str]:
        return self.sample.types

    @cached_property
    def _table(self) -> Table | None:
        table = self.sample.coded
        if table is None or not self.ranked:
            return table
        values = np.array(table.values, order="F")
        for column in self.ranked:
            values[:, column] = normal_scores(values[:, column])
        return replace(table, values=values)

    @cached_property
    def values(self) -> Floats | None:
        """The standardised cells, with NaN for a gap; None for a covariance matrix."""
        return None if self._table is None else standardised(self._table.values)

    @cached_property
    def pearson(self) -> Floats:
        if self._table is None or not self.ranked:
            return self.sample.moments.correlation
        return moments_of(self._table).correlation

    @cached_property
    def is_ordinal(self) -> NDArray[np.bool_]:
        return np.isin(range(len(self.names)), list(self.ordinal))

    @property
    def scales(self) -> list[int]:
        """The ordinal columns that were typed as continuous."""
        return [c for c in self.ordinal if self.types[self.names[c]] == "continuous"]

    @cached_property
    def _levels(self) -> list[int]:
        return [
            len(np.unique(cells[~np.isnan(cells)])) if column in self.ordinal else 0
            for column, cells in enumerate(() if self.values is None else self.values.T)
        ] or [0] * len(self.names)

    def of_one_format(self, columns: Collection[int]) -> list[int]:
        """The most of these that are all continuous, all yes or no, or have as many levels, give
        or take one that nobody chose."""
        levels = self._levels
        offers = (
            [c for c in columns if levels[c] == most or 2 < levels[c] == most - 1]
            for most in sorted({levels[column] for column in columns}, reverse=True)
        )
        return max(offers, key=len)

    @cached_property
    def responses(self) -> ResponseCorrelations:
        assert self.values is not None
        return response_correlations(self.values, self.is_ordinal)

    @cached_property
    def row_order(self) -> Positions:
        return canonical_rows(self.sample.rows_as_read)

    @cached_property
    def unknown(self) -> NDArray[np.bool_]:
        """The pairs whose correlation the data bound only from below, as do those of the columns
        like them.

        If nobody who fails an easy item passes a hard one, the two are correlated at least so much,
        and perhaps fully. Taken at its word, that least value would set hard items apart from easy.
        """
        responses, columns = self.responses, range(len(self.names))
        if not responses.is_bound.any():
            return responses.is_bound
        likeness = np.where(responses.is_bound, 0, self.pearson) ** 4
        np.fill_diagonal(likeness, 0)
        likeness /= likeness.sum(axis=1, keepdims=True).clip(1e-300)
        # Between rare answers, a cell is often empty by chance.
        rare = np.array([ndtr(-np.abs(responses.thresholds(c)).max(initial=0)) for c in columns])
        by_chance = np.exp(-responses.rows * np.outer(rare, rare))
        mostly = likeness @ (responses.is_bound - by_chance) @ likeness.T > _MOSTLY
        return mostly & np.outer(self.is_ordinal, self.is_ordinal) & ~np.eye(len(rare), dtype=bool)

    @cached_property
    def _blurred(self) -> tuple[Floats, Floats]:
        if not self.ordinal:
            return self.pearson, np.zeros(len(self.names))
        responses, shown = self.responses, self.responses.efficiency
        matrix = responses.correlation
        if self.unknown.any():
            # As large as one factor would make them.
            known = ~(self.unknown | responses.is_bound | np.eye(len(matrix), dtype=bool))
            strongest = np.sort(np.abs(matrix) * known, axis=1)[:, -3:]
            loadings = np.sqrt(strongest.sum(axis=1) / (strongest > 0).sum(axis=1).clip(1))
            matrix = np.where(self.unknown, np.sign(matrix) * np.outer(loadings, loadings), matrix)
        matrix = matrix * np.sqrt(np.outer(shown, shown))
        # A correlation at its limit says little, and between two continuous columns EM says more.
        plain = np.isinf(responses.variance) & ~self.unknown
        plain |= np.outer(~self.is_ordinal, ~self.is_ordinal)
        matrix = np.where(plain | np.eye(len(matrix), dtype=bool), self.pearson, matrix)
        least, wanted = (np.linalg.eigvalsh(each)[0] for each in (matrix, self.pearson))
        kept = min(1.0, (1 - wanted / 2) / max(1 - least, 1e-12))
        return kept * matrix + (1 - kept) * np.eye(len(matrix)), 1 - kept * shown

    @property
    def correlation(self) -> Floats:
        return self._blurred[0]

    @property
    def blur(self) -> Floats:
        return self._blurred[1]

    @cached_property
    def _worth(self) -> Floats:
        """How many normal rows would give each entry of `correlation` its error; NaN if none."""
        variance = self.responses.variance * np.outer(1 - self.blur, 1 - self.blur)
        known = np.isfinite(variance) & (variance > 0) & ~self.unknown
        known &= self.is_ordinal | self.is_ordinal[:, None]
        return np.square(1 - np.square(self.correlation)) / np.where(known, variance, np.nan)

    def trust(self, a: int, b: int) -> float:
        """The share of `rows` that this one correlation is worth."""
        if self.ordinal.isdisjoint((a, b)):
            return 1.0
        return min(1.0, float(np.nan_to_num(self._worth[a, b])) / self.rows)

    @cached_property
    def rows(self) -> int:
        """A cautious count of the rows behind an entry of `correlation`."""
        rows = self.sample.moments.rows
        if not self.ordinal or np.isnan(self._worth).all():
            return rows
        least = min(rows, len(self.names) + 10)
        return int(np.clip(np.nanquantile(self._worth, 0.25), least, rows))

    @property
    def enough_rows(self) -> bool:
        """Whether the correlation matrix can be inverted with some degrees of freedom to spare."""
        return self.sample.moments.rows >= len(self.names) + 10

    def likelihood_fit(self, layout: PathDiagram) -> LinearModel:
        """The fit by which searches compare models. Several steps may arrive at one model in turn,
        so the last is kept."""
        key = layout.nodes, frozenset(layout.edges), frozenset(layout.covaried)
        if key not in self._last_fit:
            self._last_fit.clear()
            self._last_fit[key] = fit_linear(self.correlation, self.rows, layout, self.blur)
        return self._last_fit[key]

    @cached_property
    def _last_fit(self) -> dict[object, LinearModel]:
        return {}

    def final_fit(self, layout: PathDiagram) -> LinearModel:
        """The fit that is reported."""
        if not self.ordinal:
            return self.likelihood_fit(layout)
        if self.ordinal.isdisjoint(layout.nodes):
            return fit_linear(self.pearson, self.sample.moments.rows, layout)
        return fit_weighted(self.responses, layout, self.row_order, self.correlation, self.unknown)


def check_width(columns: int, most: int = MAX_COLUMNS) -> None:
    if columns > most:
        raise LimitError(
            f"This search for hidden variables takes at most {most:,} columns, but there are "
            f"{columns:,}. Choose some with `columns`."
        )


def read_indicators(source: Table | Covariance, declared: Collection[str] = ()) -> Indicators:
    """Ordered and two-level columns are ordinal; other categorical ones are left out. `declared`
    names the columns whose type the user gave."""
    if isinstance(source, Table):
        kinds = zip(source.names, source.types, source.levels, strict=True)
        nominal = [name for name, kind, levels in kinds if kind == "categorical" and levels[2:]]
        if len(nominal) == len(source.names):
            raise InputError(
                f"The categories of {listed(nominal)} have no order, and this method needs "
                'numbers or ordered answers. Code them as numbers, or use method="polytree".'
            )
        source = source.without(dict.fromkeys(nominal, _UNORDERED))
    check_width(len(source.names))
    if isinstance(source, Table):
        source = source.without(_same_ranks(source))
    indicators = Indicators(prepare(source, test="fisher_z"))
    if not indicators.enough_rows:
        gaps = ", allowing for the missing cells" if indicators.sample.has_gaps else ""
        raise InputError(
            f"Finding hidden variables among {counted(len(source.names), 'column')} needs at least "
            f"{len(source.names) + 10:,} rows, but there are {indicators.sample.moments.rows:,}"
            f"{gaps}. Add rows, or choose fewer columns with `columns`."
        )
    return replace(indicators, ordinal=_ordinal_columns(indicators.sample, declared))


def _same_ranks(table: Table) -> dict[str, str]:
    """A column and its logarithm are one measure, which would pass for two of a latent."""
    first, copies = dict[bytes, str](), {}
    for name in sorted(table.names, key=lambda name: (len(name), name)):
        head = table.column(name)[:_RANKED_ROWS]
        distinct, ranks = np.unique(head[~np.isnan(head)], return_inverse=True)
        if len(distinct) > MAX_LEVELS:
            rising = min(ranks.tobytes(), (ranks.max() - ranks).tobytes())
            if (kept := first.setdefault(rising, name)) != name:
                copies[name] = f"it ranks the rows as {kept} does"
    return copies


def as_indicators(sample: Sample, as_coded: bool) -> Indicators | None:
    """A sample that was prepared for a test, if it suits a linear model: `as_coded`, or else with
    its ordinal columns as coarse views."""
    if not as_coded and (table := sample.table):
        if any(
            kind == "categorical" and levels[2:]
            for kind, levels in zip(table.types, table.levels, strict=True)
        ):
            return None
        numbers = as_continuous(table)
        sample = Sample(table, numbers, False, np.arange(len(table.names)))
        indicators = Indicators(sample, _ordinal_columns(sample, table.names))
    else:
        indicators = Indicators(sample)
    return indicators if indicators.enough_rows else None


def _ordinal_columns(sample: Sample, declared: Collection[str]) -> frozenset[int]:
    """Those of that type, and longer scales of whole numbers, such as 0 to 10."""
    if sample.table is None:
        return frozenset()

    def is_scale(column: Floats) -> bool:
        cells = column[~np.isnan(column)]
        most = min(MAX_LEVELS, len(cells) // _CELLS_PER_LEVEL)
        return bool((cells == np.floor(cells)).all()) and len(np.unique(cells)) <= most

    table = sample.table
    return frozenset(
        at
        for at, name in enumerate(table.names)
        if table.levels[at] or (name not in declared and is_scale(table.values[:, at]))
    )
