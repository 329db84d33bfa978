"""A polytree's hidden nodes against direct links among their neighbours."""

from collections.abc import Iterator
from itertools import combinations, product

from latentia.latent.draft import Draft
from latentia.latent.indicators import Indicators
from latentia.latent.measurement.rival import pruned_bic
from latentia.latent.sem.fit import lay_out
from latentia.latent.sem.model import LinearModel

# With more neighbours, the links that would stand in for a node are far too many to pay.
_MOST_NEIGHBOURS = 4


def leads(indicators: Indicators, draft: Draft, model: LinearModel) -> Iterator[tuple[int, float]]:
    """For each hidden node among few columns, by how much BIC it beats links among those."""
    for node in draft.hidden:
        parents = [a for a, b in draft.edges if b == node]
        children = [b for a, b in draft.edges if a == node]
        near = [*parents, *children]
        if len(near) > _MOST_NEIGHBOURS or max(near) >= draft.measured:
            continue
        rest = [edge for edge in draft.edges if node not in edge]
        scores = []
        for first in children:
            order = [first, *(child for child in children if child != first)]
            # What else acts on one child would act on the next through it, so that gets links too.
            others = [
                (a, later)
                for at, child in enumerate(order)
                for a, b in rest
                if b == child
                for later in order[at + 1 :]
            ]
            links = [*product(parents, children), *combinations(order, 2), *others]
            layout = lay_out([*rest, *links], also=range(draft.measured))
            scores.append(pruned_bic(indicators.likelihood_fit(layout), rest))
        yield node, min(scores) - model.bic
