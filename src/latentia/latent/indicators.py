"""A table as linear methods see it: standardised numbers and their correlations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from latentia.data.covariance import Covariance
from latentia.data.table import Table
from latentia.evidence.preparation import prepare
from latentia.evidence.sample import Sample
from latentia.runtime.arrays import Floats
from latentia.runtime.errors import InputError, LimitError
from latentia.runtime.wording import counted, listed
from latentia.stats.linalg import standardised

MAX_COLUMNS = 500
_UNORDERED = "its categories have no order (declare it ordinal in `types` if they do)"


@dataclass(frozen=True, eq=False)
class Indicators:
    """Columns in canonical order. With gaps, `rows` is a cautious count of the rows behind an
    entry of `correlation`."""

    sample: Sample

    @property
    def names(self) -> tuple[str, ...]:
        return self.sample.names

    @property
    def correlation(self) -> Floats:
        return self.sample.moments.correlation

    @property
    def rows(self) -> int:
        return self.sample.moments.rows

    @cached_property
    def values(self) -> Floats | None:
        """The standardised cells, with NaN for a gap; None for a covariance matrix."""
        return None if self.sample.coded is None else standardised(self.sample.coded.values)

    @property
    def types(self) -> Mapping[str, str]:
        return self.sample.types

    @property
    def enough_rows(self) -> bool:
        """Whether the correlation matrix can be inverted with some degrees of freedom to spare."""
        return self.rows >= len(self.names) + 10


def check_width(columns: int, most: int = MAX_COLUMNS) -> None:
    if columns > most:
        raise LimitError(
            f"This search for hidden variables takes at most {most:,} columns, but there are "
            f"{columns:,}. Choose some with `columns`."
        )


def read_indicators(source: Table | Covariance) -> Indicators:
    """Ordered and two-level columns count as numbers; other categorical ones are left out."""
    if isinstance(source, Table):
        kinds = zip(source.names, source.types, source.levels, strict=True)
        nominal = [name for name, kind, levels in kinds if kind == "categorical" and levels[2:]]
        if len(nominal) == len(source.names):
            raise InputError(
                f"The categories of {listed(nominal)} have no order, and this method needs "
                'numbers or ordered answers. Code them as numbers, or use method="polytree".'
            )
        source = replace(
            source.select(name for name in source.names if name not in nominal),
            left_out={**source.left_out, **dict.fromkeys(nominal, _UNORDERED)},
        )
    check_width(len(source.names))
    indicators = Indicators(prepare(source, test="fisher_z"))
    if not indicators.enough_rows:
        gaps = ", allowing for the missing cells" if indicators.sample.has_gaps else ""
        raise InputError(
            f"Finding hidden variables among {counted(len(source.names), 'column')} needs at least "
            f"{len(source.names) + 10:,} rows, but there are {indicators.rows:,}{gaps}. Add rows, "
            "or choose fewer columns with `columns`."
        )
    return indicators
