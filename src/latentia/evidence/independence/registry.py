"""From the `test` option to a test bound to the data."""

from importlib import import_module

from latentia.data.table import Table
from latentia.evidence.independence.batch import IndependenceTest
from latentia.evidence.independence.chi_square import CountTest
from latentia.evidence.independence.fisher_z import FisherZ
from latentia.evidence.independence.function import FunctionTest, TestFunction
from latentia.evidence.independence.mixed import MixedTest
from latentia.evidence.independence.recheck import Rechecked
from latentia.evidence.sample import Sample
from latentia.runtime.errors import InputError, check_choice
from latentia.runtime.wording import counted, listed

TESTS = ("auto", "fisher_z", "rank", "chi2", "g2", "mixed", "kci", "rcot")
_KERNEL_TESTS = {"kci": "KCI", "rcot": "RCoT"}

# Tables of ordered levels beyond this many soon get too sparse to count in.
MAX_COUNTED_LEVELS = 4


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
    chosen = _build(sample, name, seed)
    by_moments = isinstance(chosen, FisherZ | MixedTest)
    if by_moments and test in ("auto", "mixed") and sample.irregular.sum() > 1:
        chosen = Rechecked(chosen, sample)
    chosen.name = name
    if sample.ranked:
        chosen.notes += ("Continuous columns were compared by their ranks.",)
    if isinstance(sample.source, Table) and sample.has_gaps:
        by_em = by_moments and not (sample.wide or sample.heavy_gaps)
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


def _build(sample: Sample, name: str, seed: int) -> IndependenceTest:
    if name in _KERNEL_TESTS:
        module = import_module(f"latentia.evidence.{name}")
        return getattr(module, _KERNEL_TESTS[name])(sample.table, seed)
    if name in ("chi2", "g2"):
        assert sample.table is not None
        if continuous := [n for n, kind in sample.types.items() if kind == "continuous"]:
            raise InputError(
                f"The {name} test needs discrete columns, unlike {listed(continuous)}. "
                'Use test="auto", or declare them with `types`.'
            )
        return CountTest(sample.table, name)
    if sample.level_counts.any() or sample.wide or sample.heavy_gaps:
        return MixedTest(sample)
    return FisherZ(sample.names, sample.moments)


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
        f"fewer: {listed(filled, most=6)}. {rule}. This assumes that cells are missing by chance."
    )
