"""From a user's data to a sample: reading, auditing and coding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from latentia.data.api import as_data, as_table
from latentia.data.audit.collinearity import NEEDED, Redundant
from latentia.data.audit.columns import MIN_ROWS, audit_columns
from latentia.data.moments.banded import fixed_by_time
from latentia.data.moments.encoding import as_continuous, with_normal_scores
from latentia.data.schema.infer import ColumnProblems
from latentia.data.source import Types
from latentia.data.table import Table
from latentia.evidence.independence.registry import TESTS
from latentia.evidence.sample import WIDE, Sample, SetAside, arranged
from latentia.evidence.skew import prefers_ranks
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names
from latentia.runtime.wording import listed


def prepare(
    data: Any,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    types: Types = None,
    test: Any = "auto",
    keep_rows: bool = False,
    claims: Callable[[Sequence[str]], Mapping[str, float]] | None = lambda names: {},
    exact_only: bool = False,
) -> Sample:
    """Read and audit `data`, and code its columns as `test` needs them. A Sample passes through.

    A long file is streamed into its covariance, unless `keep_rows` or the test needs the rows.
    `claims` gives, from the names of the columns, those of `SetAside`, which also has `exact_only`.
    """
    if isinstance(data, Sample):
        return data
    needs = TESTS["kci" if callable(test) else test]
    read = as_table if keep_rows or needs.needs_rows else as_data
    problems: Sequence[str] = ()
    try:
        source = read(data, columns=columns, exclude=exclude, types=types)
    except ColumnProblems as error:
        if error.rest is None or error.rest.rows < MIN_ROWS:
            raise
        source, problems = error.rest, error.problems
    aside = SetAside(source, claims(source.names) if claims else None, exact_only=exact_only)
    if not isinstance(source, Table):
        return arranged(source, source, False, aside)
    needed = [name for name, claim in (aside.claims or {}).items() if claim == NEEDED]
    constant = audit_columns(source, needed, problems)
    timed = Redundant("it follows from the time, which is held fixed")
    idle = dict.fromkeys((name for name in fixed_by_time(source) if name not in needed), timed)
    idle |= dict.fromkeys(constant, Redundant("it is constant"))
    if idle and claims and len(idle) < len(source.names):
        aside = replace(aside, columns=idle)
        source = source.select(name for name in source.names if name not in aside.columns)
    table = _as_numbers(source, test) if needs.numeric else source
    # The skew of a series is mostly its trend, and ranks would bend its changes.
    may_rank = needs.ranks == "if skewed" and not table.structure.serial
    ranked = needs.ranks == "always" or (may_rank and prefers_ranks(table))
    coded = with_normal_scores(table) if ranked else table
    if len(source.names) > WIDE:
        return Sample(source, coded, ranked, aside=aside)
    return arranged(source, coded, ranked, aside)


def _as_numbers(table: Table, test: str) -> Table:
    kinds = zip(table.names, table.types, table.levels, strict=True)
    if nominal := [name for name, kind, levels in kinds if kind == "categorical" and levels[2:]]:
        raise InputError(
            f"The {test} test needs numbers, but the levels of {listed(nominal)} have no order. "
            'Use test="auto", or leave such columns out.'
        )
    return as_continuous(table)
