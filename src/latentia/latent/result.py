"""What `find_latents` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from latentia.latent.record import HiddenCausesRecord
from latentia.latent.summary import describe
from latentia.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class HiddenCauses(HiddenCausesRecord):
    """The hidden variables behind a table.

    `latents` gives each hidden node's measured neighbours, and `loadings` their standardised
    weights. `order` holds tiers of latents, earliest first, and is empty if no direction between
    latents is claimed. The latents of one of the `blocks` share their indicators, and are known
    only up to a mixing. `clustering` says where the clusters came from: "strict", "factors" or
    "given". `unclustered`, `impure` and `weak` give a reason for each name. Where no polytree
    fits, `graph` is None and `reason` says why.
    """

    def scores(self) -> "pd.DataFrame":
        """The best linear prediction of each standardised latent, for each row of the table.

        Scores are for plotting and ranking. They carry measurement error, so regressing one on
        another does not give `effects`.
        """
        if self._scores is None:
            raise InputError(
                "There are no scores: they need at least one hidden variable, and a linear model "
                "fitted to the rows of a table."
            )
        return self._scores()

    def edge_weights(self) -> dict[tuple[str, str], float]:
        """The loading, effect or correlation of each edge that has one, keyed by its ends."""
        known = {
            frozenset((latent, column)): loading
            for latent, loadings in self.loadings.items()
            for column, loading in loadings.items()
        }
        known |= {frozenset((e.cause, e.effect)): e.estimate for e in self.effects}
        known |= {frozenset((a, b)): correlation for a, b, correlation in self.correlations}
        ends = [(a, b) for a, _, b in self.graph.edges] if self.graph else []
        return {pair: known[frozenset(pair)] for pair in ends if frozenset(pair) in known}

    def __str__(self) -> str:
        return describe(self)
