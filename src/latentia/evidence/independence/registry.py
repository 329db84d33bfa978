"""The table of independence tests, and the choice among them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from latentia.data.table import Table
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.independence.chi_square import CountTest
from latentia.evidence.independence.design_based import DesignBasedTest
from latentia.evidence.independence.error_corrected import ErrorCorrected
from latentia.evidence.independence.fisher_z import FisherZ
from latentia.evidence.independence.function import FunctionTest, TestFunction
from latentia.evidence.independence.kernel.kci import KCI
from latentia.evidence.independence.kernel.rcot import RCoT
from latentia.evidence.independence.mixed import MixedTest
from latentia.evidence.independence.recheck import Rechecked
from latentia.evidence.independence.wide import WideTest
from latentia.evidence.sample import Sample
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.wording import counted, listed

# Five ordered levels and two given columns make 625 cells, too sparse for most tables.
MAX_COUNTED_LEVELS = 4


@dataclass(frozen=True)
class Specification:
    """`build` binds a test to a sample, given a seed.

    `numeric` tests read levels as numbers. `ranks` says when continuous columns give way to their
    normal scores. A `scorable` test looks for what the order search's score can see.
    """

    build: Callable[[Sample, int], IndependenceTest]
    assumption: str = ""
    numeric: bool = False
    ranks: Literal["never", "if skewed", "always"] = "never"
    needs_rows: bool = True
    scorable: bool = True


def _by_moments(sample: Sample, seed: int) -> IndependenceTest:
    if sample.structure.bears_on_moments:
        return DesignBasedTest(sample)
    if sample.wide:
        return WideTest(sample)
    if sample.level_counts.any() or sample.heavy_gaps or sample.coarse:
        return MixedTest(sample)
    return FisherZ(sample.names, sample.moments)


def _by_counts(sample: Sample, name: str) -> IndependenceTest:
    if continuous := [n for n, kind in sample.types.items() if kind == "continuous"]:
        raise InputError(
            f"The {name} test needs discrete columns, unlike {listed(continuous)}. "
            'Use test="auto", or declare them with `types`.'
        )
    structure = sample.structure
    if structure.weights is not None or structure.times is not None:
        _require_plain_rows(sample, name)
    pair_rows = sample.moments.pair_rows if structure.dependent else None
    return CountTest(sample.rows_as_read, name, pair_rows)


def _require_plain_rows(sample: Sample, test: str) -> Table:
    if (structure := sample.structure).bears_on_moments:
        roles = [role for role in structure.columns if role != "strata"]
        raise InputError(
            f"The {test} test cannot allow for the rows' "
            f'{listed(f"{role} ({structure.columns[role]})" for role in roles)}. Use test="auto".'
            + "".join(f" If there is no {role}, pass {role}=False." for role in structure.found)
        )
    return sample.rows_as_read


TESTS = {
    "auto": Specification(_by_moments, ranks="if skewed", needs_rows=False),
    "fisher_z": Specification(
        _by_moments, "Relations are linear, or close to it.", numeric=True, needs_rows=False
    ),
    "rank": Specification(
        _by_moments,
        "Relations are linear once each column is put on a normal scale.",
        numeric=True,
        ranks="always",
    ),
    "chi2": Specification(lambda sample, seed: _by_counts(sample, "chi2")),
    "g2": Specification(lambda sample, seed: _by_counts(sample, "g2")),
    "mixed": Specification(
        _by_moments,
        "Causes act additively, and linearly where they are continuous.",
        ranks="if skewed",
    ),
    "kci": Specification(
        lambda sample, seed: KCI(_require_plain_rows(sample, "kci"), seed), scorable=False
    ),
    "rcot": Specification(
        lambda sample, seed: RCoT(_require_plain_rows(sample, "rcot"), seed), scorable=False
    ),
}


def check_test(test: str | TestFunction) -> None:
    if not callable(test):
        check_choice("test", test, TESTS)


def choose_test(
    sample: Sample, test: str | TestFunction = "auto", seed: int = 0
) -> IndependenceTest:
    """The test over `sample.names`. The sample should have been prepared for the same `test`."""
    check_test(test)
    if callable(test):
        return FunctionTest(sample.names, test)
    name = _suited_to(sample) if test == "auto" else test
    chosen = TESTS[name].build(sample, seed)
    by_moments, structure = (
        isinstance(chosen, FisherZ | MixedTest | DesignBasedTest),
        sample.structure,
    )
    rechecked = by_moments and TESTS[test].ranks == "if skewed" and not structure.serial
    if rechecked and sample.irregular.sum() > 1:
        chosen = Rechecked(chosen, sample)
    if isinstance(sample.source, Table) and sample.source.errors:
        chosen = ErrorCorrected(chosen, sample)
    chosen.name = name
    if structure.groups is not None:
        chosen.notes += ("Links are those of all rows together, within and between groups alike.",)
    if structure.serial:
        chosen.notes += ("Links are those within one period. One that takes longer may not show.",)
    if sample.ranked:
        chosen.notes += ("Continuous columns were compared by their ranks.",)
    if test == "auto":
        chosen.notes += _scale_rule(sample)
    if isinstance(sample.source, Table) and sample.has_gaps:
        by_em = by_moments and (
            structure.bears_on_moments or not (sample.wide or sample.heavy_gaps)
        )
        chosen.notes += (_gap_rule(sample.source, by_em),)
    return chosen


def _suited_to(sample: Sample) -> str:
    if not sample.level_counts.any():
        return "rank" if sample.ranked else "fisher_z"
    types = sample.types
    long_scale = any(
        types[name] == "ordinal" and count > MAX_COUNTED_LEVELS
        for name, count in zip(sample.names, sample.level_counts, strict=True)
    )
    return "chi2" if sample.all_discrete and not long_scale else "mixed"


def _scale_rule(sample: Sample) -> tuple[str, ...]:
    coded = dict(zip(sample.names, sample.level_counts.tolist(), strict=True))
    scales = [name for name, kind in sample.types.items() if kind == "ordinal" and not coded[name]]
    if not scales:
        return ()
    reading = (
        "coarse views of normal responses, which fits better than their own values do. Links are "
        "those of the responses, so adjusting for such a column leaves some confounding"
        if sample.coarse
        else "numbers, as their relations mostly rise or fall throughout"
    )
    return (
        f"Ordered columns ({listed(scales, most=6)}) were read as {reading}. "
        'test="mixed" reads them level by level.',
    )


def _gap_rule(table: Table, by_em: bool) -> str:
    gapped = sorted(zip(-table.missing, table.names, strict=True))
    filled = (f"{name} in {table.rows + lack:,}" for lack, name in gapped if lack)
    rule = (
        "Correlations come from all rows by EM, and each test counts only the rows complete on "
        "its own columns"
        if by_em
        else "Each test uses the rows complete on its own columns"
    )
    return (
        f"Some cells are missing; of {counted(table.rows, 'row')}, these columns are filled in "
        f"fewer: {listed(filled, most=6)}. {rule}. This assumes that cells are missing "
        "completely at random."
    )
