"""Whether verdicts that come from the data hold on real tables and in dense worlds."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations

import numpy as np

import latentia as lt
from benchmarks.arrows import REAL, across_tiers
from benchmarks.harness import print_table, run_studies
from benchmarks.real_tables import ordered_tables
from benchmarks.worlds import dense_ten

SEEDS = range(1_000, 1_200)
CONFIDENT = "supported", "not_a_cause"


def real() -> None:
    def row(group: str) -> tuple:
        forward, backward = Counter[str](), Counter[str]()
        for table in ordered_tables(group):
            found = lt.discover(table.data)
            for early, _, late in across_tiers(table, found.graph):
                for tally, pair in ((forward, (early, late)), (backward, (late, early))):
                    with suppress(lt.InputError):
                        tally[lt.effect(table.data, *pair, graph=found).verdict] += 1
        wrong = forward["not_a_cause"], backward["supported"]
        return group, forward.total(), *wrong, backward["not_a_cause"], forward["supported"]

    header = ["Tables", "Links", "Earlier is no cause (wrong)", "Effect on the past (wrong)"]
    header += ["Later is no cause", "Effect on the future"]
    print_table("Verdicts on real links, without `before`", header, map(row, REAL))


def dense_answers(seeds: range, ordered: bool) -> Iterator[tuple[str, bool]]:
    """The verdict on five random pairs of each model, and whether its interval misses."""
    for seed in seeds:
        study, rng = dense_ten(seed), np.random.default_rng(seed)
        order = [n for n in study.graph.topological_order() if n in study.graph.measured]
        for x, y in rng.permutation(list(permutations(order, 2)))[:5].tolist():
            x, y = sorted((x, y), key=order.index) if ordered else (x, y)
            answer = lt.effect(study.data, x, y, order[: order.index(x)] if ordered else None)
            low, high = answer.interval or (-np.inf, np.inf)
            yield answer.verdict, not low <= study.effect(x, y) <= high


def dense() -> None:
    def row(ordered: bool) -> tuple:
        answers = list(dense_answers(SEEDS, ordered))
        missed = [miss for verdict, miss in answers if verdict in CONFIDENT]
        told = "all earlier columns" if ordered else "nothing"
        return told, len(answers), f"{len(missed) / len(answers):.1%}", f"{np.mean(missed):.1%}"

    header = ["`before`", "Questions", "Supported or no cause", "Of those, miss the truth"]
    print_table("Dense worlds with weak edges", header, map(row, (False, True)))


if __name__ == "__main__":
    run_studies((real, dense))
