"""The understudy and the neural kernels against exact answers."""

import subprocess
import sys
import time
from dataclasses import astuple
from pathlib import Path

import numpy as np

import latentia as lt
from benchmarks import neural_asia as asia
from benchmarks import neural_digits as digits
from benchmarks.harness import cpu_seconds, print_table, reference_data, run_studies
from latentia.neural import Training

STRATEGIES = {"plain": {"strategy": "plain"}, "REG": {}, "COR": {"strategy": "cor"}}
ERRORS = ["Total MAE", "Sample MAE", "Violation"]
REMOVED = ["tub xray", "lung xray", "smoke lung", "tub dysp", "asia tub"]
ADDED = ["smoke dysp", "tub bronc", "lung bronc", "asia dysp", "asia xray"]


def spread(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}"


def asia_errors(rows, repetitions, graph=asia.GRAPH, options=None):
    """The three errors over fresh samples: of an understudy, or without options of the tables."""
    found = []
    for seed in range(repetitions):
        sample = asia.draw(rows, np.random.default_rng([rows, seed]))
        if options is None:
            answers = asia.exact(asia.QUESTIONS, asia.counted_joint(sample, graph))
        else:
            answers = asia.answers(lt.understudy(asia.frame(sample), graph, seed=seed, **options))
        found.append(astuple(asia.errors(answers)))
    total, sample, violation = np.transpose(found)
    return [
        spread(total),
        spread(sample),
        f"{violation.mean():.1e}" if violation.max() > 1e-20 else 0,
    ]


def published_recipe():
    """One hidden layer of 50, 500 epochs in batches of 16, no early stop and no averaging."""

    def rows():
        for size, repetitions in (100, 10), (1000, 5):
            plain = Training((50,), 0.001, 0, 16, size // 16 * 500, held_out=0, average=False)
            others = {f"REG {a}": {"penalty": a} for a in (1, 100)} if size == 100 else {}
            yield size, "tables", *asia_errors(size, 10)
            for name, options in (STRATEGIES | others).items():
                yield (
                    size,
                    name,
                    *asia_errors(size, repetitions, options=options | {"training": plain}),
                )

    print_table("Asia, trained as by Rabaey et al.", ["Rows", "Model", *ERRORS], rows())


def defaults():
    def rows():
        for size in 100, 1000, 10_000:
            for name, options in ({"tables": None} | STRATEGIES).items():
                yield size, name, *asia_errors(size, 5, options=options)

    print_table("Asia, default training (5 samples)", ["Rows", "Model", *ERRORS], rows())


def wrong_graphs():
    def rows():
        yield row("none", asia.GRAPH)
        for edge in ((a, "-->", b) for a, b in map(str.split, REMOVED + ADDED)):
            changed = asia.GRAPH.replace(edges={*asia.GRAPH.edges} ^ {edge})
            yield row(
                f"{'remove' if edge in asia.GRAPH.edges else 'add'} {' '.join(edge)}", changed
            )

    def row(change, graph):
        models = None, STRATEGIES["REG"], STRATEGIES["COR"]
        return change, *(asia_errors(100, 5, graph, options)[1] for options in models)

    header = ["Change to the graph", "Tables", "REG", "COR"]
    print_table("Asia with one wrong edge: sample MAE at 100 rows (5 samples)", header, rows())


def alarm():
    folder = reference_data()
    if folder is None:
        print("\nalarm needs networks/alarm.bif under LATENTIA_REFERENCE_DATA.")
        return
    truth = lt.read_model(folder / "networks" / "alarm.bif")
    table, rng = truth.sample(10_000, seed=0), np.random.default_rng(0)
    cases = truth.sample(1000, seed=1).to_dict("records")
    orders = [rng.permutation(truth.order).tolist() for _ in cases]
    questions = [
        [
            (o[0], {n: case[n] for n in o[1 : 1 + size]})
            for o, case in zip(orders, cases, strict=True)
        ]
        for size in (3, 18, 36)
    ]

    def error(ask, asked):
        pairs = ((truth.query(*question), ask(*question)) for question in asked)
        return np.mean([np.mean([abs(p[state] - q[state]) for state in p]) for p, q in pairs])

    def rows():
        yield (
            "evidence ignored",
            *(error(lambda t, _: truth.query(t), q) for q in questions),
            "",
            "",
        )
        seconds, tables = cpu_seconds(lambda: lt.fit(truth.graph, table, prior="k2"), 1)
        yield "tables", *(error(tables.query, q) for q in questions), 0, seconds
        for name, options in STRATEGIES.items():
            started = time.process_time()
            model = lt.understudy(table, truth.graph, **options)
            seconds = time.process_time() - started
            yield name, *(error(model.query, q) for q in questions), model.violation, seconds

    header = ["Model", "3 observed", "18 observed", "36 observed", "Violation", "CPU s"]
    print_table("alarm, 10,000 rows: MAE against exact inference on 1,000 queries", header, rows())


def embeddings():
    def fitted(size, width, signal, seed):
        rng = np.random.default_rng([size, width, seed])
        centre, sample = np.full(width, signal / np.sqrt(width)), asia.draw(size, rng)
        graph = f"{asia.GRAPH}; lung --> note"
        arrays = {"note": asia.embedded(sample, centre, rng)}
        return lt.understudy(asia.frame(sample), graph, arrays=arrays, seed=seed), centre, rng

    def posterior(size, width):
        found = [asia.embedding_gaps(*fitted(size, width, 2.0, seed)) for seed in range(3)]
        gaps, exact = np.hstack(found)
        doubtful = gaps[(exact > 0.1) & (exact < 0.9)].mean()
        return size, width, gaps.mean(), np.quantile(gaps, 0.95), doubtful

    def noise(width, seed):
        model, centre, rng = fitted(2000, width, 0.0, seed)
        fresh = asia.draw(20_000, rng)
        shown = {"note": asia.embedded(fresh, centre, rng)}
        return [
            asia.held_out_loss(model, fresh, np.random.default_rng(0), a) for a in (None, shown)
        ]

    header = ["Rows", "Length", "Mean error", "95th percentile", "Mean where 0.1 < P < 0.9"]
    sizes = (10_000, 8), (10_000, 64), (2000, 64)
    print_table(
        "P(lung | embedding, ...) against the exact posterior (3 samples)",
        header,
        (posterior(*s) for s in sizes),
    )
    losses = (
        [w, *(f"{x:.4f}" for x in np.mean([noise(w, s) for s in range(3)], axis=0))]
        for w in (8, 64)
    )
    header = ["Length", "Loss without it", "Loss with it"]
    print_table(
        "An embedding of pure noise, 2,000 rows: loss on fresh rows (3 samples)", header, losses
    )


def images():
    def row(seed):
        train, test = digits.split(seed)
        seconds, model = cpu_seconds(lambda: train.fit(seed), 1)
        judge = test.judge()
        understudy = lt.understudy(
            train.table, digits.GRAPH, arrays={"image": train.images}, seed=seed
        )
        found = understudy.query_rows("digit", arrays={"image": test.images}).probabilities
        return (
            seed,
            digits.inferred(model, test),
            digits.recognised(model, judge),
            digits.recognised_counterfactuals(model, test, judge),
            np.mean(found.idxmax(axis=1) == test.table["digit"]),
            seconds,
        )

    header = ["Split", "Digit inferred", "do(digit) recognised", "Counterfactual recognised"]
    header += ["Digit inferred by an understudy", "CPU s to fit the VAE"]
    print_table("digit --> image <-- style", header, map(row, range(3)))


def speed():
    script = """
import time, numpy, latentia as lt
from benchmarks import neural_asia as asia
table = asia.frame(asia.draw(1000, numpy.random.default_rng(0)))
lt.understudy(table, asia.GRAPH, strategy="{}")
print(time.process_time())
"""

    def row(strategy):
        command = [sys.executable, "-c", script.format(strategy)]
        return strategy, float(subprocess.run(command, capture_output=True, check=True).stdout)

    title = "Asia, 1,000 rows: a fresh process, with imports and compiling"
    print_table(title, ["Strategy", "CPU s"], map(row, ("plain", "reg", "cor")))


def pictures():
    train, test = digits.split(0)
    folder = Path(__file__).parents[1] / "docs" / "images"
    folder.mkdir(exist_ok=True)
    digits.save_pictures(train.fit(0), test, folder)


STUDIES = [speed, published_recipe, defaults, wrong_graphs, alarm, embeddings, images]


if __name__ == "__main__":
    run_studies(STUDIES, pictures)
