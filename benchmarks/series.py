"""Searches over a window of lags, beside tigramite's LPCMCI where that is installed."""

import importlib.util
from collections import Counter

import latentia as lt
from benchmarks.brute_force import window_edges
from benchmarks.harness import cpu_seconds, print_table, run_studies
from latentia.graph.lags import lagged, split

SEEDS = range(1000, 1050)
Link = tuple[str, str, str]


def process(seed: int):
    return lt.simulate(6, 1000, hidden=2, lags=2, seed=seed)


def ours(data, method: str = "auto") -> list[Link]:
    return list(lt.discover(data, method, lags=2, workers=1).graph.edges)


def lpcmci(data) -> list[Link]:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.lpcmci import LPCMCI

    search = LPCMCI(DataFrame(data.to_numpy()), ParCorr())
    graph, names = search.run_lpcmci(tau_max=2, pc_alpha=0.01)["graph"], data.columns
    return [
        (lagged(a, lag), graph[i, j, lag], b)
        for i, a in enumerate(names)
        for j, b in enumerate(names)
        for lag in range(3)
    ]


def between_series(edges, glyphs) -> set[tuple[str, str]]:
    ending = ((a, b) for a, glyph, b in edges if glyph in glyphs and not split(b)[1])
    return {(a, b) for a, b in ending if split(a)[0] != b}


def scores(search, seeds=SEEDS) -> list[float]:
    """An arrow is right if the process has that very edge, at that lag."""
    counts, seconds = Counter[str](), 0.0
    search(process(0).data)
    for truth in map(process, seeds):
        spent, edges = cpu_seconds(lambda truth=truth: search(truth.data), repeats=1)
        true = between_series(truth.graph.subgraph(truth.graph.measured).edges, ["-->"])
        counts["true"] += len(true)
        seconds += spent
        for kind, glyphs in (("firm", ["-->"]), ("any", ["-->", "o->"])):
            drawn = between_series(edges, glyphs)
            counts.update({kind: len(drawn), f"{kind} right": len(drawn & true)})
    shares = [
        counts[f"{kind} right"] / max(counts[of], 1)
        for kind in ("firm", "any")
        for of in (kind, "true")
    ]
    return [*shares, seconds / len(seeds)]


def arrows() -> None:
    searches = {"default": ours, "ICD": lambda data: ours(data, "icd")}
    if importlib.util.find_spec("tigramite"):
        searches["LPCMCI"] = lpcmci
    print_table(
        "Arrows between 6 measured series, with 2 hidden ones, 1,000 steps and 2 lags",
        ["Search", "Precision of -->", "Recall", "Precision with o->", "Recall", "CPU seconds"],
        ([name, *scores(search)] for name, search in searches.items()),
    )


def exactness() -> None:
    def is_exact(seed: int, lags: int) -> bool:
        size = 3 if lags == 1 else 2
        graph = lt.simulate(size, 1, hidden=1, lags=lags, degree=1.4, seed=seed).graph
        return set(lt.discover(lt.Oracle(graph), lags=lags).graph.edges) == window_edges(
            graph, lags
        )

    print_table(
        "With the oracle, against brute force; one series is hidden",
        ["Measured series", "Lags", "Processes", "Exact"],
        (
            [4 - lags, lags, 150, sum(is_exact(s, lags) for s in range(1000, 1150))]
            for lags in (1, 2)
        ),
    )


def wide() -> None:
    truth = lt.simulate(100, 5000, hidden=10, lags=3, seed=1000)
    ours(process(0).data)
    seconds, found = cpu_seconds(lambda: lt.discover(truth.data, lags=3, workers=1), repeats=1)
    true = between_series(truth.graph.subgraph(truth.graph.measured).edges, ["-->"])
    drawn = between_series(found.graph.edges, ["-->"])
    print_table(
        "100 series of 5,000 steps, with 10 hidden ones and 3 lags",
        ["CPU seconds", "Complete", "Precision of -->", "Recall"],
        [
            [
                seconds,
                found.complete,
                len(drawn & true) / max(len(drawn), 1),
                len(drawn & true) / len(true),
            ]
        ],
    )


if __name__ == "__main__":
    run_studies([arrows, wide, exactness])
