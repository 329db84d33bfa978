"""Whether the default search's marks hold on real tables, as often as it says they do."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, run_studies
from benchmarks.real_tables import Ordered, ordered_tables
from benchmarks.worlds import WORLDS, world
from latentia.discovery.results.discovery import Discovery
from latentia.discovery.run import Run
from latentia.graph.edges import MARKS

# Neither these tables nor these seeds were used in fitting.
REAL = "reference", "held_back"
SEEDS = range(1_000, 1_100)
BANDS = 0, 0.5, 0.7, 0.85, 0.95, 0.99, 1


def across_tiers(table: Ordered, graph: lt.Graph) -> Iterator[tuple[str, str, str]]:
    """Each link between two tiers, read from its earlier end."""
    for a, _, b in graph.edges:
        if table.tier[a] != table.tier[b]:
            early, late = sorted((a, b), key=table.tier.__getitem__)
            yield early, str(graph.edge(early, late)), late


def tally(tables: list[Ordered], graphs: list[lt.Graph]) -> tuple[int, int, int, int]:
    """Links, arrowheads with time and against it, and the `-->` among the latter."""
    seen = Counter(
        g for each in zip(tables, graphs, strict=True) for _, g, _ in across_tiers(*each)
    )
    forward = sum(count for glyph, count in seen.items() if glyph.endswith(">"))
    backward = sum(count for glyph, count in seen.items() if glyph.startswith("<"))
    return seen.total(), forward, backward, seen["<--"]


@cache
def _searched(group: str) -> list[tuple[Ordered, Discovery]]:
    return [(table, lt.discover(table.data)) for table in ordered_tables(group)]


def real() -> None:
    def rows() -> Iterator[tuple]:
        for group in (*REAL, "fitting"):
            tables, found = map(list, zip(*_searched(group), strict=True))
            name = f"{group} ({len(tables)})"
            yield name, "auto", *tally(tables, [each.graph for each in found])
            yield name, "with leanings", *tally(tables, [each.graph.favoured() for each in found])
            for method in ("icd", "boss") if group in REAL else ():
                yield (
                    name,
                    method,
                    *tally(tables, [lt.discover(t.data, method).graph for t in tables]),
                )

    header = [
        "Tables",
        "Search",
        "Links across tiers",
        "With time",
        "Against time",
        "Of those, -->",
    ]
    print_table("Arrowheads on real tables", header, rows())


def judged(found: Discovery, truth: lt.Graph | dict[str, int]) -> Iterator[tuple[str, float, bool]]:
    for each in found.confidences:
        glyph = truth.edge(each.a, each.b) if isinstance(truth, lt.Graph) else None
        if isinstance(truth, lt.Graph):
            yield "edge", each.edge, glyph is not None
        for side, (at, node, other) in enumerate(
            ((each.at_a, each.a, each.b), (each.at_b, each.b, each.a))
        ):
            if at and isinstance(truth, lt.Graph):
                true = glyph and ("tail", "arrow")[MARKS[glyph][side] - 1]
                yield at.mark, at.confidence, at.mark == true
            elif at and at.mark == "arrow" and truth[node] != truth[other]:
                yield at.mark, at.confidence, truth[node] > truth[other]


def calibration() -> None:
    marks = [("real", *m) for g in REAL for t, found in _searched(g) for m in judged(found, t.tier)]
    for name in WORLDS:
        studies = (world(name, seed) for seed in SEEDS)
        marks += [
            (name, *m) for s in studies for m in judged(lt.discover(s.data), s.graph.to_mag())
        ]
    frame = pd.DataFrame(marks, columns=["world", "what", "confidence", "right"])
    frame["band"] = pd.cut(frame.confidence, BANDS, right=False)

    def row(name: str, rows: pd.DataFrame) -> tuple[str, ...]:
        bands = rows.groupby("band", observed=False).right
        return name, *(f"{r.mean():.0%} of {len(r):,}" if len(r) else "" for _, r in bands)

    heads, simulated = frame[frame.what == "arrow"], frame[frame.world != "real"]
    rows = [row(f"Arrowheads, {name}", each) for name, each in heads.groupby("world", sort=False)]
    rows += [row(f"{name}s, all simulated", each) for name, each in simulated.groupby("what")]
    header = ["Confidence", *(f"{a:g} to {b:g}" for a, b in pairwise(BANDS))]
    print_table("The share that is right, by stated confidence", header, rows)


def cost() -> None:
    def row(name: str, tables: list[pd.DataFrame]) -> tuple[str, float]:
        def search() -> list[Discovery]:
            return [lt.discover(table, workers=1) for table in tables]

        weigh, ratios = Run.weigh, []
        for _ in range(5):
            weighed = cpu_seconds(search, 2)[0]
            Run.weigh = lambda *_: None
            ratios.append(weighed / cpu_seconds(search, 2)[0])
            Run.weigh = weigh
        return name, float(np.median(ratios))

    def simulated(columns: int, rows: int) -> tuple[str, list[pd.DataFrame]]:
        design = {"degree": 3, "hidden": columns // 10}
        studies = (lt.simulate(columns, rows, seed=seed, **design) for seed in SEEDS[:5])
        return f"{columns} x {rows:,}", [study.data for study in studies]

    designs = [simulated(*size) for size in ((20, 5000), (50, 5000), (50, 500), (200, 5000))]
    designs.append(("reference", [table.data for table in ordered_tables("reference")]))
    title = "Time with confidences, as a multiple of that without"
    print_table(title, ["Tables", "Ratio"], (row(*design) for design in designs))


if __name__ == "__main__":
    run_studies((real, calibration, cost))
