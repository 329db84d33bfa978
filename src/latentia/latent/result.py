"""What `find_latents` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING

from latentia.latent.record import HiddenCausesRecord, MeasuredFactor, Reliability
from latentia.latent.summary import describe
from latentia.runtime.errors import InputError
from latentia.runtime.names import Names

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class HiddenCauses(HiddenCausesRecord):
    """The hidden variables behind a table.

    `latents` gives each hidden node's own columns, and `loadings` their standardised weights.
    `cross_loadings` are those of columns that belong to another latent, and `loading_errors` the
    standard errors of both. `residual_correlations` join columns that share noise; `graph` holds
    every edge but these. `general` has each latent's correlation with a general factor, if one
    accounts for their correlations.

    `order` holds tiers of latents, earliest first, and is empty if no direction between latents is
    claimed. The latents of one of the `blocks` share their indicators, and are known only up to a
    mixing. `clustering` says where the clusters came from: "strict", "factors" or "given".
    `possible` holds groups of columns that a hidden cause fits, but no better than direct links.
    `unclustered`, `impure` and `weak` give a reason for each name. Where no polytree fits, `graph`
    is None and `reason` says why.
    """

    def scores(self, errors: bool = False) -> "pd.DataFrame":
        """Each row's standardised latents, as its cells predict them.

        With `errors`, a column such as "L1 error" follows each, with the standard errors. Scores
        are for plotting and ranking: regressing one on another does not give `effects`.
        """
        if self._scores is None:
            raise InputError(
                "There are no scores: they need at least one hidden variable, and a linear model "
                "fitted to the rows of a table."
            )
        return self._scores(errors)

    def reliabilities(self) -> "pd.DataFrame":
        """`reliability` as a frame, with a row for each latent."""
        import pandas as pd

        rows = {latent: asdict(figures) for latent, figures in self.reliability.items()}
        columns = [each.name for each in fields(Reliability)]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("latent")

    def to_frame(self) -> "pd.DataFrame":
        """A row for each loading, with its standard error and 95% interval."""
        import pandas as pd

        rows = [
            (latent, column, is_cross, loading, self.loading_errors[latent][column])
            for latent in self.loadings
            for is_cross, kind in ((False, self.loadings), (True, self.cross_loadings))
            for column, loading in kind.get(latent, {}).items()
        ]
        frame = pd.DataFrame(rows, columns=["latent", "column", "cross", "estimate", "error"])
        margin = 1.96 * frame["error"]
        return frame.assign(low=frame["estimate"] - margin, high=frame["estimate"] + margin)

    def item_correlations(self) -> "pd.DataFrame":
        """The columns' correlations: polychoric or polyserial where they are ordinal."""
        if self._correlations is None:
            raise InputError('Only "gin" and "hierarchy" keep correlations, and only of data.')
        return self._correlations()

    def edge_weights(self) -> dict[tuple[str, str], float]:
        """The loading, effect or correlation of each edge that has one, keyed by its ends."""
        known = {
            frozenset((latent, column)): loading
            for latent, loadings in (*self.loadings.items(), *self.cross_loadings.items())
            for column, loading in loadings.items()
        }
        known |= {frozenset((e.cause, e.effect)): e.estimate for e in self.effects}
        known |= {frozenset((a, b)): correlation for a, b, correlation in self.correlations}
        ends = [(a, b) for a, _, b in self.graph.edges] if self.graph else []
        return {pair: known[frozenset(pair)] for pair in ends if frozenset(pair) in known}

    def __str__(self) -> str:
        return describe(self)


# True to find the factors, an earlier result or its factors, or each factor's items.
Latents = bool | HiddenCauses | Sequence[MeasuredFactor] | Mapping[str, Names]
