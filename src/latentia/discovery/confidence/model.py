"""From features to chances.

A table is either faithful, so that its independences mean what they seem to, or like most real
ones, where nearly all columns are a little related and tests say far less. Its misfit and its weak
edges give the chance of the first, its `trust`. An arrowhead's confidence is the mix of one
logistic model for each kind.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from latentia.discovery.confidence.cues import CUES
from latentia.discovery.confidence.features import Features
from latentia.discovery.confidence.weights import WEIGHTS
from latentia.discovery.confidence.witnesses import End
from latentia.graph.orientation.marks import Marks
from latentia.runtime.arrays import Floats

# The confidence that a claim needs in a faithful table: the lowest at which about 97% of the
# arrowheads drawn in sparse simulations are right.
BAR = 0.82
# And in one that is not trusted. Leaving out one real fitting table at a time, under one
# arrowhead in twenty then points back in time.
_BAR_WITHOUT_TRUST = 0.86
# Above this trust, the cues that need a pass over the rows move no confidence by 0.01.
_SURE = 0.99
# Time order cannot show that a link is no hidden cause, so in such a table that is a toss-up.
_UNCHECKED_TAIL = 0.5
# No model is that sure, and none was checked beyond it.
_MOST = 0.999


@dataclass(frozen=True)
class Chances:
    """`marks[a, b]` is for the arrowhead or tail at b, and `edges[a, b]` has a < b."""

    trust: float
    edges: dict[End, float]
    marks: dict[End, float]
    # For each column, how much it looks like an effect rather than a cause.
    lateness: Floats

    def asserted(self, marks: Marks) -> Marks:
        """`marks`, with circles for those below the bar."""
        kept = Marks.from_links(marks.links())
        for end, chance in self.marks.items():
            if chance < bar(self.trust):
                kept.reopen(*end)
        return kept


def bar(trust: float) -> float:
    """The confidence from which a mark is drawn."""
    return round(trust * BAR + (1 - trust) * _BAR_WITHOUT_TRUST, 2)


def chance(weights: Mapping[str, float], values: Mapping[str, Floats | float]) -> Floats:
    terms = (weight * values[name] for name, weight in weights.items() if name != "constant")
    return np.minimum(expit(sum(terms, weights["constant"])), _MOST)


def trust_of(features: Features) -> float:
    return round(float(chance(WEIGHTS["trust"], features.table)), 3)


def chances(features: Features) -> Chances:
    table, trust = features.table, trust_of(features)
    cues = features.cues(shapes=trust < _SURE)
    values: dict[str, Floats | float] = {**table, **features.arrowheads(cues)}
    if_faithful, if_not = (
        dict(zip(features.heads, chance(WEIGHTS[kind], values).tolist(), strict=True))
        | {end: 1.0 for end in features.heads if end in features.known}
        for kind in ("faithful", "unfaithful")
    )
    marks = {end: trust * if_faithful[end] + (1 - trust) * if_not[end] for end in features.heads}
    given_head = chance(WEIGHTS["tail"], features.of_tails()).tolist()
    for (b, a), share in zip(features.tails, given_head, strict=True):
        marks[b, a] = (
            trust * if_faithful[a, b] * share + (1 - trust) * if_not[a, b] * _UNCHECKED_TAIL
        )
    marks |= dict.fromkeys(features.known, 1.0)
    edges = chance(WEIGHTS["edge"], {**table, **features.edges()}).tolist()
    lateness = cues @ [WEIGHTS["unfaithful"][cue] for cue in CUES]
    return Chances(trust, dict(zip(features.pairs, edges, strict=True)), marks, lateness)
