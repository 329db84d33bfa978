"""Effect questions with known answers, and the scoring of a verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from latentia.data.api import as_table
from latentia.data.moments.correlation import moments_of
from latentia.graph.identification.adjustment import Adjustment

ROWS = 5_000
MIN_CORRELATION = 0.15
NUDGE = 1e-3
NEGLIGIBLE = 0.05
KINDS = ("identified", "no path", "open")


@dataclass(frozen=True)
class Question:
    """`kind` is what the true PAG says; `truth` gives the true value of an answer's contrast."""

    data: pd.DataFrame
    x: str
    y: str
    kind: str
    truth: Callable[[str | None], float]


def pairs(dag: lt.Graph, association: pd.DataFrame, seed: int) -> Iterator[tuple[str, str, str]]:
    """One associated pair of each kind, where the model has one."""
    pag, rng = dag.to_pag(), np.random.default_rng([seed, 9])
    ordered = list(permutations(dag.measured, 2))
    wanted = set(KINDS)
    for x, y in (ordered[at] for at in rng.permutation(len(ordered))):
        if wanted and abs(association.loc[x, y]) > MIN_CORRELATION:
            question = Adjustment(pag, x, y)
            identified = question.efficient is not None
            kind = "no path" if not question.may_cause else "identified" if identified else "open"
            if kind in wanted:
                wanted.remove(kind)
                yield x, y, kind


def linear(seed: int, rows: int = ROWS) -> Iterator[Question]:
    study = lt.simulate(20, rows, degree=3, hidden=4, seed=seed)
    for x, y, kind in pairs(study.graph, study.data.corr(), seed):
        yield Question(study.data, x, y, kind, lambda label, x=x, y=y: study.effect(x, y))


def in_time_order(seed: int) -> Iterator[tuple[Question, list[str]]]:
    """An edge with all that precedes it. `kind` says whether some of that is a valid set."""
    study, rng = lt.simulate(20, ROWS, degree=3, hidden=4, seed=seed), np.random.default_rng(seed)
    dag = study.graph
    order = [node for node in dag.topological_order() if node not in dag.hidden]
    edges = [(x, y) for x, _, y in dag.edges if x not in dag.hidden]
    # Children of one hidden cause, so that confounded pairs are not rare.
    siblings = [n for n in order if n in dag.children(min(dag.hidden))][:2]
    for x, y in (*(edges[at] for at in rng.permutation(len(edges))[:2]), siblings):
        before = order[: order.index(x)]
        unknown = dag.replace(hidden=set(dag.nodes) - {*before, x, y})
        kind = "adjustable" if Adjustment(unknown, x, y).efficient is not None else "confounded"
        yield Question(study.data, x, y, kind, lambda _, x=x, y=y: study.effect(x, y)), before


# Each curve rises or falls throughout, or folds back so that its correlation can vanish.
MONOTONE = (lambda v: 2 * np.tanh(v), lambda v: np.logaddexp(0, 2 * v), np.arcsinh)
FOLDED = (*MONOTONE, lambda v: 2 * np.sin(v), lambda v: 1.5 * np.sqrt(v * v + 0.1))


def nonlinear(seed: int, curves: Sequence[Callable] = MONOTONE) -> Iterator[Question]:
    """The truth is the mean slope, found by nudging the treatment in every row."""
    study, rng = lt.simulate(20, 10, degree=3, hidden=4, seed=seed), np.random.default_rng(seed)
    dag = study.graph
    shape = {edge: curves[rng.integers(len(curves))] for edge in sorted(study.weights)}
    noise = {node: rng.standard_normal(10 * ROWS) for node in dag.nodes}

    def draw(nudged: str | None = None) -> dict[str, np.ndarray]:
        values: dict[str, np.ndarray] = {}
        for node in dag.topological_order():
            terms = (study.weights[p, node] * shape[p, node](values[p]) for p in dag.parents(node))
            values[node] = noise[node] + sum(terms) + NUDGE * (node == nudged)
        return values

    plain = draw()
    data = pd.DataFrame({node: plain[node][:ROWS] for node in dag.measured})
    for x, y, kind in pairs(dag, data.corr(), seed):
        slope = float((draw(x)[y] - plain[y]).mean() / NUDGE)
        yield Question(data, x, y, kind, lambda label, slope=slope: slope)


def categorical(seed: int, model: Any, hide: int) -> Iterator[Question]:
    """Rows of a Bayesian network, without `hide` of the nodes that have several children."""
    forks = [node for node in model.graph.nodes if model.graph.children(node)[1:]]
    hidden = np.random.default_rng(seed).choice(forks, hide, replace=False).tolist()
    data = model.sample(ROWS, seed=seed).drop(columns=hidden)
    for x, y, kind in pairs(model.graph.replace(hidden=hidden), _cramers_v(data), seed):
        yield Question(data, x, y, kind, partial(_risk_difference, model, x, y))


def _cramers_v(data: pd.DataFrame) -> pd.DataFrame:
    table = as_table(data)
    smaller = np.minimum.outer(*[np.array([data[name].nunique() - 1 for name in data])] * 2)
    values = np.sqrt(moments_of(table).associations() / smaller)
    return pd.DataFrame(values, data.columns, data.columns)


def _risk_difference(model: Any, x: str, y: str, label: str | None) -> float:
    """The contrast with this label; without one, the largest there is."""
    chances = {state: model.query(y, do={x: state}) for state in model.variables[x].states}
    differences = {
        f"{x} = {a} against {b}, on the chance that {y} = {event}".casefold(): (
            chances[a][event] - chances[b][event]
        )
        for a, b in permutations(chances, 2)
        for event in model.variables[y].states
    }
    return differences[label.casefold()] if label else max(differences.values())


def score(question: Question, **options: Any) -> str:
    """ "wrong" or "right" for a confident answer, and otherwise the verdict or "refused"."""
    try:
        answer = lt.effect(question.data, question.x, question.y, workers=1, **options)
    except lt.InputError:
        return "refused"
    if answer.verdict == "not_a_cause":
        return "wrong" if abs(question.truth(None)) > NEGLIGIBLE else "right"
    if answer.verdict == "supported":
        miss = abs(answer.estimate - question.truth(answer.contrasts[0].label))
        return "wrong" if miss > 3 * answer.standard_error else "right"
    if answer.verdict == "confounded" and abs(question.truth(None)) > NEGLIGIBLE:
        return "wrongly confounded"
    return answer.verdict
