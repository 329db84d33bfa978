"""The Asia network (Lauritzen and Spiegelhalter 1988) without its deterministic node, and the
error measures of Rabaey, De Boom and Demeester (2022). Exact answers come from its 128 worlds."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

import latentia as lt

NODES = ["asia", "smoke", "tub", "lung", "bronc", "xray", "dysp"]
GRAPH = lt.Graph.parse(
    "asia --> tub; smoke --> lung; smoke --> bronc; tub --> xray; lung --> xray;"
    "tub --> dysp; lung --> dysp; bronc --> dysp"
)
STATES = ["no", "yes"]
LUNG = NODES.index("lung")
WORLDS = np.array(list(product([0, 1], repeat=7)))
# Every assignment of evidence that leaves a target; -1 is unobserved.
QUESTIONS = np.array([q for q in product([-1, 0, 1], repeat=7) if -1 in q])


def _joint(chances_of_yes):
    return np.where(
        WORLDS, np.column_stack(chances_of_yes), 1 - np.column_stack(chances_of_yes)
    ).prod(1)


def _true_joint():
    asia, smoke, tub, lung, bronc, _, _ = WORLDS.T
    return _joint(
        [
            np.full(len(WORLDS), 0.01),
            np.full(len(WORLDS), 0.5),
            np.where(asia, 0.05, 0.01),
            np.where(smoke, 0.1, 0.01),
            np.where(smoke, 0.6, 0.3),
            np.where(tub | lung, 0.98, 0.05),
            np.array([[0.1, 0.7], [0.8, 0.9]])[bronc, tub | lung],
        ]
    )


JOINT = _true_joint()


def draw(rows, rng):
    return WORLDS[rng.choice(len(WORLDS), rows, p=JOINT)]


def frame(codes):
    """Rows or questions as a table, blank where unobserved."""
    columns = (pd.Categorical.from_codes(column, STATES) for column in codes.T)
    return pd.DataFrame(dict(zip(NODES, columns, strict=True)))


def _masses(questions, joint):
    return ((questions[:, None] == WORLDS) | (questions[:, None] < 0)).all(axis=2) * joint


def exact(questions, joint=JOINT):
    """P(node = yes | evidence), for each question and node."""
    masses = _masses(questions, joint)
    return masses @ WORLDS / masses.sum(axis=1, keepdims=True)


def counted_joint(rows, graph):
    """The Bayesian network on `graph`, with one added to every count."""
    chances = []
    for j, node in enumerate(NODES):
        parents = [NODES.index(parent) for parent in graph.parents(node)]
        alike = (WORLDS[:, None, parents] == rows[:, parents]).all(axis=2)
        chances.append((alike @ rows[:, j] + 1) / (alike.sum(axis=1) + 2))
    return _joint(chances)


def answers(understudy):
    """Its P(node = yes | evidence) for all QUESTIONS."""
    asked = frame(QUESTIONS)
    return np.column_stack([understudy.query_rows(n, asked).probabilities["yes"] for n in NODES])


def relations():
    """(X, C, Y) for every node X and set C that separate X from a non-empty Y."""
    for x in NODES:
        others = [node for node in NODES if node != x]
        for chosen in product([False, True], repeat=len(others)):
            given = [node for node, taken in zip(others, chosen, strict=True) if taken]
            if separated := GRAPH.separated_from(x, given):
                yield x, given, separated


@dataclass
class Errors:
    total: float
    sample: float
    violation: float


def errors(found):
    """The errors of answers to QUESTIONS: their plain mean, their mean weighted by how often the
    evidence occurs, and the mean squared response to evidence that the graph calls irrelevant."""
    hidden = QUESTIONS < 0
    gaps = (abs(found - exact(QUESTIONS)) * hidden).sum(axis=1) / hidden.sum(axis=1)
    frequencies = _masses(QUESTIONS, JOINT).sum(axis=1)
    responses = []
    for x, given, separated in relations():
        matching = (hidden != np.isin(NODES, [x, *given])).all(axis=1)
        no, yes = (found[matching & (QUESTIONS[:, NODES.index(x)] == k)] for k in (0, 1))
        responses.append(((no - yes)[:, np.isin(NODES, separated)] ** 2).mean())
    return Errors(gaps.mean(), np.average(gaps, weights=frequencies), np.mean(responses))


def embedded(rows, centre, rng):
    """An embedding for each row: `centre` where there is lung cancer, plus standard noise."""
    return rows[:, LUNG, None] * centre + rng.standard_normal((len(rows), len(centre)))


def embedding_gaps(understudy, centre, rng, count=3000):
    """How far P(lung | note, a random half of the other nodes) is from the exact posterior, and
    that posterior, for fresh rows."""
    rows = draw(count, rng)
    notes = embedded(rows, centre, rng)
    questions = np.where(rng.random(rows.shape) < 0.5, rows, -1)
    questions[:, LUNG] = -1
    prior = exact(questions)[:, LUNG]
    odds = prior / (1 - prior) * np.exp(notes @ centre - centre @ centre / 2)
    found = understudy.query_rows("lung", frame(questions), arrays={"note": notes})
    return abs(found.probabilities["yes"].to_numpy() - odds / (1 + odds)), odds / (1 + odds)


def held_out_loss(understudy, rows, rng, arrays=None):
    """The cross-entropy of each node given a random half of the others, on these rows."""
    asked = frame(np.where(rng.random(rows.shape) < 0.5, rows, -1))
    found = [understudy.query_rows(n, asked, arrays=arrays).probabilities["yes"] for n in NODES]
    chances = np.column_stack(found)
    return -np.log(np.where(rows, chances, 1 - chances)).mean()
