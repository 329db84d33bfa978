"""Ratios, subgroups, mediation, dose curves and small studies: coverage, and peers."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import latentia as lt
from benchmarks import analysis_studies as studies
from benchmarks.analysis_studies import BEFORE, CURVES, ROW_EFFECTS
from benchmarks.effect_studies import STUDIES as ESTIMATOR_STUDIES
from benchmarks.harness import cpu_seconds, print_table, run_studies

# Limits were chosen on seeds below 1,000.
FRESH = range(10_000, 10_500)
SETTINGS: dict[str, dict[str, Any]] = {
    "risk ratios, 450 rows": {"scale": "ratio", "risk": True, "rows": 450},
    "means, 300 rows": {"scale": "difference", "risk": False, "rows": 300},
    "odds ratios, 40 clinics": {"scale": "odds_ratio", "risk": True, "clinics": 40},
}
effect = partial(lt.effect, treatment="x", outcome="y", workers=1)


def holds(interval: Any, truth: float) -> bool:
    return bool(interval[0] <= truth <= interval[1])


def hits(seeds: range, scale: str, **design: Any) -> dict[str, list[bool]]:
    truth = studies.true_effects(scale, design["risk"], "clinics" in design)
    group, found = "clinic" if "clinics" in design else None, defaultdict(list)
    for seed in seeds:
        data = studies.mediated(np.random.default_rng(seed), **design)
        answer = effect(data, before=BEFORE, scale=scale, by="g", through="m", group=group)
        if not (answer.direct and answer.indirect):
            continue
        for name, part in (
            ("total", answer),
            ("direct", answer.direct),
            ("indirect", answer.indirect),
        ):
            found[name].append(holds(part.interval, truth[name]))
        groups = {level: each for level, each in answer.subgroups.items() if each.interval}
        found["subgroup"] += [holds(g.interval, truth[level]) for level, g in groups.items()]
        found["all"].append(all(holds(g.simultaneous, truth[k]) for k, g in groups.items()))
    return found


def coverage(settings=SETTINGS, runs=None):
    header = ["Study", "Runs", "Total", "Direct", "Indirect", "A subgroup", "All subgroups at once"]
    found = ((name, hits(FRESH[:runs], **setting)) for name, setting in settings.items())
    rows = ([n, len(f["total"]), *(f"{np.mean(v):.1%}" for v in f.values())] for n, f in found)
    print_table("95% intervals", header, rows)


def coverage_by_weighting():
    coverage({"risk ratios, 1,600 rows": {"scale": "ratio", "risk": True, "rows": 1600}}, 200)


def curve_figures(seeds: range, curve: str, twist: float = 0.0) -> tuple[list[bool], ...]:
    """Whether the band holds the curve, whether the interval holds the slope, and its error."""
    height, slope = CURVES[curve]
    doses = studies.dosed(np.random.default_rng(0), curve, studies.POPULATION // 4)
    truth, found = float((slope(doses.x) + 2 * twist * doses.a * doses.x).mean()), []
    for seed in seeds:
        data = studies.dosed(np.random.default_rng(seed), curve, twist=twist)
        if (answer := effect(data, before=BEFORE, doses="auto")).doses:
            band = all(holds(point.interval, height(point.dose)) for point in answer.doses)
            found.append((band, holds(answer.interval, truth), answer.estimate / truth - 1))
    return tuple(map(list, zip(*found, strict=True)))


def curves():
    cases = [
        *((name, name, 0) for name in ("a plateau", "a threshold")),
        ("a wrong outcome model", "a plateau", 0.3),
    ]
    rows = (
        [name, *(f"{np.mean(each):.1%}" for each in curve_figures(FRESH, *rest))]
        for name, *rest in cases
    )
    header = ["Curve", "The band holds all of it", "The mean slope is covered", "Its bias"]
    print_table("Dose curves on 1,000 rows", header, rows)


def false_modifiers():
    def claimed(seed: int) -> bool:
        data = studies.nonlinear(np.random.default_rng(seed), "the same for all", 480)[0]
        return bool(effect(data, before=[f"z{at}" for at in range(6)], by="auto").modifiers)

    share = f"{np.mean([claimed(seed) for seed in FRESH]):.1%}"
    print_table("One effect for all of 480 rows", ["Runs", "Claimed"], [[len(FRESH), share]])


def double_ml(data: Any, names: list[str]) -> float:
    from doubleml import DoubleMLData, DoubleMLIRM
    from lightgbm import LGBMClassifier, LGBMRegressor

    # Shallow, slow trees. LightGBM's defaults overfit the propensity score, and err far more.
    trees = {"n_estimators": 300, "learning_rate": 0.05, "max_depth": 3, "n_jobs": 1, "verbose": -1}
    models = LGBMRegressor(**trees), LGBMClassifier(**trees | {"n_estimators": 100})
    return float(DoubleMLIRM(DoubleMLData(data, "y", "x", names), *models).fit().coef[0])


def causal_forest(data: Any, names: list[str]) -> np.ndarray:
    from econml.dml import CausalForestDML

    forest = CausalForestDML(discrete_treatment=True, n_jobs=1, random_state=0)
    return forest.fit(data.y, data.x, X=data[names]).effect(data[names])


def peer_rows(rivals: str, runs: int) -> Iterator[list[Any]]:
    names = [f"z{at}" for at in range(10)]
    calls = (
        lambda data: effect(data, before=names).estimate,
        partial(double_ml, names=names),
    )
    if rivals == "rows":
        calls = (
            lambda data: effect(data, before=names, by="auto").by_row().effect.to_numpy(),
            partial(causal_forest, names=names),
        )
    for call in calls:
        call(studies.nonlinear(np.random.default_rng(0), "a line")[0])
    for at, kind in enumerate(ROW_EFFECTS):
        squares, seconds = np.zeros((2, 2))
        for seed in FRESH[at * runs :][:runs]:
            data, truth = studies.nonlinear(np.random.default_rng(seed), kind)
            for side, call in enumerate(calls):
                spent, found = cpu_seconds(partial(call, data), 1)
                error = found - (truth if rivals == "rows" else truth.mean())
                squares[side], seconds[side] = (
                    squares[side] + np.mean(error**2),
                    seconds[side] + spent,
                )
        yield [kind, *np.sqrt(squares / runs).tolist(), *(seconds / runs).tolist()]


def average_effect():
    header = ["The effect", "Our error", "DoubleML's", "Our CPU s", "DoubleML's"]
    print_table("The average effect on 2,000 rows", header, peer_rows("average", 20))


def row_effects():
    header = ["The effect", "Our error", "The causal forest's", "Our CPU s", "The forest's"]
    print_table("Each row's effect on 2,000 rows", header, peer_rows("rows", 2))


def small_rows() -> Iterator[list[Any]]:
    import statsmodels.formula.api as formulas

    names = [*"abcdefg"]
    for kind in ("two arms", "dose", "missing outcomes", "missing covariates"):
        found, moves = [], []
        for seed in FRESH[: 4 if "missing" in kind else None]:
            data = studies.small(np.random.default_rng(seed), kind)
            with suppress(lt.InputError):
                if not (answer := effect(data, before=names)).interval:
                    continue
                peer = formulas.ols(f"y ~ x + {' + '.join(names)}", data).fit()
                found.append(
                    (answer.p_value < 0.05, peer.pvalues.x < 0.05, holds(answer.interval, 0.42))
                )
                if len(moves) < 4:
                    again = [effect(data, before=names, seed=s).estimate for s in range(1, 6)]
                    moves.append(np.std([answer.estimate, *again], ddof=1) / answer.standard_error)
        rates = [f"{rate:.1%}" * (len(found) > 10) for rate in np.mean(found, axis=0)]
        yield [kind, *rates, float(np.mean(moves)), max(moves)]


def small_studies():
    header = ["Study", "Power", "Regression's", "Cover", "The seed's part of an SE", "At most"]
    print_table("200 rows and a true line", header, small_rows())


def small_and_bent():
    def cover(name: str) -> str:
        study = ESTIMATOR_STUDIES[name]
        return f"{np.mean([holds(i, study.truth) for i in study.intervals(FRESH, 200)]):.1%}"

    names = [
        "curved confounding",
        "binary treatment, ate",
        "binary treatment, att",
        "binary outcome",
    ]
    print_table("200 rows and no true line", ["Study", "Cover"], ([n, cover(n)] for n in names))


STUDIES = (
    coverage, coverage_by_weighting, curves, false_modifiers, small_studies, small_and_bent,
    average_effect, row_effects,
)  # fmt: skip

if __name__ == "__main__":
    run_studies(STUDIES)
