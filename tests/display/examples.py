"""One result of each kind, over columns whose names would be markup if they were not escaped."""

from functools import cache

import numpy as np
import pandas as pd

import latentia as lt

SCRIPT, QUOTE, FORMULA, ARROW, KANJI = "<script>alert(1)</script>", 'a"b', "=1+1", "x -> y", "温度"
AWKWARD = (SCRIPT, QUOTE, FORMULA, ARROW, KANJI)
CAUSES = lt.Graph(
    [
        (SCRIPT, "-->", FORMULA),
        (QUOTE, "-->", FORMULA),
        (FORMULA, "-->", ARROW),
        (ARROW, "-->", KANJI),
    ]
)


@cache
def table():
    return lt.simulate(CAUSES, 600, weights=(0.8, 1.0)).data


@cache
def trial():
    """A binary treatment, SCRIPT, whose effect on KANJI is 2; three columns confound it."""
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(600, 3))
    treated = (causes @ [0.6, 0.3, 0.3] + rng.logistic(size=600) > 0).astype(int)
    outcome = 2 * treated + causes @ [1.5, 0.5, 0.5] + rng.normal(size=600)
    frame = pd.DataFrame(causes, columns=[QUOTE, FORMULA, ARROW])
    return frame.assign(**{SCRIPT: treated, KANJI: outcome})


def _latents():
    edges = [("U", "-->", name) for name in AWKWARD]
    data = lt.simulate(lt.Graph(edges, hidden="U"), 800, noise="exponential", weights=(0.8, 1.2))
    return lt.find_latents(data.data)


_MAKERS = {
    "discovery": lambda: lt.discover(table(), method="icd", resamples=5, workers=1),
    "check": lambda: lt.check(CAUSES.replace(edges=CAUSES.edges[1:]), table()),
    "effect": lambda: lt.effect(trial(), SCRIPT, KANJI, before=[QUOTE, FORMULA, ARROW]),
    "effects": lambda: lt.effect(table(), [SCRIPT, QUOTE, FORMULA], [ARROW, KANJI], graph=CAUSES),
    "latents": _latents,
}
KINDS = list(_MAKERS)


@cache
def result(kind):
    return _MAKERS[kind]()
