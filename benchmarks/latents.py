"""Accuracy and speed of `find_latents`."""

import tracemalloc
import warnings
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import latentia as lt
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies
from tests.latent import cases, test_lavaan

SEEDS = range(50)
# No threshold was set on these.
FRESH = range(5000, 5100)


def oracle():
    def polytree(truth):
        return lt.find_latents(lt.Oracle(truth), "polytree").graph

    def exact_polytree(seed):
        truth = cases.minimal_polytree(4 + seed % 37, seed)
        return cases.same_up_to_hidden_names(polytree(truth), truth.to_cpdag())

    def equivalent_polytree(seed):
        found = polytree(truth := cases.arbitrary_polytree(seed))
        return cases.is_minimal(found.member()) and cases.same_separations(found, truth)

    def exact_hierarchy(seed):
        truth = cases.random_hierarchy(seed, sibling_edges=seed % 2)
        found = lt.find_latents(lt.Oracle(truth), "hierarchy")
        return cases.same_up_to_hidden_names(found.graph, truth)

    studies = [
        ("minimal polytrees of 4-40 nodes: exact", exact_polytree, 1000),
        ("polytrees with any hidden set: minimal and equivalent", equivalent_polytree, 500),
        ("hierarchies, half with edges among siblings: exact", exact_hierarchy, 200),
    ]
    rows = ((name, sum(map(check, range(runs))), runs) for name, check, runs in studies)
    print_table("With an oracle", ["graphs", "right", "of"], rows)


def gin():
    def cell(case, rows, noise):
        truth = cases.GIN_CASES[case]
        tally = Counter()
        for seed in SEEDS:
            try:
                found = lt.find_latents(cases.draw(truth, rows, seed, noise))
            except lt.InputError:  # Two indicators so alike that the audit takes them for copies.
                tally["refused"] += 1
                continue
            tally["clusters"] += cases.has_clusters(found, truth)
            tally["order"] += cases.has_order(found, truth)
            tally["wrong"] += cases.has_clusters(found, truth) and _has_wrong_arrow(found, truth)
        shares = "/".join(_percent(tally[key]) for key in ("clusters", "order", "wrong"))
        return shares + (f" ({tally['refused']} refused)" if tally["refused"] else "")

    designs = [(case, "peaked") for case in cases.GIN_CASES]
    designs += [("C", noise) for noise in ("exponential", "uniform", "gaussian")]
    print_table(
        "GIN: % exact clusters / % exact clusters and order / % with a reversed arrow",
        ["case", "noise", "500 rows", "2,000 rows", "10,000 rows"],
        ((c, noise, *(cell(c, n, noise) for n in (500, 2000, 10_000))) for c, noise in designs),
    )


def _has_wrong_arrow(found, truth):
    rank = {tuple(members): i for i, members in enumerate(cases.clusters_of(truth))}
    place = {h: rank[tuple(sorted(members))] for h, members in found.latents.items()}
    arrows = [(a, b) for a, glyph, b in found.graph.edges if glyph == "-->" and b in place]
    return any(place[a] > place[b] for a, b in arrows)


def samples():
    def polytree(size, rows, seed):
        truth = cases.minimal_polytree(size, seed)
        found = lt.find_latents(cases.draw_polytree(truth, rows, seed), "polytree")
        return found.graph, truth.to_cpdag()

    def hierarchy(noise, rows, seed):
        data = cases.draw(cases.TWO_LEVELS, rows, seed, noise)
        return lt.find_latents(data, "hierarchy").graph, cases.TWO_LEVELS

    def cell(run, setting, rows):
        pairs = [run(setting, rows, seed) for seed in SEEDS]
        exact = sum(cases.same_up_to_hidden_names(*pair) for pair in pairs)
        refused = sum(found is None for found, _ in pairs)
        return _percent(exact) + (f" ({_percent(refused)})" if refused else "")

    designs = [(f"polytree of {size} nodes", polytree, size) for size in (8, 14)]
    designs += [(f"two levels, {n} noise", hierarchy, n) for n in ("peaked", "exponential")]
    print_table(
        "Polytrees and hierarchies: % exact (% refused)",
        ["truth", "500 rows", "2,000 rows", "10,000 rows"],
        ((name, *(cell(run, s, n) for n in (500, 2000, 10_000))) for name, run, s in designs),
    )


def questionnaires():
    if (folder := reference_data()) is None:
        print("\nSet LATENTIA_REFERENCE_DATA for the questionnaires.")
        return
    abilities = pd.read_csv(folder / "tables/holzinger-swineford/HolzingerSwineford1939.csv")
    traits = pd.read_csv(folder / "tables/big-five/bfi.csv")
    tables = [
        ("Holzinger-Swineford", abilities.filter(regex=r"^x\d$"), lambda x: (int(x[1]) - 1) // 3),
        ("Big Five", traits.filter(regex=r"^[ACENO]\d$"), lambda item: item[0]),
    ]

    def row(name, data, scale):
        found = lt.find_latents(data)
        right = dict(Counter(map(scale, m)).most_common(1)[0] for m in found.latents.values())
        items = f"{sum(right.values())} of {data.shape[1]}"
        return name, len(found.latents), items, found.order or "none", found.fit.rmsea

    header = ["table", "latents", "items placed rightly", "order claimed", "RMSEA"]
    print_table("Questionnaires", header, (row(*table) for table in tables))


def ordinal_items():
    def share(shift, cuts):
        results = (lt.find_latents(cases.skewed_items(seed, shift, cuts)) for seed in FRESH)
        return _share(len(found.latents) == 1 for found in results)

    formats = {"five points": cases.FIVE_POINTS, "yes or no": [0]}
    print_table(
        "Five easy and five hard items of one factor: % with one latent",
        ["answers", "shift 0.5", "0.9", "1.3"],
        ((name, *(share(s, cuts) for s in (0.5, 0.9, 1.3))) for name, cuts in formats.items()),
    )


def invented():
    def share(world, method):
        return _share(bool(lt.find_latents(world(seed), method).latents) for seed in FRESH)

    def arrows(rows, method):
        results = (lt.find_latents(cases.confounded_pair(seed, rows), method) for seed in FRESH)
        return _share(bool(found.order) for found in results)

    methods, worlds = ("gin", "hierarchy"), cases.NOTHING_HIDDEN
    print_table(
        "Nothing hidden: % with a latent",
        ["truth", *methods],
        ((name, *(share(world, method) for method in methods)) for name, world in worlds.items()),
    )
    print_table(
        "Two latents with a shared cause and no edge: % with an arrow",
        ["rows", *methods],
        ((rows, *(arrows(rows, method) for method in methods)) for rows in (500, 2000, 5000)),
    )


def cross_loadings():
    def row(rows, coarse):
        tables = [cases.scales(seed, rows, cross=cases.CROSS_LOADINGS) for seed in FRESH]
        tables = list(map(cases.coarsened, tables, FRESH)) if coarse else tables
        results = list(map(lt.find_latents, tables))
        named = ({c for own in f.cross_loadings.values() for c in own} for f in results)
        right = _share(map(cases.has_scales, results, tables))
        answers = "five points" if coarse else "continuous"
        return answers, rows, right, _share(columns == {"a3", "b3"} for columns in named)

    print_table(
        "Three factors of three items, with two cross-loadings of 0.4: % right",
        ["answers", "rows", "clusters", "cross-loadings"],
        (row(rows, coarse) for coarse in (False, True) for rows in (500, 2000)),
    )


def factor_effects():
    def row(kind, found, runs):
        answers, sums = [], []
        for seed in range(FRESH.start, FRESH.start + runs):
            data, question = cases.factor_question(kind, seed)
            scales = question["latents"]
            summed = {name: data[items].sum(axis=1) for name, items in scales.items()}
            plain = data.assign(**{name: total / total.std() for name, total in summed.items()})
            sums.append(lt.effect(plain, **question | {"latents": False}))
            answers.append(_on_found_factors(data) if found else lt.effect(data, **question))
        covered = (
            _share(bool(a.interval) and a.interval[0] < 0.4 < a.interval[1] for a in each)
            for each in (answers, sums)
        )
        mean = np.mean([answer.estimate for answer in answers if answer.interval])
        return kind, "found" if found else "given", runs, mean, *covered

    designs = [(cases.FACTOR_QUESTIONS[0], True, 300)]
    designs += [(kind, False, 200) for kind in cases.FACTOR_QUESTIONS[1:]]
    print_table(
        "An effect of 0.4, with four five-point items a factor and 1,000 rows",
        ["question", "factors", "runs", "mean estimate", "% covered", "% covered with sum scores"],
        (row(*design) for design in designs),
    )


def _on_found_factors(data):
    found = lt.find_latents(data)
    x, y = (next(h for h, own in found.latents.items() if i in own) for i in ("x_1", "y_1"))
    return lt.effect(data, x, y, before=[], latents=found)


def mixed_studies():
    def row(rows, cuts):
        tallies = Counter()
        for seed in FRESH[:40]:
            data, truth = cases.mixed_study(seed, rows, cuts=cuts)
            scales = cases.items_by_factor(data)
            # A continuous outcome of one factor is like a continuous item, but for its time.
            known = None if cuts else lt.Knowledge(["*", ["quit", "sick"]])
            found = lt.discover(data, latents=True, knowledge=known)
            own = {h: items[0][0].upper() for h, items in found.latents.items()}
            tallies["scales"] += sorted(map(list, found.latents.values())) == [*scales.values()]
            summed = data.assign(**{h: data[items].sum(axis=1) for h, items in scales.items()})
            links = {frozenset(edge[::2]) for edge in truth.edges}
            rival = lt.discover(summed[list(truth.nodes)], knowledge=known)
            for name, graph in (("ours", found.graph), ("sums", rival.graph)):
                drawn = {frozenset(own.get(n, n) for n in edge[::2]) for edge in graph.edges}
                tallies[name, "false"] += len(drawn - links)
                tallies[name, "missed"] += len(links - drawn)
        errors = (
            f"{tallies[n, 'false'] / 40:.2f} / {tallies[n, 'missed'] / 40:.2f}"
            for n in ("ours", "sums")
        )
        answers = "continuous" if cuts is None else "five points"
        return answers, rows, f"{tallies['scales'] / 0.4:.0f}", *errors

    print_table(
        "Three factors among five columns, with 8 true links: false / missed links a graph",
        ["answers", "rows", "% exact scales", "latents=True", "sum scores"],
        (row(rows, cuts) for cuts in (cases.EVEN_CUTS, None) for rows in (500, 5000)),
    )


def lavaan():
    tables = {"simulated, ordinal and continuous": test_lavaan.mixed_items()}
    if folder := reference_data():
        traits = pd.read_csv(folder / "tables/big-five/bfi.csv").filter(regex=r"^[ACENO]\d$")
        tables |= {"Big Five, complete rows": traits.dropna(), "Big Five": traits}
    with TemporaryDirectory() as scratch:
        found = {name: test_lavaan.differences(t, Path(scratch)) for name, t in tables.items()}
    if None in found.values():
        print("\nInstall R with lavaan for the comparison with it.")
        return
    print_table(
        "Largest differences from lavaan; relative for errors and chi-square",
        ["table", *next(iter(found.values()))],
        ((name, *map(float, figures.values())) for name, figures in found.items()),
    )


def width():
    def row(items, coarse):
        cells = []
        for factors in (24 // items, 240 // items):
            data = cases.scales(0, 2000, factors, items)
            data = cases.coarsened(data, 0) if coarse else data
            cells.append(cpu_seconds(partial(lt.find_latents, data), repeats=2))
        (few, _), (many, found) = cells
        answers = "five points" if coarse else "continuous"
        return answers, items, few, many, many / few, cases.has_scales(found, data)

    print_table(
        "CPU seconds on 2,000 rows",
        ["answers", "items a factor", "24 items", "240 items", "ratio", "exact clusters"],
        (row(items, coarse) for coarse in (False, True) for items in (4, 8, 24)),
    )


def _chain(latents, rows):
    names = "ABCDEFGHIJKLMNOPQRST"[:latents]
    truth = cases.measured(" ".join(map(">".join, pairwise(names))), **dict.fromkeys(names, 3))
    return truth, cases.draw(truth, rows, seed=0, weights=(0.5, 1.0))


def scale():
    def row(rows):
        truth, data = _chain(20, rows)
        seconds, found = cpu_seconds(lambda: lt.find_latents(data), repeats=1)
        tracemalloc.start()
        lt.find_latents(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{rows:,}", seconds, round(peak / 1e6), cases.has_order(found, truth)

    header = ["rows", "CPU seconds", "peak MB", "exact clusters and order"]
    print_table("GIN on 60 columns", header, map(row, (25_000, 100_000)))


def peer():
    import andrey

    _, data = _chain(4, 2000)
    ours, _ = cpu_seconds(lambda: lt.find_latents(data))
    with warnings.catch_warnings(action="ignore"):
        theirs, _ = cpu_seconds(lambda: andrey.gin(np.asarray(data)), repeats=1)
    header = ["Latentia, CPU seconds", "andrey, CPU seconds", "ratio"]
    print_table("GIN on 12 columns and 2,000 rows", header, [(ours, theirs, round(theirs / ours))])


def _share(hits):
    return f"{100 * np.mean(list(hits)):.0f}"


def _percent(count):
    return f"{100 * count / len(SEEDS):.0f}"


STUDIES = (
    oracle, gin, samples, ordinal_items, invented, cross_loadings, factor_effects, mixed_studies,
    questionnaires, lavaan, width, scale, peer,
)  # fmt: skip

if __name__ == "__main__":
    run_studies(STUDIES)
