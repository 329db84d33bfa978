"""KCI and RCoT: how often they reject, and KCI's speed and error."""

import numpy as np

from benchmarks.harness import cpu_seconds, print_table, run_studies
from latentia.data.table import Table
from latentia.evidence.independence.kernel.hsic import gram
from latentia.evidence.independence.kernel.kci import KCI
from latentia.evidence.independence.kernel.rcot import RCoT

CURVES = (lambda z: z, lambda z: 2 * np.tanh(z), np.square, lambda z: 1.5 * np.sin(2 * z), np.abs)


def common_causes(rows: int, given: int, seed: int, link: float = 0.0) -> Table:
    """X and Y as noisy, randomly chosen curves of the other columns; `link` ties Y to X's noise."""
    random = np.random.default_rng([seed, rows, given])
    causes = random.normal(size=(given, rows))
    noise = random.normal(size=rows), random.uniform(-1.7, 1.7, size=rows)
    x, y = (
        sum(CURVES[random.integers(len(CURVES))](z) for z in causes) / max(given, 1) ** 0.5
        + 0.5 * e
        for e in noise
    )
    values = np.column_stack([x, y + link * noise[0] ** 2, *causes])
    names = tuple(f"X{i}" for i in range(2 + given))
    return Table(names, ("continuous",) * len(names), ((),) * len(names), values)


def p_values(test: type, rows: int, given: int, runs: int, link: float = 0.0) -> np.ndarray:
    tables = (common_causes(rows, given, seed, link) for seed in range(runs))
    return np.array([test(table).p_value(0, 1, range(2, 2 + given)) for table in tables])


class ExactKCI(KCI):
    """KCI on whole Gram matrices, in double precision."""

    _precision = np.float64

    def _factor(self, points: np.ndarray) -> np.ndarray:
        spectrum, vectors = np.linalg.eigh(gram(points))
        return (vectors * np.sqrt(np.maximum(spectrum, 0))).T


def rejection_rows():
    for test, rows in (KCI, 300), (RCoT, 1_000):
        for given in 0, 1, 2, 4:
            size = np.mean(p_values(test, rows, given, 1_000) < 0.05)
            power = np.mean(p_values(test, rows, given, 100, link=0.25) < 0.05)
            yield test.name, rows, given, size, power


def speed_rows():
    from andrey.core.ci_kernel import KCI as AndreyKCI

    for seed, link in enumerate((0.0, 0.0, 0.06)):
        table = common_causes(2_000, 2, seed, link)
        ours, p = cpu_seconds(lambda t=table: KCI(t).p_value(0, 1, (2, 3)))
        theirs, _ = cpu_seconds(lambda t=table: AndreyKCI(t.values)(0, 1, (2, 3)), repeats=1)
        exact = ExactKCI(table).p_value(0, 1, (2, 3))
        random, _ = cpu_seconds(lambda t=table: RCoT(t).p_value(0, 1, (2, 3)))
        yield ours, theirs, theirs / ours, p, abs(p - exact), random


def rejections():
    header = ["Test", "Rows", "Given", "Of 1,000 true nulls", "Of 100 false ones"]
    print_table("Share rejected at alpha 0.05", header, rejection_rows())


def speed():
    header = ["KCI", "andrey KCI", "Ratio", "p", "Distance from the exact p", "RCoT"]
    print_table("One test on 2,000 rows with 2 given, in CPU seconds", header, speed_rows())


STUDIES = (rejections, speed)

if __name__ == "__main__":
    run_studies(STUDIES)
